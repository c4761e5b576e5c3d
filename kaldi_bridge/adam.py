"""Adam with decoupled weight decay (Loshchilov and Hutter, 2019)."""

import numba
import numpy as np

from kaldi_bridge.tables import Matrix


@numba.njit(cache=True, fastmath=True, nogil=True, error_model="numpy")
def adam_step(
    weights: Matrix, gradient: Matrix, mean: Matrix, square: Matrix, rate: float, decay: float, step: int
) -> None:
    """In place, on float32 vectors. `mean` and `square` start at zero, and `step` counts from 1."""
    kept = np.float32(1 - rate * decay)
    size = np.float32(rate * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step))
    for i in range(len(weights)):
        # The moments of a dead unit would sink to subnormal numbers, which are slow.
        slope = gradient[i] + np.float32(1e-15)
        mean[i] += np.float32(0.1) * (slope - mean[i])
        square[i] += np.float32(0.01) * (slope * slope - square[i])
        weights[i] = kept * weights[i] - size * mean[i] / (np.sqrt(square[i]) + np.float32(1e-8))
