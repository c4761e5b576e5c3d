"""A Kaldi model's Gaussians, scored for many frames as one matrix product."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numba
import numpy as np

from kaldi_bridge.folders import cached_by_file
from kaldi_bridge.tables import ALL_ROWS, Integers, Matrix, read_array, row_blocks

_GAUSSIANS_AT_ONCE = 512
"""Their scores for a block of frames stay in the processor's cache."""
_NEGLIGIBLE_LOG = 17
"""Below the best Gaussian by this, a posterior is under the rounding of float32."""


@dataclass(frozen=True)
class Mixtures:
    weights: Matrix
    """One row a Gaussian: mean / variance, -1 / (2 variance), constant. It multiplies `expand`'s rows."""
    starts: Integers
    """The first Gaussian of each pdf, and the number of Gaussians."""

    @property
    def dimension(self) -> int:
        return self.weights.shape[1] // 2

    def parameters(self) -> tuple[Matrix, Matrix, Matrix]:
        """Each Gaussian's share of its pdf, its means and its variances."""
        rows = self.weights.astype(np.float64)
        variances = -0.5 / rows[:, self.dimension : -1]
        means = rows[:, : self.dimension] * variances
        constants = 0.5 * (np.log(2 * np.pi * variances) + means**2 / variances).sum(axis=1)
        return np.exp(rows[:, -1] + constants), means, variances

    def log_likelihoods(self, features: Matrix, rows: slice = ALL_ROWS) -> Matrix:
        """Frames × pdfs, as `gmm-compute-likes`."""
        frames, pdfs = expand(features[rows]).T, len(self.starts) - 1
        peaks, sums = np.empty((2, pdfs, frames.shape[1]), np.float32)
        for part in row_blocks(pdfs, max(1, _GAUSSIANS_AT_ONCE * pdfs // len(self.weights))):
            starts = self.starts[part.start : part.stop + 1]
            scores = self.weights[starts[0] : starts[-1]] @ frames
            _sum_components(scores, starts - starts[0], peaks[part], sums[part])
        peaks += np.log(sums, out=sums)
        return np.ascontiguousarray(peaks.T)


def expand(features: Matrix) -> Matrix:
    return np.hstack([features, features * features, np.ones((len(features), 1), np.float32)])


@cached_by_file
def read_mixtures(path: Path) -> Mixtures:
    """The Gaussians of a binary `final.mdl`."""
    return parse_mixtures(path.read_bytes())


def parse_mixtures(data: bytes) -> Mixtures:
    # A Gaussian of weight 0 has the constant -inf.
    pdfs = [
        np.column_stack([scaled_means, -0.5 * precisions, np.maximum(constants, -1e20)])
        for constants, scaled_means, precisions in stored_arrays(data)
    ]
    return Mixtures(np.concatenate(pdfs), np.cumsum([0, *map(len, pdfs)]))


def stored_arrays(data: bytes | bytearray) -> Iterator[list[Matrix]]:
    """For each pdf, views of its constants, its means over its variances, and its inverse variances."""
    position = data.index(b"<NUMPDFS> ") + len(b"<NUMPDFS> \4")
    for _ in range(int.from_bytes(data[position : position + 4], "little")):
        parts = []
        for token in (b"<GCONSTS> ", b"<MEANS_INVVARS> ", b"<INV_VARS> "):
            part, position = read_array(data, data.index(token, position) + len(token))
            parts.append(part)
        yield parts


@numba.njit(cache=True, fastmath=True, nogil=True)
def _sum_components(scores: Matrix, starts: Integers, peaks: Matrix, sums: Matrix) -> None:
    """For each pdf and frame, the best Gaussian's score and the sum of exp(score - best)."""
    frames = scores.shape[1]
    for pdf in range(len(starts) - 1):
        peak, total = peaks[pdf], sums[pdf]
        for t in range(frames):
            peak[t], total[t] = scores[starts[pdf], t], 0
        for gaussian in range(starts[pdf] + 1, starts[pdf + 1]):
            for t in range(frames):
                peak[t] = max(peak[t], scores[gaussian, t])
        for gaussian in range(starts[pdf], starts[pdf + 1]):
            for t in range(frames):
                # exp(x) = exp(x / 32)^32 by Taylor's series, which vectorises where a call to exp does not.
                x = max(scores[gaussian, t] - peak[t], np.float32(-20)) * np.float32(1 / 32)
                y = np.float32(1 / 24) + x * np.float32(1 / 120)
                y = np.float32(1 / 2) + x * (np.float32(1 / 6) + x * y)
                y = np.float32(1) + x * (np.float32(1) + x * y)
                for _ in range(5):
                    y *= y
                total[t] += y


@numba.njit(cache=True, fastmath=True, nogil=True)
def expected_rows(
    expanded: Matrix,
    frames: Integers,
    pdfs: Integers,
    weights: Matrix,
    aligner: Matrix,
    model: Matrix,
    starts: Integers,
) -> Matrix:
    """For each frame, the model's rows averaged under the posteriors of the aligner's Gaussians."""
    result, shares = np.zeros(expanded.shape), np.empty(len(model))
    for i, t in enumerate(frames):
        first, last = starts[pdfs[i]], starts[pdfs[i] + 1]
        _share_frame(aligner, first, last, expanded[t], shares)
        for g in range(first, last):
            if shares[g]:
                _add_scaled(result[t], weights[i] * shares[g], model[g])
    return result


@numba.njit(cache=True, fastmath=True, nogil=True)
def add_statistics(expanded: Matrix, pdfs: Integers, model: Matrix, starts: Integers, sums: Matrix) -> float:
    """Share each row among the Gaussians of its pdf, in `sums`. Returns the log-likelihood of all."""
    shares, likelihood = np.empty(len(model)), 0.0
    for t, pdf in enumerate(pdfs):
        likelihood += _share_frame(model, starts[pdf], starts[pdf + 1], expanded[t], shares)
        for g in range(starts[pdf], starts[pdf + 1]):
            if shares[g]:
                _add_scaled(sums[g], shares[g], expanded[t])
    return likelihood


@numba.njit(fastmath=True, inline="always")
def _share_frame(model: Matrix, first: int, last: int, frame: Matrix, shares: Matrix) -> float:
    """Write these Gaussians' posteriors, and return the frame's log-likelihood."""
    peak, total = -1e30, 0.0
    for g in range(first, last):
        row, score = model[g], np.float32(0)
        for d in range(len(frame)):
            score += row[d] * frame[d]
        shares[g], peak = score, max(peak, float(score))
    for g in range(first, last):
        shares[g] = np.exp(shares[g] - peak) if shares[g] > peak - _NEGLIGIBLE_LOG else 0.0
        total += shares[g]
    for g in range(first, last):
        shares[g] /= total
    return peak + np.log(total)


@numba.njit(fastmath=True, inline="always")
def _add_scaled(target: Matrix, scale: float, values: Matrix) -> None:
    for d in range(len(target)):
        target[d] += scale * values[d]
