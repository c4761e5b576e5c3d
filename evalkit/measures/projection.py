"""Split a signal by orthogonal projection on delayed copies of its sources, as BSS Eval does."""

import math
from collections.abc import Sequence

import numpy as np
from numba import njit
from numpy.fft import irfft, rfft
from numpy.lib.stride_tricks import sliding_window_view

from evalkit.samples import Samples, energy

_PIECES = 8
"""Transformed at once."""
_LOADING = 1e-10
"""Keeps band-limited sources, whose copies are nearly dependent, solvable."""


def explained_energies(signal: Samples, sources: Sequence[Samples], taps: int) -> tuple[float, float]:
    """The energy of `signal` that a filter of the first source explains, and what one of the second adds.

    There are one or two sources, neither silent. All signals are equally long.
    """
    *own, wanted = _overlaps([*sources, signal], taps)
    # The copies' Gram matrix has Toeplitz blocks, so its rows for the undelayed sources determine it.
    rows = np.zeros((2, len(sources) * taps))
    for index, overlaps in enumerate(own):
        row = overlaps / np.sqrt(energy(sources[index]))
        row[index * taps] += _LOADING
        row -= rows[0] * rows[0, index * taps]
        rows[index] = row / np.sqrt(row[index * taps])
    energies = np.square(_orthogonal_coordinates(rows, wanted, taps))
    return float(energies[:taps].sum()), float(energies[taps:].sum())


def _overlaps(signals: Sequence[Samples], taps: int) -> Samples:
    """Each signal's inner products with the copies of all but the last, which count at unit energy."""
    sources = signals[:-1]
    size = 1 << (8 * taps - 1).bit_length()
    hop, sums = size - taps, np.zeros((len(signals), len(sources), size // 2 + 1), complex)
    for start in range(0, len(sources[0]), _PIECES * hop):
        pieces = min(_PIECES, math.ceil((len(sources[0]) - start) / hop))
        padded = np.zeros((len(signals), pieces * hop + taps))
        for row, signal in zip(padded, signals, strict=True):
            part = signal[start : start + len(row)]
            row[: len(part)] = part
        windows = sliding_window_view(padded, size, axis=1)[:, ::hop]
        _add_products(rfft(windows), rfft(windows[: len(sources), :, :hop], size), sums)
    scales = np.sqrt([[energy(source)] for source in sources])
    return (irfft(sums, size)[..., :taps] / scales).reshape(len(signals), -1)


@njit(cache=True)
def _add_products(signals: np.ndarray, sources: np.ndarray, sums: np.ndarray) -> None:
    for i, j, piece in np.ndindex(len(signals), len(sources), signals.shape[1]):
        for k in range(sums.shape[2]):
            sums[i, j, k] += signals[i, piece, k] * sources[j, piece, k].conjugate()


@njit(cache=True, error_model="numpy")
def _orthogonal_coordinates(positive: Samples, overlaps: Samples, taps: int) -> Samples:
    """Solve with the Gram matrix's Cholesky factor in place, which orthogonalises the copies in order.

    The generalised Schur algorithm yields the factor a column at a time from the generators `positive` and
    `negative`, in quadratic time.
    """
    negative = positive.copy()
    negative[:, ::taps] = 0
    for i in range(len(overlaps)):
        column, other, rest = positive[0, i:], negative[0, i:], overlaps[i:]
        _rotate(column, positive[1, i:])
        _rotate(other, negative[1, i:])
        reflection = other[0] / column[0]
        shrink = np.sqrt((1 - reflection) * (1 + reflection))
        coordinate = rest[0] / (column[0] * shrink)
        for k in range(len(column)):
            column[k] = (column[k] - reflection * other[k]) * (1 / shrink)
            other[k] = shrink * other[k] - reflection * column[k]
            rest[k] -= coordinate * column[k]
        rest[0] = coordinate
        column[1:] = column[:-1].copy()
        positive[0, ::taps] = 0
    return overlaps


@njit(cache=True, error_model="numpy")
def _rotate(first: Samples, second: Samples) -> None:
    """A Givens rotation that zeroes the start of `second`."""
    radius = np.hypot(first[0], second[0])
    if radius:
        cosine, sine = first[0] / radius, second[0] / radius
        for k in range(len(first)):
            first[k], second[k] = cosine * first[k] + sine * second[k], cosine * second[k] - sine * first[k]
