import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from evalkit.mixing.stretches import split_noise


@given(st.integers(0, 20_000), st.integers(500, 20_000), st.integers(0, 20_000))
def test_the_stretches_are_disjoint_and_both_have_sound(before, sounding, after):
    noise = np.pad(np.random.default_rng(1).normal(size=sounding), (before, after))
    test, train = split_noise(noise)
    np.testing.assert_array_equal(np.concatenate([test, train]), noise)
    assert 0.3 < np.count_nonzero(test) / sounding < 0.9


def test_an_offset_is_not_sound():
    noise = np.pad(np.random.default_rng(0).normal(0, 0.01, 9000), (21000, 0))
    assert [len(part) for part in split_noise(noise + 0.3)] == [27000, 3000]
