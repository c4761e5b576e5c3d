"""GTCRN (Rong and others, 2024), with its authors' weights, from the third DNS Challenge's data."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from evalkit.downloads.open_sets import find_gtcrn
from evalkit.enhancers.rivals.fixed_rate import FixedRateStage
from evalkit.enhancers.rivals.gtcrn_network import Spectra, masks
from evalkit.enhancers.rivals.gtcrn_weights import not_gtcrn, read_layers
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
        (own := dataclasses.replace(self, model=model)).masks(analyse(np.zeros(_FRAME, np.float32)))
        return own

    def denoise(self, samples: Samples) -> Samples:
        spectra = analyse(samples)
        return synthesise(np.multiply(spectra, self.masks(spectra), out=spectra), len(samples))

    def masks(self, spectra: Spectra) -> Spectra:
        layers = read_layers(model := self.model or find_gtcrn(None, default_cache()))
        try:
            return masks(layers, spectra)
        except (ValueError, IndexError) as error:
            raise not_gtcrn(model, error) from None


def analyse(samples: Samples) -> Spectra:
    """Frames are centred as in PyTorch. One more than it takes gives the last samples back too."""
    padded = np.pad(samples, (_HOP, _HOP + -len(samples) % _HOP), "reflect")
    return np.fft.rfft(sliding_window_view(padded, _FRAME)[::_HOP] * _WINDOW)


def synthesise(spectra: Spectra, length: int) -> Samples:
    frames = np.fft.irfft(spectra)
    frames *= _WINDOW
    return (frames[:-1, _HOP:] + frames[1:, :_HOP]).ravel()[:length]
