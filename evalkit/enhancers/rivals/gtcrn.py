"""GTCRN (Rong and others, 2024), with its authors' weights, from the third DNS Challenge's data."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from evalkit.downloads.open_sets import find_gtcrn
from evalkit.enhancers.rivals.fixed_rate import FixedRateStage
from evalkit.enhancers.rivals.gtcrn_network import BLOCK_FRAMES, masks
from evalkit.enhancers.rivals.gtcrn_weights import not_gtcrn, read_layers
from evalkit.kernels.fft import Floats
from evalkit.locations import existing
from evalkit.samples import Samples
from evalkit.storage.cache import default_cache

_FRAME, _HOP = 512, 256
_WINDOW = np.sqrt(np.hanning(_FRAME + 1)[:-1]).astype(np.float32)


@dataclass(frozen=True)
class Gtcrn(FixedRateStage):
    model: Path | None = None
    """Another checkpoint, exported for streaming and simplified as the authors' is."""

    RATE = 16000
    LIBRARY = "onnx"

    def with_weights(self, data: Path | None, cache: Path) -> Self:
        model = existing(self.model, "model") if self.model else find_gtcrn(data, cache)
        try:
            masks(read_layers(model), np.zeros((1, _HOP + 1), np.complex64), {})
        except (ValueError, IndexError) as error:
            raise not_gtcrn(model, error) from None
        return dataclasses.replace(self, model=model)

    def denoise(self, samples: Samples) -> Samples:
        # Frames are centred as in PyTorch. One more than it takes gives the last samples back too.
        padded = np.pad(samples, (_HOP, _HOP + -len(samples) % _HOP), "reflect")
        frames, output = sliding_window_view(padded, _FRAME)[::_HOP], np.zeros_like(padded).reshape(-1, _HOP)
        states: dict[int, Floats] = {}
        layers = read_layers(self.model or find_gtcrn(None, default_cache()))
        for first in range(0, len(frames), BLOCK_FRAMES):
            spectra = np.fft.rfft(frames[first : first + BLOCK_FRAMES] * _WINDOW)
            block = np.fft.irfft(spectra * masks(layers, spectra, states)) * _WINDOW
            output[first:][: len(block)] += block[:, :_HOP]
            output[first + 1 :][: len(block)] += block[:, _HOP:]
        return output.ravel()[_HOP : _HOP + len(samples)]
