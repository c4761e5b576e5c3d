"""The offset compensation of both ETSI front ends."""

import numpy as np
from numba import njit

from evalkit.features.spectra import Matrix

_NEGLIGIBLE = 1e-30


@njit(cache=True)
def remove_offset(signal: Matrix, pole: float) -> Matrix:
    """Apply y[i] = x[i] − x[i−1] + pole · y[i−1] in place, from zero state."""
    earlier = output = 0.0
    for i in range(0, len(signal), 2):
        # Two samples from one earlier output, so that the processor waits half as often.
        second = min(i + 1, len(signal) - 1)
        step, next_step, earlier = signal[i] - earlier, signal[second] - np.float64(signal[i]), signal[second]
        between = step + pole * output
        output = (next_step + pole * step) + pole * pole * output
        signal[second], signal[i] = output, between
        # In digital silence the output would decay into subnormal numbers, which are slow, and stay there.
        if i % 1024 == 0 and abs(output) < _NEGLIGIBLE:
            output = 0.0
    return signal
