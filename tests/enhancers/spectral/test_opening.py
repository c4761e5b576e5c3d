"""Trackers know the noise from the first frame on, however the audio opens."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evalkit
from evalkit.enhancers.resolve import resolve_enhancer
from evalkit.enhancers.spectral.stft import POWER_FLOOR, Spectrogram, make_framing
from evalkit.enhancers.spectral.trackers.opening import quietest_mean
from tests.enhancers.spectral import equations

DEVIATION = 0.003


def hiss(length):
    return np.random.default_rng(0).normal(0, DEVIATION, length)


def from_the_first_vowel(speech):
    return speech[np.argmax(abs(speech) > 0.3 * abs(speech).max()) :]


def first_errors_db(tracker, samples, rate):
    """The error of the noise estimate in each bin of the first quarter of a second."""
    framing = make_framing(rate)
    part = getattr(resolve_enhancer({"name": "lsa", "tracker": tracker, tracker: {}}).waveform, tracker)
    noise = next(part.follow(Spectrogram(samples, framing), framing, "quietest"))
    return 10 * np.log10(noise[:16, 1 : framing.bins - 1] / (DEVIATION**2 * framing.length / 2))


@pytest.mark.parametrize("rate", [8000, 16000])
@pytest.mark.parametrize("tracker", equations.TRACKERS)
def test_the_first_estimates_are_no_single_periodogram(tracker, rate):
    # One periodogram is off by 6 dB, and the first, half of which is padding, by more.
    assert np.sqrt(np.mean(first_errors_db(tracker, hiss(2 * rate), rate) ** 2)) < 2.5


@pytest.mark.parametrize("rate", [8000, 16000])
@pytest.mark.parametrize("tracker", equations.TRACKERS)
def test_speech_that_starts_at_once_is_not_taken_for_noise(speech, tracker, rate):
    clean = from_the_first_vowel(speech(rate))
    samples = clean + hiss(len(clean))
    first = slice(rate // 10)
    kept = evalkit.enhance(samples, rate, "lsa", tracker=tracker)[first].std() / clean[first].std()
    assert kept > 0.9


@pytest.mark.parametrize("tracker", equations.TRACKERS)
def test_zeros_before_the_audio_change_nothing(noisy, tracker):
    samples, noise = noisy(8000)
    padding = 30 * make_framing(8000).hop, 0
    for heard, padded in ((None, None), (noise, np.pad(noise, padding))):
        np.testing.assert_array_equal(
            evalkit.enhance(np.pad(samples, padding), 8000, "lsa", tracker=tracker, noise=padded),
            np.pad(evalkit.enhance(samples, 8000, "lsa", tracker=tracker, noise=heard), padding),
        )


def test_zeros_after_a_short_clip_are_no_pause():
    assert abs(np.median(first_errors_db("spp", np.pad(hiss(4000), (0, 4000)), 8000))) < 2


def test_speech_whose_pauses_are_digital_silence_is_left_alone(speech):
    clean = np.pad(speech(8000), (4000, 0))
    error = evalkit.enhance(clean, 8000, "lsa") - clean
    assert error.std() < 0.01 * clean.std()


@given(
    levels=st.lists(st.sampled_from([0, 1e-12, 1e-3, 1e-3, 1, 1e12]), min_size=2, max_size=70),
    rate=st.sampled_from([8000, 16000]),
)
def test_the_quietest_mean_agrees_with_its_definition(levels, rate):
    framing = make_framing(rate)
    scales = np.array([1, 1, *levels])[:, None]
    power = np.random.default_rng(0).exponential(size=(len(scales), framing.width)) * scales
    power = np.maximum(power, POWER_FLOOR).astype(np.float32)
    expected = equations.quietest(np.where(scales, power, POWER_FLOOR)[:, : framing.bins], 0.016, 2)
    np.testing.assert_allclose(quietest_mean(power, framing)[: framing.bins], expected, rtol=1e-5)
