"""What evalkit means by samples: one channel of finite floats, full scale ±1."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evalkit.errors import EvalkitError

Samples = NDArray[np.floating]
Features = NDArray[np.floating]
"""Frames × coefficients."""

INT16_SCALE = 32768.0
_BLOCK = 2**20


def spans(length: int, multiple: int = 1) -> Iterator[slice]:
    """Stretches of about a minute, for work whose temporary arrays must not grow with the recording."""
    step = max(1, _BLOCK // multiple) * multiple
    return (slice(start, min(length, start + step)) for start in range(0, length, step))


def in_blocks(*signals: Samples, multiple: int = 1) -> Iterator[list[Samples]]:
    """Equally long signals, over each of `spans`, in float64."""
    for span in spans(len(signals[0]), multiple):
        yield [signal[span].astype(np.float64, copy=False) for signal in signals]


def energy(samples: Samples) -> float:
    return sum((float(np.square(samples[span], dtype=np.float64).sum()) for span in spans(len(samples))), 0.0)


def check_samples(samples: ArrayLike, name: str = "samples") -> Samples:
    """The samples as a float32 or float64 vector, or an error that says how to make them one."""
    array = np.asarray(samples)
    if array.dtype.kind != "f":
        raise EvalkitError(
            f"{name} must be floats with full scale ±1, not {array.dtype}. Divide 16-bit integers by 32768."
        )
    if array.ndim != 1:
        raise EvalkitError(f"{name} must be one-dimensional, not of shape {array.shape}. Pick one channel.")
    if not (math.isfinite(np.vdot(array, array)) or np.isfinite(array).all()):  # The first test is faster.
        first = np.flatnonzero(~np.isfinite(array))[0]
        raise EvalkitError(f"{name} must be finite, but sample {first} is {array[first]}.")
    return array if array.dtype in (np.float32, np.float64) else array.astype(np.float32)


def fit_length(samples: Samples, length: int) -> Samples:
    return samples[:length] if len(samples) >= length else np.pad(samples, (0, length - len(samples)))


def mean_square(samples: Samples) -> float:
    return energy(samples) / max(len(samples), 1)
