"""Power spectra of frames, and weighted sums of them.

Frames are columns here. Inner loops then run across frames, so they vectorise without reordering a sum, and
no result depends on a BLAS or its threads.
"""

import functools
from collections.abc import Iterator

import numpy as np
from numba import njit
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from evalkit.kernels import fft
from evalkit.kernels.compiling import inlined, kernel
from evalkit.kernels.lanes import LANES, lanes, load, padded, store
from evalkit.samples import Samples

Matrix = NDArray[np.float32]
_BATCH = 25 * LANES
"""Frames that fit the processor's cache. A power of two would make the rows collide there."""
_plan = functools.cache(fft.plan)


def count_frames(samples: int, length: int, hop: int) -> int:
    """How many whole frames fit."""
    return max(0, 1 + (samples - length) // hop)


def frame_sums(values: Samples, length: int, hop: int) -> Samples:
    """The sum over each whole frame."""
    return sliding_window_view(values, length)[::hop].sum(axis=1) if len(values) >= length else values[:0]


def fft_size(length: int) -> int:
    return 1 << (length - 1).bit_length()


def power_spectra(
    signal: Samples, window: Samples, hop: int, *, emphasis: float = 0.0
) -> Iterator[tuple[slice, Matrix]]:
    """Batches of whole frames: which frames, and their spectra as bins × frames. The next overwrites each.

    With `emphasis`, each frame first loses its mean and is pre-emphasised by itself, as in Kaldi.
    """
    length, size = len(window), fft_size(len(window))
    count, bins = count_frames(len(signal), length, hop), size // 2 + 1
    batch = min(_BATCH, padded(count))
    halved = np.zeros(size, np.float32)  # The transform gives twice the spectrum.
    np.multiply(window, 0.5, out=halved[:length])
    segment = np.zeros(batch * hop + size, np.float32)
    scratch, powers = np.zeros((4, LANES * size), np.float32), np.empty(bins * batch, np.float32)
    for first in range(0, count, _BATCH):
        frames = min(_BATCH, count - first)
        used = (frames - 1) * hop + length
        segment[:used] = signal[first * hop : first * hop + used]
        spectra = powers[: bins * frames].reshape(bins, frames)
        _transform(segment, hop, length, halved, emphasis, _plan(size), scratch, spectra)
        yield slice(first, first + frames), spectra


@njit(cache=True)
def multiply(weights: Matrix, columns: Matrix) -> Matrix:
    """The matrix product, skipping zero weights."""
    product = np.zeros((weights.shape[0], columns.shape[1]), np.float32)
    for row in range(weights.shape[0]):
        for k in range(weights.shape[1]):
            weight = weights[row, k]
            if weight != 0:
                for frame in range(columns.shape[1]):
                    product[row, frame] += weight * columns[k, frame]
    return product


@inlined
def _centre_and_emphasize(columns: Matrix, length: int, emphasis: float) -> None:
    total = lanes(0)
    for n in range(length):
        total += load(columns, LANES * n)
    mean = total / length
    earlier = load(columns, 0) - mean
    for n in range(length):
        centred = load(columns, LANES * n) - mean
        store(columns, LANES * n, centred - earlier * emphasis)
        earlier = centred


@kernel
def _transform(
    segment: Matrix,
    hop: int,
    length: int,
    window: Matrix,
    emphasis: float,
    plan: fft.Plan,
    scratch: Matrix,
    spectra: Matrix,
) -> None:
    columns, work, real, imag = scratch[0], scratch[1], scratch[2], scratch[3]
    bins, frames = spectra.shape
    for first in range(0, frames, LANES):
        for n in range(0, length, LANES):
            fft.turn(segment, first * hop + n, hop, columns, LANES * n, LANES)
        if emphasis:
            _centre_and_emphasize(columns, length, emphasis)
        fft.forward(plan, columns, window, work, real, imag)
        for k in range(bins):
            x, y = load(real, LANES * k), load(imag, LANES * k)
            if first + LANES <= frames:
                store(spectra, (k, first), x * x + y * y)
            else:
                store(work, 0, x * x + y * y)
                for lane in range(frames - first):
                    spectra[k, first + lane] = work[lane]
