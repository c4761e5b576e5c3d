"""The a priori SNR from a trained network."""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from evalkit.enhancers.spectral.estimator import Bin
from evalkit.enhancers.spectral.model_files import ModelKind, read_model
from evalkit.enhancers.spectral.network.inputs import BANDS, INPUTS, mel_bands, network_inputs
from evalkit.enhancers.spectral.network.layers import REACH, Weights, forward, shapes
from evalkit.enhancers.spectral.stft import Framing, Spectrogram
from evalkit.kernels.fft import Floats
from evalkit.kernels.lanes import Lanes, load_wide

NETWORK = ModelKind("network.npz", "an SNR network")
_LARGEST_LOG_XI = 30.0


class KnownSnr(NamedTuple):
    xi: Floats

    def a_priori_snr(
        self, at: Bin, memory: Lanes, scale: Lanes, previous_scale: Lanes, gamma: Lanes
    ) -> Lanes:
        return load_wide(self.xi, at)


class NetworkRule:
    """Hears the whole utterance, then gives the SNR of each of its blocks in order."""

    def __init__(self, model: Path, mixture: Spectrogram, framing: Framing) -> None:
        self._weights = read_network(model, framing)
        self._framing, self._bands = framing, mel_bands(framing)
        self._powers = np.concatenate([power @ self._bands.means for power in mixture])
        self._start = 0

    def __call__(self, power: Floats, noise: Floats) -> KnownSnr:
        first, last = self._start - REACH, self._start + len(power) + REACH
        self._start += len(power)
        within = max(first, 0), min(last, len(self._powers))
        inputs = np.zeros((last - first, INPUTS), np.float32)
        inputs[within[0] - first : within[1] - first] = network_inputs(self._powers, self._framing, *within)
        log_xi = np.clip(forward(self._weights, inputs), -_LARGEST_LOG_XI, _LARGEST_LOG_XI)
        return KnownSnr(np.exp(log_xi @ self._bands.spread))


def read_network(model: Path, framing: Framing) -> Weights:
    return _weights(*NETWORK.locate(model), framing)


@functools.lru_cache(maxsize=8)
def _weights(path: Path, version: object, framing: Framing) -> Weights:
    def checked(arrays: dict[str, Floats]) -> Weights | None:
        weights = [arrays[f"layer{index}"].astype(np.float32) for index in range(len(arrays))]
        fits = [matrix.shape for matrix in weights] == shapes(INPUTS, weights[0].shape[-1], BANDS)
        return weights if fits and all(np.isfinite(matrix).all() for matrix in weights) else None

    return read_model(NETWORK, path, framing, checked)
