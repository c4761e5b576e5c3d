"""Find where a recording's band ends."""

import numpy as np

from evalkit.samples import Samples

_CLEARLY_NARROWER = 0.9
_CLIFF_DB = 25
"""Across a third of an octave. A resampler or a codec falls further; no noise of NOISEX-92 does."""
_BIN_HZ = 25
_LOWEST_EDGE_HZ = 1000
_FRAMES = 256
_USUAL_EDGES_HZ = (4000, 5512.5, 6000, 8000, 11025, 12000, 16000)
"""Half of each usual sample rate."""


def narrow_band(samples: Samples, rate: int, recorded_rate: int) -> float | None:
    """The upper edge in Hz of a band that is clearly narrower than `rate` allows, else None.

    `samples` are at `rate`, and their file was at `recorded_rate`. A spectrum that only slopes has no edge.
    """
    edge = min(_cliff(samples, rate) or np.inf, recorded_rate / 2)
    return float(edge) if edge < _CLEARLY_NARROWER * rate / 2 else None


def _cliff(samples: Samples, rate: int) -> float | None:
    """The frequency at which the spectrum drops steeply, to stay down."""
    size = rate // _BIN_HZ
    if len(samples) < 4 * size:
        return None
    frames = samples[np.linspace(0, len(samples) - size, _FRAMES).astype(int)[:, None] + np.arange(size)]
    power = np.square(np.abs(np.fft.rfft(frames * np.kaiser(size, 14)))).mean(axis=0)
    levels = 10 * np.log10(power + 1e-30)
    for start in range(_LOWEST_EDGE_HZ // _BIN_HZ, int(len(levels) / 1.2), 4):
        stop = int(1.15 * start)
        passed = np.median(levels[int(0.8 * start) : start])
        # Medians and quantiles overlook the images that a cheap resampler leaves.
        stopped = max(np.median(levels[stop : int(1.3 * start)]), np.quantile(levels[stop:], 0.8))
        if passed - stopped >= _CLIFF_DB:
            edge = (start + int(np.argmax(levels[start:] < passed - _CLIFF_DB / 2))) * rate / size
            return next((usual for usual in _USUAL_EDGES_HZ if abs(edge / usual - 1) < 0.1), round(edge, -2))
    return None
