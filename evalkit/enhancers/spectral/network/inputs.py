"""What the network sees: mel bands, against what the utterance as a whole shows of its speech and noise."""

import functools
from typing import NamedTuple

import numpy as np

from evalkit.enhancers.spectral.stft import POWER_FLOOR, Framing
from evalkit.kernels.fft import Floats

BANDS = 32
INPUTS = 4 * BANDS

_QUANTILES = np.array([0.15, 0.5, 0.9])
_RANGE = np.log(1e9, dtype=np.float32)
_SCALE = 0.25
_PIECE_SECONDS, _CONTEXT_SECONDS = 2.0, 4.0


class Bands(NamedTuple):
    means: Floats
    """Bins × bands: each band's weighted mean of a spectrum."""
    spread: Floats
    """Bands × bins: linear interpolation between the bands' centres."""


@functools.cache
def mel_bands(framing: Framing) -> Bands:
    mel = np.log1p(np.linspace(0, framing.rate / 2, framing.bins) / 700)
    centres = np.linspace(0, mel[-1], BANDS)
    spread = np.array([np.interp(mel, centres, peak) for peak in np.eye(BANDS)])
    spread = np.pad(spread, ((0, 0), (0, framing.width - framing.bins))).astype(np.float32)
    means = spread / np.maximum(spread.sum(axis=1, keepdims=True), 1e-6)
    return Bands(np.ascontiguousarray(means.T, np.float32), spread)


def network_inputs(bands: Floats, framing: Framing, first: int = 0, last: int | None = None) -> Floats:
    """Frames × INPUTS for some frames of an utterance's band powers. The audio's level does not matter.

    In a long recording, "the utterance" is the ten seconds around a frame.
    """
    last = len(bands) if last is None else last
    piece, context = framing.frames_in(_PIECE_SECONDS), framing.frames_in(_CONTEXT_SECONDS)
    span = piece + 2 * context
    if len(bands) <= span:
        return _against(bands[first:last], bands)
    parts = []
    for start in range(first - first % piece, last, piece):
        around = min(max(start - context, 0), len(bands) - span)
        parts.append(_against(bands[max(start, first) : min(start + piece, last)], bands[around:][:span]))
    return np.concatenate(parts)


def _against(bands: Floats, utterance: Floats) -> Floats:
    # Digital silence would pass for the noise floor.
    sounding = utterance[utterance[:, BANDS // 2] > np.float32(2 * POWER_FLOOR)]
    ranked = np.sort(sounding if len(sounding) else utterance, axis=0)
    floor, median, top = np.log(ranked[(_QUANTILES * len(ranked)).astype(int)] + np.float32(POWER_FLOOR))
    level = top.max()
    floor, median, top, logs = (
        np.maximum(each, level - _RANGE)
        for each in (floor, median, top, np.log(bands + np.float32(POWER_FLOOR)))
    )
    inputs = np.empty((len(bands), 4, BANDS), np.float32)
    inputs[:, 0], inputs[:, 1] = logs - floor, logs - level + 6
    inputs[:, 2], inputs[:, 3] = median - floor, top - floor - 3
    return _SCALE * inputs.reshape(len(bands), INPUTS)
