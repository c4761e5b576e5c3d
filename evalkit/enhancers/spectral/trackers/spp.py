"""Noise tracking by speech presence probability (Gerkmann and Hendriks 2012)."""

from dataclasses import dataclass

import numpy as np

from evalkit.enhancers.spectral.ranges import Decibels, Fraction, Smoothing, power_ratio
from evalkit.enhancers.spectral.stft import Framing
from evalkit.enhancers.spectral.trackers.base import CausalTracker, Update, opening_mean
from evalkit.kernels.compiling import kernel
from evalkit.kernels.fft import Floats
from evalkit.kernels.lanes import WIDE, exp_minus, fma, load_wide, minimum, store, where


@dataclass(frozen=True)
class Spp(CausalTracker):
    speech_snr_db: Decibels = 15.0
    """The a priori SNR that speech is assumed to have."""
    smoothing: Smoothing = 0.8
    presence_smoothing: Smoothing = 0.9
    presence_limit: Fraction = 0.99
    """Caps the probability where its average exceeds this, so that the estimate cannot stagnate."""

    def start(self, opening: Floats, framing: Framing) -> Update:
        estimate, presence = opening_mean(opening), np.empty(framing.width, np.float32)
        presence.fill(0.5)
        constants = (
            power_ratio(self.speech_snr_db),
            framing.per_hop(self.smoothing),
            framing.per_hop(self.presence_smoothing),
            float(self.presence_limit),
        )
        return lambda power, noise: _update(power, noise, estimate, presence, constants)


@kernel
def _update(
    power: Floats,
    noise: Floats,
    estimate: Floats,
    presence: Floats,
    constants: tuple[float, float, float, float],
) -> None:
    xi, smoothing, presence_smoothing, limit = constants
    for t in range(len(power)):
        # Two short loops overlap better in the CPU than one long one.
        for k in range(0, len(estimate), WIDE):
            store(
                noise, (t, k), exp_minus(load_wide(power, (t, k)) / load_wide(estimate, k) * (xi / (1 + xi)))
            )
        for k in range(0, len(estimate), WIDE):
            p = 1.0 / fma(load_wide(noise, (t, k)), 1 + xi, 1.0)
            average = fma(load_wide(presence, k), presence_smoothing, p * (1 - presence_smoothing))
            step = (1.0 - where(average > limit, minimum(p, limit), p)) * (1 - smoothing)
            n = fma(load_wide(power, (t, k)), step, load_wide(estimate, k) * (1.0 - step))
            store(presence, k, average)
            store(estimate, k, n)
            store(noise, (t, k), n)
