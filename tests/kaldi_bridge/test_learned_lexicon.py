from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kaldi_bridge.learned_lexicon import END, START, Pauses, Said, junctions

A, B = Said(1, (2,)), Said(2, (3, 4))


@given(st.lists(st.tuples(st.booleans(), st.sampled_from([A, B]))), st.booleans())
def test_an_alignment_gives_back_its_words_and_pauses(spoken, final_pause):
    phones = [phone for paused, said in spoken for phone in [*[1] * paused, *said.phones]] + [1] * final_pause
    found = list(junctions([said.word for _, said in spoken], phones, {2, 4}))
    assert [each[1:] for each in found] == [*spoken, (final_pause, END)]
    assert [each[0] for each in found] == [START, *(said for _, said in spoken)]


def test_the_estimates_are_those_of_the_paper():
    pauses = Pauses.estimate(
        Counter({(A, True, B): 6, (A, False, A): 2, (B, False, A): 8, (B, True, END): 4})
    )
    assert pauses.overall == 0.5
    assert pauses.after == pytest.approx({A: (6 + 1) / (8 + 2), B: (4 + 1) / (12 + 2)})
    assert pauses.before[True, B] == pytest.approx((6 + 2) / (6 * 0.7 + 2))
    assert pauses.before[False, A] == pytest.approx((10 + 2) / (2 * 0.3 + 8 * 9 / 14 + 2))
