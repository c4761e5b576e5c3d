import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from evalkit.enhancers.external.comparison import find_delay, holds_other_noise
from examples.five_lines import denoise
from tests.execution.plugins.samples import RATE, speech_and_noise

TIME = np.arange(2 * RATE) / RATE
mixtures = st.builds(speech_and_noise, st.floats(-15, 40), st.integers(0, 99), st.integers(0, 59))


def without_phase(samples):
    spectra = signal.stft(samples)[2]
    phases = np.exp(2j * np.pi * np.random.default_rng(0).random(spectra.shape))
    return signal.istft(np.abs(spectra) * phases)[1]


@given(mixtures)
def test_honest_enhancers_raise_no_alarm(mixture):
    speech, noise = mixture
    noisy = speech + noise
    telephone = signal.lfilter(*signal.butter(4, [300, 3400], "band", fs=RATE), noisy)
    for output in (speech, -noisy, 0 * noisy, denoise(noisy, RATE), without_phase(speech), telephone):
        assert find_delay(noisy, output, RATE) == 0
        assert not holds_other_noise(noisy, output, RATE)


@pytest.mark.parametrize(
    "samples",
    [
        np.sin(2 * np.pi * 440 * TIME),
        signal.square(2 * np.pi * 100 * TIME),
        np.arange(16000) % 400 == 0,
        0 * TIME + 1,
    ],
)
def test_periodic_audio_raises_no_alarm(samples):
    samples = 0.1 * samples
    for output in (samples, samples[:-200], denoise(samples, RATE)):
        assert find_delay(samples, output, RATE) == 0


@given(mixtures, st.integers(9, 2000), st.booleans())
def test_a_delay_is_found_exactly(mixture, shift, leads):
    noisy = sum(mixture)
    enhanced = denoise(noisy, RATE)
    output = enhanced[shift:] if leads else np.pad(enhanced, (shift, 0))
    assert find_delay(noisy, output, RATE) == (-shift if leads else shift)


def test_even_one_sample_is_found_if_the_shift_is_pure():
    noisy = sum(speech_and_noise())
    assert find_delay(noisy, np.pad(noisy, (1, 0)), RATE) == 1
