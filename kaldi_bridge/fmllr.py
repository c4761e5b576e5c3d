"""One speaker's fMLLR transform, by the row-by-row update of Gales (1998), as `gmm-est-fmllr`."""

from dataclasses import dataclass

import numba
import numpy as np

from kaldi_bridge.mixtures import Mixtures, expand, expected_rows
from kaldi_bridge.tables import Integers, Matrix, Posteriors

_SWEEPS = 40
_BLOCK = 1024
"""Frames summed in single precision."""


@dataclass(frozen=True)
class FmllrStatistics:
    """Sums over frames of D-dimensional features, each extended by a 1."""

    count: float
    linear: Matrix
    """D × (D + 1)."""
    quadratic: Matrix
    """D × (D + 1) × (D + 1): a matrix for each row of the transform."""

    def smoothed(self, prior: FmllrStatistics, frames: float) -> FmllrStatistics:
        """With `prior` added as if it were so many frames."""
        weight = frames / prior.count
        return self.plus(FmllrStatistics(frames, weight * prior.linear, weight * prior.quadratic))

    def plus(self, other: FmllrStatistics) -> FmllrStatistics:
        return FmllrStatistics(
            self.count + other.count, self.linear + other.linear, self.quadratic + other.quadratic
        )

    def after(self, matrix: Matrix) -> FmllrStatistics:
        """The statistics that the same frames give once the affine `matrix` has transformed them."""
        square = np.vstack([matrix, np.eye(matrix.shape[1])[-1]])
        return FmllrStatistics(self.count, self.linear @ square.T, square @ self.quadratic @ square.T)

    def best_transform(self) -> Matrix | None:
        """D × (D + 1). None if the features span too few directions to fix one, as digital silence does."""
        dimension = len(self.linear)
        if np.linalg.matrix_rank(self.quadratic[0], hermitian=True, rtol=1e-7) <= dimension:
            return None
        inverses, start = np.linalg.inv(self.quadratic), np.eye(dimension, dimension + 1)
        return _update_rows(inverses, self.linear, self.count, start, np.eye(dimension))


def accumulate(model: Mixtures, aligner: Mixtures, features: Matrix, pdfs: Posteriors) -> FmllrStatistics:
    """For fitting `features` to `model`.

    `aligner` shares each frame among the Gaussians of its pdf. It is `model` or its unadapted twin.
    """
    expected = expected_rows(expand(features), *pdfs, aligner.weights, model.weights, model.starts)
    return _sums(features, expected, float(pdfs.weights.sum()))


def average_speaker(model: Mixtures, twin: Mixtures, pdfs: Integers) -> FmllrStatistics:
    """The expected statistics of speech that the unadapted `twin` generates, in each of `pdfs` alike."""
    chosen = np.concatenate([np.arange(twin.starts[pdf], twin.starts[pdf + 1]) for pdf in pdfs])
    shares, means, variances = (values[chosen] for values in twin.parameters())
    expected = shares[:, None] * model.weights[chosen]
    sums = _sums(means.astype(np.float32), expected, float(shares.sum()))
    diagonal = np.arange(model.dimension)
    sums.quadratic[:, diagonal, diagonal] -= 2 * expected[:, model.dimension : -1].T @ variances
    return sums


def _sums(features: Matrix, expected: Matrix, count: float) -> FmllrStatistics:
    dimension = features.shape[1]
    extended = np.vstack([features.T, np.ones(len(features), np.float32)])
    linear = (extended @ expected[:, :dimension]).T.copy()
    precisions = (-2 * expected[:, dimension:-1]).astype(np.float32)
    quadratic = np.zeros((dimension, dimension + 1, dimension + 1))
    for start in range(0, len(features), _BLOCK):
        block = np.ascontiguousarray(extended[:, start : start + _BLOCK])
        for i in range(dimension + 1):
            quadratic[:, i, i:] += ((block[i] * block[i:]) @ precisions[start : start + _BLOCK]).T
    quadratic += np.triu(quadratic, 1).transpose(0, 2, 1)
    return FmllrStatistics(count, linear, quadratic)


@numba.njit(cache=True, fastmath=True, nogil=True)
def _update_rows(
    inverses: Matrix, linear: Matrix, count: float, transform: Matrix, cofactors: Matrix
) -> Matrix:
    """`cofactors` is the transposed inverse of the transform's square part, kept so by rank-one updates."""
    size = len(transform)
    direction, offset = np.empty(size + 1), np.empty(size + 1)
    for step in range(_SWEEPS * size):
        row = step % size
        e1 = e2 = 0.0
        for i in range(size + 1):
            along, shift = 0.0, inverses[row, i, size] * linear[row, size]
            for j in range(size):
                along += inverses[row, i, j] * cofactors[row, j]
                shift += inverses[row, i, j] * linear[row, j]
            direction[i], offset[i] = along, shift
            e2 += along * linear[row, i]
        for j in range(size):
            e1 += direction[j] * cofactors[row, j]
        # Of the two roots, the smaller has the higher likelihood.
        root = np.sqrt(e2 * e2 + 4 * e1 * count)
        alpha = ((root if e2 > 0 else -root) - e2) / (2 * e1)
        for i in range(size + 1):
            transform[row, i] = alpha * direction[i] + offset[i]
        for j in range(size):
            cofactors[row, j] /= alpha * e1 + e2
        for other in range(size):
            if other != row:
                overlap = 0.0
                for j in range(size):
                    overlap += cofactors[other, j] * transform[row, j]
                for j in range(size):
                    cofactors[other, j] -= overlap * cofactors[row, j]
    return transform
