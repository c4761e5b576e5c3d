"""The counters of ITU-T P.56's speech voltmeter."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from evalkit.samples import Samples

THRESHOLDS = 2.0 ** np.arange(-15, 0)
_TIME_CONSTANT = 0.03
_HANGOVER = 0.2


def activity_counts(samples: Samples, rate: int) -> NDArray[np.int64]:
    """For each of P.56's thresholds, the samples whose envelope is above it or was so within the hangover."""
    decay = np.exp(-1 / (_TIME_CONSTANT * rate))
    return _count_active(np.abs(samples, dtype=np.float64), decay, round(_HANGOVER * rate))


@njit(cache=True)
def _count_active(magnitudes: Samples, decay: float, hangover: int) -> NDArray[np.int64]:
    counts = np.zeros(len(THRESHOLDS), np.int64)
    active_until = np.full(len(THRESHOLDS), -1)
    smoothed = envelope = 0.0
    for i in range(len(magnitudes)):
        smoothed = decay * smoothed + (1 - decay) * magnitudes[i]
        envelope = decay * envelope + (1 - decay) * smoothed
        for j in range(len(THRESHOLDS)):
            if envelope >= THRESHOLDS[j]:
                active_until[j] = i + hangover
            counts[j] += i <= active_until[j]
    return counts
