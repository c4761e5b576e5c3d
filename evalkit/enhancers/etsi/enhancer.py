"""ETSI ES 202 050's two-stage mel-warped Wiener filter."""

from dataclasses import dataclass

import numpy as np

from evalkit.enhancers.protocol import WaveformStage
from evalkit.features.afe.layout import layout_at
from evalkit.features.afe.noise_reduction import NoiseReduction
from evalkit.samples import INT16_SCALE, Samples, check_samples


@dataclass(frozen=True)
class EtsiEnhancer(NoiseReduction, WaveformStage):
    """The standard's noise reduction at 8 kHz; at higher rates, the same algorithm over the whole band."""

    def check_rate(self, rate: int) -> None:
        layout_at(rate)

    def __call__(self, samples: Samples, rate: int, noise: Samples | None = None) -> Samples:
        noisy = check_samples(samples)
        denoised = self.denoise(noisy, rate)
        enhanced = np.zeros_like(noisy)
        np.multiply(denoised.waveform, 1 / INT16_SCALE, out=enhanced[denoised.skipped :])
        return enhanced
