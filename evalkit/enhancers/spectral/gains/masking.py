"""Johnston's masking threshold, in critical bands."""

import functools
import math
from typing import Literal, NamedTuple

import numpy as np

from evalkit.enhancers.spectral.stft import Framing
from evalkit.errors import EvalkitError
from evalkit.kernels.compiling import inlined, kernel
from evalkit.kernels.fft import Floats
from evalkit.kernels.lanes import LANES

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
    threshold = np.empty((len(speech), len(bands.numbers)))
    _write_threshold(speech, bands, np.empty(len(bands.numbers)), threshold)
    return threshold


@inlined
def _tonality(speech: Floats) -> float:
    power = log_power = 0.0
    for first in range(0, len(speech), LANES):
        # A product of so few powers fits float64, and saves most of the logarithms.
        product = 1.0
        for value in speech[first : first + LANES]:
            product *= value
            power += value
        log_power += math.log(product)
    flatness_db = 10 / math.log(10) * (log_power / len(speech) - math.log(power / len(speech)))
    return min(1.0, flatness_db / _PURE_TONE_FLATNESS_DB)


@kernel
def _write_threshold(speech: Floats, bands: Bands, energies: np.ndarray, threshold: np.ndarray) -> None:
    for t in range(len(speech)):
        for i in range(len(energies)):
            energy = 0.0
            for value in speech[t, bands.limits[i] : bands.limits[i + 1]]:
                energy += value
            energies[i] = energy
        tonality = _tonality(speech[t, : bands.limits[-1]])
        for i in range(len(energies)):
            spread = 0.0
            for j in range(len(energies)):
                spread += bands.spreading[i, j] * energies[j]
            offset_db = tonality * (14.5 + bands.numbers[i]) + 5.5 * (1 - tonality)
            threshold[t, i] = max(
                spread * math.exp(offset_db * (-math.log(10) / 10)), bands.hearing_threshold[i]
            )
