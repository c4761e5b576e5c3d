import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from evalkit.features.es201108 import es201108
from evalkit.measures.signal_quality import measure
from evalkit.measures.states import expected_likelihood, pooled, state_sums, summarize_states


@given(st.floats(-4, 4), st.floats(0.1, 5))
def test_expected_likelihood_is_the_integral_that_defines_it(shift, deviation):
    def overlap(mean, spread):
        x = np.linspace(-30, 30, 6001)
        return integrate.trapezoid(stats.norm.pdf(x) * stats.norm.pdf(x, mean, spread), x)

    assert expected_likelihood(shift, deviation**2) == pytest.approx(
        overlap(shift, deviation) / overlap(0, 1)
    )


def test_statistics_are_those_of_the_frames_in_each_state():
    random = np.random.default_rng(0)
    clean = random.normal(0, 0.1, (2, 8000))
    processed = clean + np.cumsum(random.normal(0, 0.02, (2, 8000)), axis=1)
    stays = [("a.1", 3, 20), ("b.1", 23, 2), ("a.1", 40, 10), ("c.1", 60, 30)]
    sums = [state_sums(stays, *pair, 8000) for pair in zip(processed, clean, strict=True)]
    found = summarize_states(["x", "y"], sums)
    assert (found.names, found.frames) == (["a.1", "c.1"], [60, 60])
    for audio, means, deviations in [
        (clean, found.clean_means, found.clean_deviations),
        (processed, found.means, found.deviations),
    ]:
        frames = np.concatenate([es201108(each, 8000)[np.r_[3:23, 40:50], :12] for each in audio])
        np.testing.assert_allclose(means[0], frames.mean(axis=0), atol=2e-4)
        np.testing.assert_allclose(deviations[0], frames.std(axis=0, ddof=1), atol=2e-4)


def test_unchanged_speech_has_a_likelihood_of_one_and_silence_has_no_statistics():
    speech = np.random.default_rng(0).normal(0, 0.1, 8000)
    same, silent = (state_sums([("a.1", 0, 50)], speech, each, 8000) for each in (speech, np.zeros(8000)))
    assert (pooled(summarize_states(["x"], [same]))["likelihood"] == 1).all()
    assert summarize_states(["x"], [silent]) is None


def test_halving_the_noise_gains_six_decibels():
    speech, noise = np.random.default_rng(0).normal(0, 0.1, (2, 8000))
    gain = measure(["segsnr_gain"], speech + noise / 2, speech, noise, 8000)["segsnr_gain"]
    assert gain == pytest.approx(20 * np.log10(2))
