"""Johnston's masking threshold, in critical bands."""

import functools
import math
from typing import Literal, NamedTuple

import numpy as np

from evalkit.enhancers.spectral.stft import Framing
from evalkit.errors import EvalkitError
from evalkit.kernels.compiling import inlined, kernel
from evalkit.kernels.fft import Floats, turn
from evalkit.kernels.lanes import LANES, Lanes, exp_minus, fma, lanes, load, log, maximum, minimum, store

Spreading = Literal["upward", "symmetric"]

_EDGES_HZ = (
    0, 100, 200, 300, 400, 510, 630, 770, 920, 1080, 1270, 1480,
    1720, 2000, 2320, 2700, 3150, 3700, 4400, 5300, 6400, 7700, 9500,
)  # fmt: skip
_HEARING_DB = (
    38,
    31,
    22,
    18.5,
    15.5,
    13,
    11,
    9.5,
    8.75,
    7.25,
    4.75,
    2.75,
    1.5,
    0.5,
    0,
    0,
    0,
    0,
    2,
    7,
    12,
    15.5,
)
_PURE_TONE_FLATNESS_DB = -60
_LEAST_POWER, _NEGLIGIBLE = 1e-36, 1e-15


class Bands(NamedTuple):
    numbers: np.ndarray
    """Of the bands that hold a bin, from 1."""
    limits: np.ndarray
    """Each band's first bin, then the number of bins."""
    of_bin: np.ndarray
    """Each bin's band, up to `Framing.width`."""
    spreading: np.ndarray
    """Masked band × masker, with unit gain."""
    hearing_threshold: np.ndarray


@functools.lru_cache(maxsize=32)
def critical_bands(framing: Framing, spreading: Spreading) -> Bands:
    if framing.rate / 2 >= _EDGES_HZ[-1]:
        raise EvalkitError(f"the masking model ends at {_EDGES_HZ[-1]} Hz. Resample with rate=16000.")
    hz = np.minimum(np.arange(framing.width), framing.bins - 1) * framing.rate / framing.size
    numbers, first_bins, of_bin = np.unique(
        np.searchsorted(_EDGES_HZ, hz, side="right") - 1, return_index=True, return_inverse=True
    )
    distance = numbers[:, None] - numbers
    shifted = (distance if spreading == "upward" else np.abs(distance)) + 0.474
    spread = 10 ** ((15.81 + 7.5 * shifted - 17.5 * np.hypot(1, shifted)) / 10)
    spread[spread < _NEGLIGIBLE] = 0  # Or products would be subnormal, which is slow.
    hearing = 10 ** (np.array(_HEARING_DB)[numbers] / 10) / (65535.0**2 * framing.size)
    return Bands(
        numbers + 1,
        np.append(first_bins, framing.bins),
        of_bin,
        spread / spread.sum(axis=1, keepdims=True),
        hearing,
    )


def masking_threshold(speech: Floats, bands: Bands) -> np.ndarray:
    """Frames × bands, from a positive speech power of frames × bins."""
    if spare := -len(speech) % LANES:
        speech = np.concatenate([speech, speech[:1].repeat(spare, axis=0)])
    threshold = np.empty((len(bands.numbers), len(speech)), np.float32)
    _write_threshold(speech, bands, np.empty((2, LANES * speech.shape[1]), np.float32), threshold)
    return threshold.T[: len(speech) - spare]


@inlined
def _tonality(columns: Floats, bins: int) -> Lanes:
    power = log_power = lanes(0)
    for k in range(bins):
        power += load(columns, LANES * k)
        log_power += log(maximum(load(columns, LANES * k), _LEAST_POWER))
    flatness_db = (log_power / bins - log(maximum(power / bins, _LEAST_POWER))) * (10 / math.log(10))
    return minimum(flatness_db / _PURE_TONE_FLATNESS_DB, 1.0)


@kernel
def _write_threshold(speech: Floats, bands: Bands, scratch: Floats, threshold: Floats) -> None:
    """Eight frames at once, into bands × frames."""
    columns, energies, width = scratch[0], scratch[1], speech.shape[1]
    for t in range(0, len(speech), LANES):
        for k in range(0, width, LANES):
            turn(speech[t], k, width, columns, LANES * k, LANES)
        for i in range(len(threshold)):
            energy = lanes(0)
            for k in range(bands.limits[i], bands.limits[i + 1]):
                energy += load(columns, LANES * k)
            store(energies, LANES * i, energy)
        tonality = _tonality(columns, bands.limits[-1])
        for i in range(len(threshold)):
            spread = lanes(0)
            for j in range(len(threshold)):
                spread = fma(load(energies, LANES * j), bands.spreading[i, j], spread)
            offset_db = fma(tonality, 9.0 + bands.numbers[i], 5.5)
            masked = spread * exp_minus(offset_db * (math.log(10) / 10))
            store(threshold, (i, t), maximum(masked, bands.hearing_threshold[i]))
