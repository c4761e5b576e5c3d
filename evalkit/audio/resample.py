"""Change the sample rate."""

import numpy as np
import soxr

from evalkit.samples import Samples, fit_length


def resample(samples: Samples, from_rate: int, to_rate: int) -> Samples:
    """The samples at `to_rate`, with the same dtype and no delay. Equal rates return the input itself."""
    if from_rate == to_rate:
        return samples
    return soxr.resample(np.ascontiguousarray(samples), from_rate, to_rate, quality="HQ")


def resample_to_length(samples: Samples, from_rate: int, to_rate: int, length: int) -> Samples:
    """As `resample`, for a signal that goes back to its first rate, and may be off by rounding."""
    return fit_length(resample(samples, from_rate, to_rate), length)
