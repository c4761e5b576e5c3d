"""MCRA-2 (Rangachari and Loizou 2006), with the constants of Loizou's own program."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from evalkit.enhancers.spectral.ranges import Factor, Smoothing
from evalkit.enhancers.spectral.stft import Framing
from evalkit.enhancers.spectral.trackers.base import CausalTracker, Update
from evalkit.kernels.compiling import kernel
from evalkit.kernels.fft import Floats


@dataclass(frozen=True)
class Mcra2(CausalTracker):
    smoothing: Smoothing = 0.95
    """Of the noise, in the absence of speech."""
    power_smoothing: Smoothing = 0.7
    presence_smoothing: Smoothing = 0.2
    minimum_smoothing: Smoothing = 0.998
    look_ahead: Smoothing = 0.8
    low_threshold: Factor = 2.0
    """Speech is present where the smoothed power is this many times its minimum, below `split_hz`."""
    high_threshold: Factor = 5.0
    split_hz: Annotated[float, Field(ge=0)] = 3000.0

    def start(self, opening: Floats, framing: Framing) -> Update:
        low = np.arange(framing.width) < self.split_hz * framing.size // framing.rate
        thresholds = np.where(low, float(self.low_threshold), float(self.high_threshold))
        state = np.zeros((4, framing.width))
        state[:3] = opening[0]
        factors = self.power_smoothing, self.minimum_smoothing, self.look_ahead, self.presence_smoothing
        constants = tuple(framing.per_hop(factor) for factor in (*factors, self.smoothing))

        def update(power: Floats, noise: Floats) -> None:
            # A frame that has set the state does not update it too.
            first = int(power is opening)
            noise[:first] = power[:first]
            _update(power[first:], noise[first:], state, thresholds, constants)

        return update


@kernel
def _update(
    power: Floats, noise: Floats, state: np.ndarray, thresholds: np.ndarray, constants: tuple[float, ...]
) -> None:
    eta, gamma, beta, presence_smoothing, smoothing = constants
    smoothed, lowest, estimate, presence = state[0], state[1], state[2], state[3]
    rise = (1 - gamma) / (1 - beta)
    for t in range(len(power)):
        for k in range(len(thresholds)):
            s = eta * smoothed[k] + (1 - eta) * power[t, k]
            m = gamma * lowest[k] + rise * (s - beta * smoothed[k]) if lowest[k] < s else s
            speech = s > thresholds[k] * m > 0
            # The tiny term keeps a long pause from decaying into slow subnormal numbers.
            p = presence_smoothing * presence[k] + (1 - presence_smoothing) * speech + 1e-100
            a = smoothing + (1 - smoothing) * p
            smoothed[k], lowest[k], presence[k] = s, m, p
            estimate[k] = a * estimate[k] + (1 - a) * s
            noise[t, k] = estimate[k]
