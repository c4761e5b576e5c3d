"""GTCRN's network on many frames at once. Its arrays are channels × bands × frames."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalkit.enhancers.rivals.gtcrn_weights import Layer
from evalkit.kernels import neural
from evalkit.kernels.fft import Floats
from evalkit.kernels.lanes import padded

type Spectra = NDArray[np.complex64]

_PLAIN_BINS = 65
_DILATIONS = (1, 2, 5)
BLOCK_FRAMES = 128
"""They fit the processor's cache."""


def masks(layers: Sequence[Layer], spectra: Spectra, states: dict[int, Floats]) -> Spectra:
    """For frames × 257 bins. `states` starts empty, and goes on from blocks of whole lanes."""
    whole = np.pad(spectra.T, ((0, 0), (0, padded(len(spectra)) - len(spectra))))
    real, imaginary = _Pass(layers, states).mask(whole)[:, :, : len(spectra)]
    return (real + 1j * imaginary).T


class _Pass:
    """It takes the layers in their order. `states` has what each remembers of the block before."""

    def __init__(self, layers: Sequence[Layer], states: dict[int, Floats]) -> None:
        self._layers, self._states, self._place = layers, states, -1

    def mask(self, spectra: Spectra) -> Floats:
        x = self._convert_bands(np.array([np.sqrt(np.abs(spectra) ** 2 + 1e-12), spectra.real, spectra.imag]))
        skips = [self._convolve(_taps(x, 3), stride=2)]
        skips.append(self._convolve(skips[-1], stride=2))
        for dilation in _DILATIONS:
            skips.append(self._temporal_block(skips[-1], dilation))
        x = self._dual_path(self._dual_path(skips[-1]))
        for dilation in reversed(_DILATIONS):
            x = self._temporal_block(x + skips.pop(), dilation)
        for _ in range(2):
            x = self._widen(x + skips.pop())
        return self._convert_bands(np.tanh(x))

    def _next(self, *kinds: str) -> list[Any]:
        self._place += 1
        if (layer := self._layers[self._place]).kind not in kinds:
            raise ValueError(f"its layer {self._place} is a {layer.kind}, not a {kinds[0]}.")
        return layer.arrays

    def _slope(self) -> float:
        """Of the PReLU that follows, or else 1."""
        return self._next("PRelu")[0].item() if self._layers[self._place + 1].kind == "PRelu" else 1.0

    def _convert_bands(self, x: Floats) -> Floats:
        return np.concatenate([x[:, :_PLAIN_BINS], self._next("MatMul")[0].T @ x[:, _PLAIN_BINS:]], axis=1)

    def _convolve(self, x: Floats, stride: int = 1) -> Floats:
        weights, bias = self._next("Conv", "ConvTranspose")
        x = _mix(weights.reshape(len(weights), -1), _taps(x, weights.shape[-1], stride))
        neural.activate(x, bias, self._slope())
        return x

    def _widen(self, x: Floats) -> Floats:
        """A transposed convolution over five bands, with a stride of two."""
        weights, bias = self._next("ConvTranspose")
        wide = np.zeros((len(weights), 2 * x.shape[1] + 3, x.shape[2]), np.float32)
        for tap in range(5):
            wide[:, tap : tap + 2 * x.shape[1] : 2] += _mix(weights[:, :, 0, 4 - tap], x)
        neural.activate(x := wide[:, 2:-2].copy(), bias, self._slope())
        return x

    def _temporal_block(self, x: Floats, dilation: int) -> Floats:
        """Half of the channels are convolved over time and weighted by their energy, and then shuffled in."""
        hidden = self._convolve(_taps(x[: len(x) // 2], 3))
        weights, bias = self._next("Conv", "ConvTranspose")
        if weights.shape != (len(hidden), 1, 3, 3):
            raise ValueError(f"its layer {self._place} has the shape {weights.shape}.")
        earlier = self._states.get(self._place, np.zeros((*hidden.shape[:2], 2 * dilation), np.float32))
        given = np.concatenate([earlier, hidden], axis=2)
        self._states[self._place] = given[:, :, -2 * dilation :]
        neural.convolve_depthwise(given, np.ascontiguousarray(weights[:, 0]), bias, self._slope(), hidden)
        hidden = self._convolve(hidden)
        energies = np.einsum("cft,cft->ct", hidden, hidden)[:, None] / hidden.shape[1]
        attention = 0.5 + 0.5 * np.tanh(0.5 * self._dense(self._over_time(energies)))
        result = np.empty_like(x)
        result[0::2], result[1::2] = hidden * attention, x[len(x) // 2 :]
        return result

    def _dual_path(self, x: Floats) -> Floats:
        for along in (self._over_bands, self._over_time):
            change = self._dense(np.concatenate(list(map(along, np.split(x, 2)))))
            change -= change.mean(axis=(0, 1))
            change /= np.sqrt(np.einsum("cft,cft->t", change, change) / change[:, :, 0].size + 1e-8)
            x = x + change * self._next("Mul")[0].T[:, :, None] + self._next("Add")[0].T[:, :, None]
        return x

    def _dense(self, x: Floats) -> Floats:
        x = _mix(self._next("MatMul")[0].T, x)
        return np.add(x, self._next("Add")[0][:, None, None], out=x)

    def _over_bands(self, x: Floats) -> Floats:
        layer = self._next("GRU")
        return np.concatenate([_gru(layer, direction, x, None) for direction in (0, 1)])

    def _over_time(self, x: Floats) -> Floats:
        layer, turned = self._next("GRU"), np.zeros((len(x), x.shape[2], padded(x.shape[1])), np.float32)
        turned[:, :, : x.shape[1]] = x.swapaxes(1, 2)
        state = self._states.setdefault(
            self._place, np.zeros((layer[1].shape[2], turned.shape[2]), np.float32)
        )
        return _gru(layer, 0, turned, state).swapaxes(1, 2)[:, : x.shape[1]]


def _gru(layer: Sequence[Floats], direction: int, x: Floats, state: Floats | None) -> Floats:
    inputs, recurrent, biases = (each[direction] for each in layer[:3])
    result = np.empty((recurrent.shape[1], *x.shape[1:]), np.float32)
    state = np.zeros_like(result[:, 0]) if state is None else state
    neural.run_gru(
        _mix(inputs, x), recurrent, biases.reshape(2, 3 * len(result)), state, bool(direction), result
    )
    return result


def _mix(weights: Floats, x: Floats) -> Floats:
    return (weights @ x.reshape(len(x), -1)).reshape(len(weights), *x.shape[1:])


def _taps(x: Floats, count: int, stride: int = 1) -> Floats:
    """Each channel becomes `count`: its neighbouring bands, at every `stride`th band."""
    if count == 1:
        return x
    wide = np.zeros((len(x), x.shape[1] + count - 1, x.shape[2]), np.float32)
    wide[:, count // 2 : -(count // 2)] = x
    shifted = np.stack([wide[:, tap : tap + x.shape[1] : stride] for tap in range(count)], axis=1)
    return shifted.reshape(-1, *shifted.shape[2:])
