"""Dither, which keeps digital silence from giving features without variance."""

import numpy as np
from numpy.typing import NDArray

from evalkit.errors import EvalkitError
from evalkit.samples import INT16_SCALE, Samples


def add_dither(samples: Samples, steps: float, generator: np.random.Generator | None) -> Samples:
    """Add Gaussian noise whose deviation is `steps` 16-bit steps."""
    if steps == 0:
        return samples
    if not 0 < steps < np.inf:
        raise EvalkitError(f"dither must be zero or more, not {steps}.")
    if generator is None:
        raise EvalkitError("dither needs a generator, such as generator=numpy.random.default_rng(1).")
    noise: NDArray[np.float32] = generator.standard_normal(len(samples), np.float32)
    noise *= np.float32(steps / INT16_SCALE)
    return samples + noise
