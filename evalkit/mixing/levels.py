"""Signal levels, as mean squares of samples with full scale ±1."""

import numpy as np

from evalkit.samples import Samples, mean_square

_MARGIN_DB = 15.9
_TOLERANCE_DB = 0.5
_HARMLESS_OFFSET = 0.01
"""Of the power, or 0.04 dB. The mean of any stretch of sound is a little off zero."""


def without_offset(samples: Samples) -> Samples:
    """The samples less their mean, which nobody hears. If that is negligible, the input itself."""
    offset = float(samples.sum(dtype=np.float64)) / max(len(samples), 1)
    if offset**2 <= _HARMLESS_OFFSET * mean_square(samples):
        return samples
    return samples - offset if np.ptp(samples) else np.zeros_like(samples)


def speech_level(samples: Samples, rate: int) -> float:
    """`active_power`, also of speech outside the meter's range. A sound too brief for it is all active."""
    if power := active_power(samples, rate):
        return power
    peak = float(np.abs(samples).max(initial=0))
    return peak and (active_power(samples / peak, rate) * peak**2 or mean_square(samples))


def active_power(samples: Samples, rate: int) -> float:
    """The mean square while speech is active, by ITU-T P.56 method B. Zero if the meter finds no speech."""
    from evalkit.mixing.activity import THRESHOLDS, activity_counts  # Numba is slow to import.

    counts = activity_counts(samples, rate)
    counts = counts[counts > 0]
    if not len(counts):
        return 0.0
    levels = 10 * np.log10(mean_square(samples) * len(samples) / counts)
    excess = levels - 20 * np.log10(THRESHOLDS[: len(counts)]) - _MARGIN_DB
    crossed = np.flatnonzero(excess[1:] <= 0)
    if excess[0] < 0 or not len(crossed):
        return 0.0
    below = crossed[0]
    weight = _crossing(excess[below], excess[below + 1])
    return float(10 ** ((levels[below] + weight * (levels[below + 1] - levels[below])) / 10))


def _crossing(start: float, end: float) -> float:
    """Where a line from `start` to `end` crosses zero, found as roughly as FaNT's meter finds it."""
    if abs(end) < _TOLERANCE_DB:
        return 1.0
    if abs(start) < _TOLERANCE_DB:
        return 0.0
    weight = 0.5
    for _ in range(20):
        excess = start + weight * (end - start)
        if abs(excess) <= _TOLERANCE_DB:
            return weight
        weight = (weight + (excess > 0)) / 2
    return start / (start - end)  # The halving steps can circle the crossing for ever.
