import numpy as np
import pytest

from evalkit.mixing.activity import activity_counts
from evalkit.mixing.channels import channel_filter
from evalkit.mixing.levels import active_power
from evalkit.samples import mean_square


def test_active_level_matches_the_reference_meters(vectors):
    fant, expected = np.load(vectors / "fant.npz"), np.load(vectors / "p56.npz")
    speech = fant["speech"].astype(float)
    noisy = [np.load(vectors / f"afe_{name}.npz")["x"] for name in ("white", "coloured", "clean")]
    signals = [
        speech,
        0.1 * speech,
        2.5 * speech,
        channel_filter("g712", 8000)(speech),
        *noisy,
        fant["noise"],
    ]
    for row, signal in enumerate(signals):
        level = 10 * np.log10(active_power(signal / 32768, 8000))
        np.testing.assert_array_equal(activity_counts(signal / 32768, 8000), expected["counts"][row])
        assert level == pytest.approx(expected["active_db_fant"][row], abs=1e-3)
        assert level == pytest.approx(expected["active_db"][row], abs=0.15)
        assert 10 * np.log10(mean_square(signal / 32768)) == pytest.approx(expected["rms_db"][row], abs=1e-3)


@pytest.mark.parametrize("samples", [np.zeros(8000), np.zeros(0), np.full(8000, 4e-5)])
def test_silence_has_no_active_level(samples):
    assert active_power(samples, 8000) == 0
