"""Short-time analysis and overlap-add synthesis, in blocks of frames that fit the CPU's cache.

Spectra are frames × `Framing.width`: the bins from 0 to Nyquist, then silent ones up to whole wide lanes.
"""

import functools
import math
import numbers
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from evalkit.errors import EvalkitError
from evalkit.kernels import fft
from evalkit.kernels.compiling import inlined, kernel
from evalkit.kernels.fft import Floats
from evalkit.kernels.lanes import (
    LANES,
    WIDE,
    fma,
    lanes,
    load,
    maximum,
    padded,
    store,
)
from evalkit.samples import Samples

# Between these two, every ratio of powers fits float32. The floor is 70 dB under 24-bit quantisation noise.
POWER_FLOOR = 1e-20
_LOUDEST = 65536.0

REAL, IMAG, POWER = range(3)

OPENING_SECONDS = 1.0
"""The first block is at least so long, since trackers start from the pauses in it."""

_RATES = (8000, 48000)
_BLOCK_SAMPLES = 32768
_REFERENCE_HOP = 0.016
_CACHE_LINE = 64


@dataclass(frozen=True, eq=False)
class Framing:
    rate: int
    hop: int
    length: int
    size: int
    """Of the FFT: `length`, zero-padded to a power of two."""
    bins: int
    width: int
    block: int
    """Frames in a block."""
    window: Floats
    analysis_window: Floats
    synthesis_window: Floats
    plan: fft.Plan

    @property
    def hop_seconds(self) -> float:
        return self.hop / self.rate

    def per_hop(self, factor: float) -> float:
        """The smoothing factor with the time constant that `factor` has at a hop of 16 ms."""
        return factor ** (self.hop_seconds / _REFERENCE_HOP)

    def frames_in(self, seconds: float) -> int:
        return max(1, round(seconds / self.hop_seconds))


