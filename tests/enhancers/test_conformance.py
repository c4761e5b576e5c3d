"""What every built-in enhancer that gives audio must do."""

import functools

import numpy as np
import pytest

import evalkit
from evalkit.config.presets import preset_files, read_yaml
from evalkit.enhancers.resolve import resolve_enhancer
from evalkit.errors import EvalkitError
from evalkit.testing import check_enhancer

NAMES = [
    name
    for name, path in preset_files("enhancer").items()
    if read_yaml(path)["kind"] in ("identity", "spectral", "etsi")
]


@pytest.mark.parametrize("rate", [8000, 16000])
@pytest.mark.parametrize("name", NAMES)
def test_conformance(prior, name, rate):
    enhancer = resolve_enhancer(name).waveform
    model = {"model": str(prior(rate))} if getattr(enhancer, "training_settings", None) else {}
    enhance = functools.partial(evalkit.enhance, enhancer=name, **model)
    check_enhancer(enhance, rates=[rate])

    samples = np.random.default_rng(0).normal(0, 0.1, rate // 2)
    for dtype in (np.float32, np.float64):
        assert enhance(samples.astype(dtype), rate).dtype == dtype
    assert enhance(samples[:0], rate).shape == (0,)
    assert not enhance(np.zeros(rate), rate).any()

    for true_noise in (samples / 2, np.zeros_like(samples)):
        heard = true_noise.copy()
        output = enhance(samples, rate, noise=heard)
        assert np.isfinite(output).all()
        assert np.array_equal(output, enhance(samples, rate)) != enhancer.hears_noise
        np.testing.assert_array_equal(heard, true_noise)

    for bad, cause in [
        (np.r_[samples, np.nan], "finite"),
        (np.column_stack([samples, samples]), "one channel"),
        ((samples * 32768).astype(np.int16), "Divide 16-bit integers"),
    ]:
        with pytest.raises(EvalkitError, match=cause):
            enhance(bad, rate)
