"""What enhancers with one sample rate share."""

from typing import ClassVar

import numpy as np

from evalkit.audio.resample import resample, resample_to_length
from evalkit.enhancers.protocol import WaveformStage
from evalkit.extras import require_extra
from evalkit.samples import Samples


class FixedRateStage(WaveformStage):
    RATE: ClassVar[int]
    LIBRARY: ClassVar[str]

    def __post_init__(self) -> None:
        require_extra("rivals", "It", self.LIBRARY)

    def rate_for(self, rate: int) -> int:
        return self.RATE

    def __call__(self, samples: Samples, rate: int, noise: Samples | None = None) -> Samples:
        if not len(given := resample(samples.astype(np.float32), rate, self.RATE)):
            return samples.copy()
        return resample_to_length(self.denoise(given), self.RATE, rate, len(samples)).astype(samples.dtype)

    def denoise(self, samples: Samples) -> Samples:
        """At its own rate, from a fresh state and without delay."""
        raise NotImplementedError
