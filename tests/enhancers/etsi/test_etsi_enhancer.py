import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit import EvalkitError, mix
from evalkit.audio.resample import resample
from evalkit.enhancers.etsi.enhancer import EtsiEnhancer
from evalkit.samples import mean_square


@pytest.mark.parametrize("name", ["white", "coloured", "clean"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_matches_the_reference_program(vectors, name, dtype):
    reference = np.load(vectors / f"afe_{name}.npz")
    expected = np.pad(reference["denoised"], (80 * reference["skipped_blocks"], 0))
    enhanced = EtsiEnhancer()((reference["x"] / 32768).astype(dtype), 8000)
    assert (enhanced.dtype, len(enhanced)) == (dtype, len(reference["x"]))
    np.testing.assert_allclose(32768 * enhanced[: len(expected)], expected, atol=0.05, rtol=0)


@pytest.mark.parametrize("rate", [8000, 11025, 16000, 48000])
def test_removes_noise_over_the_whole_band_without_delay(vectors, rate):
    speech = resample(np.pad(np.load(vectors / "fant.npz")["speech"] / 32768, (4000, 0)), 8000, rate)
    mixture = mix(speech, np.random.default_rng(0).normal(size=len(speech)), 5, rate)
    enhanced = EtsiEnhancer()(mixture.samples, rate)
    errors = [mean_square(np.roll(enhanced, lag) - mixture.speech) for lag in (-1, 0, 1)]
    assert np.argmin(errors) == 1
    assert errors[1] < mean_square(mixture.noise)
    pause = slice(rate // 4, rate // 2)
    assert mean_square(enhanced[pause]) < mean_square(mixture.noise[pause]) / 100


def test_keeps_speech_above_4_khz():
    hiss, noise = np.random.default_rng(0).normal(0, [[0.1], [0.002]], (2, 16000))
    fricative = np.fft.irfft(np.fft.rfft(hiss) * (np.arange(8001) > 4500)) * (np.arange(16000) > 12000)
    enhanced = EtsiEnhancer()(fricative + noise, 16000)
    assert mean_square(enhanced - fricative) < mean_square(fricative) / 50


@pytest.mark.filterwarnings("error")
@given(
    pieces=st.lists(st.tuples(st.integers(0, 3000), st.sampled_from([0, 1e-30, 1e-6, 0.1, 30])), max_size=4),
    offset=st.sampled_from([0, 0.5]),
    rate=st.sampled_from([8000, 16000]),
)
def test_any_audio_gives_finite_audio_of_its_length(pieces, offset, rate):
    rng = np.random.default_rng(0)
    samples = np.concatenate([[], *(rng.normal(offset, level, length) for length, level in pieces)]).clip(
        -1, 1
    )
    samples.flags.writeable = False
    enhanced = EtsiEnhancer()(samples, rate)
    assert enhanced.shape == samples.shape
    assert np.abs(enhanced).max(initial=0) <= 4 * np.abs(samples).max(initial=0)
    np.testing.assert_array_equal(enhanced, EtsiEnhancer()(samples, rate))


@pytest.mark.parametrize("field", dataclasses.fields(EtsiEnhancer), ids=lambda field: field.name)
def test_every_setting_acts(vectors, field):
    samples = np.load(vectors / "afe_coloured.npz")["x"] / 32768
    changed = EtsiEnhancer(**{field.name: field.type.__origin__(field.default / 2)})
    assert np.abs(changed(samples, 8000) - EtsiEnhancer()(samples, 8000)).max() > 1e-5


def test_rates_below_8_khz_are_refused():
    with pytest.raises(EvalkitError, match="not 4000"):
        EtsiEnhancer()(np.zeros(100), 4000)
