"""Choose the stretch of a noise that an utterance is mixed with, reading little else of the noise."""

import numpy as np

from evalkit.errors import EvalkitError
from evalkit.samples import Samples, check_samples

_PROBES = 4096
_DRAWS = 40
_SILENT = 1e-3
"""An excerpt with less than this share of the noise's power lies in a silent stretch."""


def draw_start(noise: Samples, length: int, generator: np.random.Generator) -> int:
    """Where an audible excerpt of `length` samples starts. Only a noise shorter than that is looped."""
    if noise.ndim != 1 or not len(noise):
        check_samples(noise, "noise")
        raise EvalkitError("The noise is empty.")
    starts = len(noise) - length + 1 if len(noise) >= length else len(noise)
    probes = _checked(noise[:: max(1, len(noise) // _PROBES)], noise)
    least_power = _SILENT * probes.var()
    for start in generator.integers(starts, size=_DRAWS):
        excerpt = cut(noise, start, length)
        if 2 * np.count_nonzero(excerpt) > length and excerpt.var() > least_power and np.ptp(excerpt) > 0:
            return int(start)
    return int(np.clip(_audible_sample(noise, generator) - length // 2, 0, starts - 1))


def cut(noise: Samples, start: int, length: int) -> Samples:
    """`length` samples in float64 from `start`, of the noise repeated in both directions."""
    if 0 <= start <= len(noise) - length:
        return _checked(noise[start : start + length], noise)
    first = start % len(noise)
    cycle = np.concatenate(
        [noise[first : first + length], noise[: min(first, max(0, first + length - len(noise)))]]
    )
    return np.resize(_checked(cycle, noise), length)


def _audible_sample(noise: Samples, generator: np.random.Generator) -> int:
    """The last resort, for a noise that is nearly all silence: search the whole of it."""
    swing = np.abs(check_samples(noise, "noise") - np.median(noise))
    if not swing.any():
        raise EvalkitError("The noise is silent, so no gain gives it the SNR.")
    return int(generator.choice(np.flatnonzero(swing >= swing.max() / 10)))


def _checked(part: Samples, noise: Samples) -> Samples:
    if part.dtype.kind != "f" or not np.isfinite(part).all():
        check_samples(noise, "noise")  # Its error counts samples from the start of the noise.
    return part.astype(np.float64)
