"""The path from frames to cepstra that every MFCC shares."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evalkit.features.spectra import Matrix, count_frames, multiply, power_spectra
from evalkit.kernels.compiling import feature_kernel
from evalkit.kernels.lanes import LANES, load, log, maximum, store
from evalkit.samples import Features, Samples

CEPSTRA = 13
BANDS = 23


def cosine_basis(cepstra: int, bands: int) -> NDArray[np.float64]:
    """The unscaled DCT-II, cepstra × bands."""
    return np.cos(np.pi / bands * np.outer(np.arange(cepstra), np.arange(bands) + 0.5))


@dataclass(frozen=True)
class CepstralTransform:
    bank: Matrix
    """Bands × bins, from 0 Hz to the Nyquist frequency."""
    basis: Matrix
    """Cepstra × bands."""
    floor: float
    """The least band energy."""
    magnitude: bool = False
    """Whether bands sum magnitudes instead of powers."""

    def __call__(self, signal: Samples, window: Samples, hop: int, *, emphasis: float = 0.0) -> Features:
        """The cepstra of the frames that `power_spectra` takes, frames × cepstra."""
        cepstra = np.empty((count_frames(len(signal), len(window), hop), len(self.basis)), np.float32)
        for frames, powers in power_spectra(signal, window, hop, emphasis=emphasis):
            spectra = np.sqrt(powers, out=powers) if self.magnitude else powers
            _write_cepstra(spectra, self.bank, self.floor, self.basis, cepstra[frames])
        return cepstra


@feature_kernel
def _write_cepstra(spectra: Matrix, bank: Matrix, floor: float, basis: Matrix, cepstra: Features) -> None:
    bands = multiply(bank, spectra).ravel()
    logarithms = np.ones(len(bands) + LANES, np.float32)
    for i in range(len(bands)):
        logarithms[i] = bands[i]
    for i in range(0, len(bands), LANES):
        store(logarithms, i, log(maximum(load(logarithms, i), floor)))
    columns = multiply(basis, logarithms[: len(bands)].reshape(len(bank), len(cepstra)))
    for frame in range(len(cepstra)):
        for index in range(len(basis)):
            cepstra[frame, index] = columns[index, frame]
