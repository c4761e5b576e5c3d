"""GTCRN (Rong and others, 2024): the authors' streaming model, trained on the third DNS Challenge's data."""

import dataclasses
import functools
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from evalkit.downloads.open_sets import find_gtcrn
from evalkit.enhancers.rivals.fixed_rate import FixedRateStage
from evalkit.errors import EvalkitError
from evalkit.locations import existing
from evalkit.samples import Samples
from evalkit.storage.cache import default_cache

if TYPE_CHECKING:
    from evalkit.features.networks import Network

_FRAME, _HOP = 512, 256
_WINDOW = np.sqrt(np.hanning(_FRAME + 1)[:-1]).astype(np.float32)


@dataclass(frozen=True)
class Gtcrn(FixedRateStage):
    model: Path | None = None
    """Another checkpoint, exported for streaming as the authors' is."""

    RATE = 16000
    LIBRARY = "onnxruntime"

    def with_weights(self, data: Path | None, cache: Path) -> Self:
        _network(model := existing(self.model, "model") if self.model else find_gtcrn(data, cache))
        return dataclasses.replace(self, model=model)

    def denoise(self, samples: Samples) -> Samples:
        network = _network(self.model or find_gtcrn(None, default_cache()))
        _, *state = network.zeros()
        # Frames are centred as in PyTorch. One more than it takes gives the last samples back too.
        padded = np.pad(samples, (_HOP, _HOP + -len(samples) % _HOP), "reflect")
        output = np.zeros_like(padded)
        for number, frame in enumerate(sliding_window_view(padded, _FRAME)[::_HOP]):
            spectrum, *state = network(
                np.fft.rfft(frame * _WINDOW).view(np.float32).reshape(1, -1, 1, 2), *state
            )
            output[number * _HOP :][:_FRAME] += np.fft.irfft(spectrum.ravel().view(np.complex64)) * _WINDOW
        return output[_HOP : _HOP + len(samples)]


def _network(path: Path) -> Network:
    try:
        return _loaded(path.expanduser().read_bytes())
    except Exception as error:  # ONNX Runtime's errors have no common class.
        raise EvalkitError(f"{path} is not GTCRN's streaming model: {error}") from None


@functools.lru_cache(4)
def _loaded(model: bytes) -> Network:
    from evalkit.features.networks import Network

    network = Network(model)
    if len(inputs := network.zeros()) < 2 or inputs[0].shape != (1, _HOP + 1, 1, 2):
        raise ValueError("it does not take one frame and a state.")
    return network
