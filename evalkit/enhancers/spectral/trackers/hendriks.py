"""MMSE noise tracking (Hendriks, Heusdens and Jensen 2010), with LSA for its inner speech estimate."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from evalkit.enhancers.spectral.gains.lsa import squared_gain
from evalkit.enhancers.spectral.ranges import Smoothing
from evalkit.enhancers.spectral.stft import Framing
from evalkit.enhancers.spectral.trackers.base import CausalTracker, Update, opening_mean
from evalkit.kernels.compiling import inlined, kernel
from evalkit.kernels.fft import Floats
from evalkit.kernels.lanes import LANES, Lanes, load, maximum, minimum, polynomial, store

_LEAST_XI = 1e-10
# x / (1 − exp(−x)) − x/2 in powers of x², for x up to 1.
_BIAS_SERIES = (1.0, 1 / 12, -1 / 720, 1 / 30240, -1 / 1209600)


@dataclass(frozen=True)
class Hendriks(CausalTracker):
    smoothing: Smoothing = 0.8
    alpha: Smoothing = 0.98
    """The weight of its own decision-directed rule."""
    window_seconds: Annotated[float, Field(gt=0, le=5)] = 0.8
    """The estimate never falls below the periodogram's minimum over this time."""

    def start(self, opening: Floats, framing: Framing) -> Update:
        estimate, speech = opening_mean(opening), np.zeros(framing.width, np.float32)
        recent = np.zeros((framing.frames_in(self.window_seconds), framing.width), np.float32)
        heard = np.zeros(1, np.intp)
        smoothing, alpha = framing.per_hop(self.smoothing), framing.per_hop(self.alpha)
        return lambda power, noise: _update(power, noise, estimate, speech, recent, heard, smoothing, alpha)


@inlined
def updated_noise(power: Lanes, noise: Lanes, xi: Lanes, smoothing: float) -> Lanes:
    x = 1.0 / (1.0 + xi)
    bias = polynomial(x * x, _BIAS_SERIES) + x * 0.5
    return noise * smoothing + bias * minimum(power, noise) * (1 - smoothing)


@inlined
def _a_priori_snr(power: Lanes, noise: Lanes, speech: Lanes, alpha: float) -> Lanes:
    return maximum((speech * alpha + (power - noise) * (1 - alpha)) / noise, _LEAST_XI)


@kernel
def _update(
    power: Floats,
    noise: Floats,
    estimate: Floats,
    speech: Floats,
    recent: Floats,
    heard: np.ndarray,
    smoothing: float,
    alpha: float,
) -> None:
    for t in range(len(power)):
        weight = alpha if heard[0] else 0.0
        slot = heard[0] % len(recent)
        heard[0] += 1
        for k in range(0, len(estimate), LANES):
            y, n, s = load(power, (t, k)), load(estimate, k), load(speech, k)
            store(recent, (slot, k), y)
            lowest = y
            for past in range(len(recent)):
                lowest = minimum(lowest, load(recent, (past, k)))
            n = maximum(updated_noise(y, n, _a_priori_snr(y, n, s, weight), smoothing), lowest)
            store(speech, k, squared_gain(_a_priori_snr(y, n, s, weight), y / n) * y)
            store(estimate, k, n)
            store(noise, (t, k), n)
