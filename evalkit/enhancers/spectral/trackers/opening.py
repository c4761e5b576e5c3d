"""Where a signal opens, and a first estimate of the noise from the pauses there."""

import math

import numpy as np

from evalkit.enhancers.spectral.stft import OPENING_SECONDS, POWER_FLOOR, Framing
from evalkit.kernels.compiling import inlined, kernel
from evalkit.kernels.fft import Floats
from evalkit.kernels.lanes import LANES, WIDE, load, store, total
from evalkit.samples import Samples

_QUIET_SHARE = 0.1
_MARGIN_DB = 1.0
_SILENCE_DB = 10 * math.log10(2 * LANES * POWER_FLOOR)


def leading_silence(samples: Samples, framing: Framing) -> int:
    """The samples in whole hops of zeros before the first sound. 0 if there is no sound."""
    if not len(samples) or samples[0]:
        return 0
    return int(np.argmax(samples != 0)) // framing.hop * framing.hop


def quietest_mean(periodograms: Floats, framing: Framing) -> Floats:
    """The mean of the opening's frames that are at most 1 dB louder than its quietest tenth.

    `periodograms` is the first block.
    """
    hops = framing.length // framing.hop
    opening = periodograms[: framing.frames_in(OPENING_SECONDS)]
    # Frames that reach past either end of the signal hold padding, and would pass for pauses.
    whole = opening[hops - 1 : -hops] if len(opening) >= 2 * hops else opening
    mean = np.zeros(framing.width, np.float32)
    _average_quietest(whole, np.empty(len(whole)), mean)
    return mean


@inlined
def _level_db(power: Floats) -> float:
    """The mean over bands of eight bins, so that no rumble decides it."""
    bands = (len(power) - WIDE) // LANES
    logarithm = 0.0
    for first in range(0, bands, 16):
        # A product of so few powers fits float64, and saves most of the logarithms.
        product = 1.0
        for band in range(first, min(first + 16, bands)):
            product *= total(load(power, band * LANES))
        logarithm += math.log10(product)
    return 10 * logarithm / bands


@kernel
def _average_quietest(periodograms: Floats, levels: np.ndarray, mean: Floats) -> None:
    count = 1
    for t in range(len(levels)):
        levels[t] = _level_db(periodograms[t])
        # Digital silence between sounds is a pause without noise. After the last, it may be padding.
        if levels[t] > _SILENCE_DB:
            count = t + 1
    quiet = np.inf
    for level in levels[:count]:
        if level < quiet:
            rank = 0
            for t in range(count):
                rank += levels[t] <= level
            if rank > _QUIET_SHARE * count:
                quiet = level
    frames = 0
    for t in range(count):
        if levels[t] <= quiet + _MARGIN_DB:
            frames += 1
            for k in range(0, len(mean), LANES):
                store(mean, k, load(mean, k) + load(periodograms, (t, k)))
    for k in range(0, len(mean), LANES):
        store(mean, k, load(mean, k) / frames)