@functools.lru_cache(maxsize=32)
def make_framing(rate: int, frame_ms: float = 32.0, hops_per_frame: int = 2) -> Framing:
    """Periodic square-root Hann frames, for analysis and for synthesis."""
    if not isinstance(rate, numbers.Real) or rate % 1 or not _RATES[0] <= rate <= _RATES[1]:
        raise EvalkitError(
            f"rate must be a whole number of Hz from {_RATES[0]} to {_RATES[1]}, not {rate!r}."
        )
    hop = round(rate * frame_ms / 1000 / hops_per_frame)
    length = hop * hops_per_frame
    size = 1 << (length - 1).bit_length()
    window = np.pad(np.sin(np.pi * np.arange(length) / length), (0, size - length)).astype(np.float32)
    bins = size // 2 + 1
    return Framing(
        rate=int(rate),
        hop=hop,
        length=length,
        size=size,
        bins=bins,
        width=padded(bins, WIDE),
        block=max(padded(math.ceil(OPENING_SECONDS * rate / hop)), _BLOCK_SAMPLES // size),
        window=window,
        analysis_window=window / 2,
        synthesis_window=window * (2 / hops_per_frame / size),
        plan=fft.plan(size),
    )


class Spectrogram:
    """The spectra of a signal, computed on demand. Its first frame ends one hop into the signal."""

    def __init__(self, samples: Samples, framing: Framing) -> None:
        self._samples, self._framing = samples, framing
        self._frames = (len(samples) + framing.length - 1) // framing.hop
        self.starts = range(0, self._frames, framing.block)
        rows = padded(self._frames) if self._frames < framing.block else framing.block
        self.spectra = np.empty((3, rows, framing.width), np.float32)
        """The REAL and IMAG parts and the POWER of the block last read."""
        self._segment = np.empty(rows * framing.hop + framing.size, np.float32)
        self._sums = np.empty(len(self._segment), np.float32)
        self._scratch = np.empty(2 * LANES * (framing.size + framing.width) + _CACHE_LINE, np.float32)
        self._start, self._power = -1, self._segment

    def read(self, start: int) -> Floats:
        """The periodograms of the block at one of `starts`. The next block overwrites them."""
        if start != self._start:
            framing, segment = self._framing, self._segment
            frames = min(framing.block, self._frames - start)
            offset, first, last = self._overlap(start, len(segment))
            segment[first:last] = self._samples[offset + first : offset + last]
            tables = framing.hop, framing.analysis_window, *framing.plan, self._scratch
            if not _analyse(segment, first, last, frames, self.spectra, *tables):
                raise EvalkitError(f"samples reach {np.abs(self._samples).max():.3g}, but full scale is ±1.")
            self._start, self._power = start, self.spectra[POWER, :frames]
        return self._power

    def __iter__(self) -> Iterator[Floats]:
        return map(self.read, self.starts)

    def overlap_add(self, output: Samples) -> None:
        """Write the block last read, as modified since, into `output`. Blocks must come in order."""
        framing, frames = self._framing, len(self._power)
        tables = framing.hop, framing.synthesis_window, *framing.plan, self._scratch
        _synthesise(self.spectra, frames, self._start > 0, self._sums, *tables)
        offset, first, last = self._overlap(self._start, frames * framing.hop)
        output[offset + first : offset + last] = self._sums[first:last]

    def _overlap(self, start: int, length: int) -> tuple[int, int, int]:
        """Where frame `start` begins, and which of the `length` samples from there the signal has."""
        offset = (start + 1) * self._framing.hop - self._framing.length
        first, left = -offset if offset < 0 else 0, len(self._samples) - offset
        return offset, first, max(first, left if left < length else length)


@inlined
def _too_loud(segment: Floats) -> bool:
    loud = False
    for i in range(len(segment)):
        loud |= abs(segment[i]) > np.float32(_LOUDEST)
    return loud


@inlined
def _divide(scratch: Floats, size: int, width: int) -> tuple[Floats, Floats, Floats, Floats]:
    # Only speed depends on this alignment.
    scratch = scratch[(_CACHE_LINE - np.intp(scratch.ctypes.data) % _CACHE_LINE) // 4 :]
    work, real, imag = LANES * size, 2 * LANES * size, LANES * (2 * size + width)
    return scratch[:work], scratch[work:real], scratch[real:imag], scratch[imag:]


@kernel
def _analyse(
    segment: Floats,
    first_sample: int,
    last_sample: int,
    frames: int,
    spectra: Floats,
    hop: int,
    window: Floats,
    twiddles: fft.Twiddles,
    order: fft.Order,
    scratch: Floats,
) -> bool:
    """False if the samples are too loud."""
    segment[:first_sample] = 0
    segment[last_sample:] = 0
    plan = fft.Plan(twiddles, order)
    size, width = len(window), spectra.shape[2]
    columns, work, real, imag = _divide(scratch, size, width)
    real[LANES * (size // 2) :] = 0
    imag[LANES * (size // 2) :] = 0
    for first in range(0, frames, LANES):
        for i in range(0, size, LANES):
            fft.turn(segment, first * hop + i, hop, columns, LANES * i, LANES)
        fft.forward(plan, columns, window, work, real, imag)
        for k in range(0, width, LANES):
            fft.turn(real, LANES * k, LANES, spectra[REAL, first], k, width)
            rows = fft.turned(imag, LANES * k, LANES)
            for row in range(LANES):
                x, y = load(spectra, (REAL, first + row, k)), rows[row]
                store(spectra, (IMAG, first + row, k), y)
                store(spectra, (POWER, first + row, k), maximum(x * x + y * y, POWER_FLOOR))
    return not _too_loud(segment)


@kernel
def _synthesise(
    spectra: Floats,
    frames: int,
    goes_on: bool,
    sums: Floats,
    hop: int,
    window: Floats,
    twiddles: fft.Twiddles,
    order: fft.Order,
    scratch: Floats,
) -> None:
    plan = fft.Plan(twiddles, order)
    size, width = len(window), spectra.shape[2]
    columns, work, real, imag = _divide(scratch, size, width)
    for i in range(0, size, LANES):
        store(sums, i, load(sums, spectra.shape[1] * hop + i) if goes_on else lanes(0))
    sums[size:] = 0
    for first in range(0, frames, LANES):
        for k in range(0, size // 2 + 1, LANES):
            fft.turn(spectra[REAL, first], k, width, real, LANES * k, LANES)
            fft.turn(spectra[IMAG, first], k, width, imag, LANES * k, LANES)
        fft.inverse(plan, real, imag, work, columns)
        # From the end, so that each sample gets its frames in their order.
        for i in range(size - LANES, -1, -LANES):
            rows, weight = fft.turned(columns, LANES * i, LANES), load(window, i)
            for row in range(LANES):
                at = (first + row) * hop + i
                store(sums, at, fma(rows[row], weight, load(sums, at)))
