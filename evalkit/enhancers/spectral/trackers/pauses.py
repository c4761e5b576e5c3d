"""Recursive averaging in speech pauses (Breithaupt and Martin), with a simple pause detector."""

from dataclasses import dataclass

import numpy as np

from evalkit.enhancers.spectral.ranges import Decibels, Seconds, Smoothing, power_ratio
from evalkit.enhancers.spectral.stft import Framing
from evalkit.enhancers.spectral.trackers.base import CausalTracker, Update, opening_mean
from evalkit.kernels.compiling import kernel
from evalkit.kernels.fft import Floats
from evalkit.kernels.lanes import LANES, fma, lanes, load, store, total


@dataclass(frozen=True)
class Pauses(CausalTracker):
    smoothing: Smoothing = 0.9
    threshold_db: Decibels = 3.0
    """A frame is a pause if its a posteriori SNR, averaged over the bins, is below this."""
    patience_seconds: Seconds = 2.0
    """After so long without a pause, the noise is taken to have risen."""

    def start(self, opening: Floats, framing: Framing) -> Update:
        # The estimate, the average of all frames, and that average at its quietest in the present wait.
        state = opening_mean(opening)[np.newaxis].repeat(3, axis=0)
        wait = np.array([0.0, np.inf])
        smoothing, threshold = framing.per_hop(self.smoothing), power_ratio(self.threshold_db)
        patience = framing.frames_in(self.patience_seconds)
        return lambda power, noise: _update(
            power, noise, state, wait, framing.bins, smoothing, threshold, patience
        )


@kernel
def _update(
    power: Floats,
    noise: Floats,
    state: Floats,
    wait: np.ndarray,
    bins: int,
    smoothing: float,
    threshold: float,
    patience: int,
) -> None:
    estimate, average, quietest = state[0], state[1], state[2]
    waited, least_energy = wait[0], wait[1]
    for t in range(len(power)):
        gammas = energies = lanes(0)
        for k in range(0, len(estimate), LANES):
            heard = load(power, (t, k))
            store(average, k, fma(load(average, k), smoothing, heard * (1 - smoothing)))
            if k + LANES <= bins:
                gammas, energies = gammas + heard / load(estimate, k), energies + load(average, k)
        nyquist = bins - 1
        gamma = total(gammas) + power[t, nyquist] / estimate[nyquist]
        energy = total(energies) + average[nyquist]
        pause = gamma < threshold * bins
        waited += 1
        # Early in the wait, the average still remembers the old noise.
        if 2 * waited <= patience:
            energy = np.inf
        for k in range(0, len(estimate), LANES):
            if energy < least_energy:
                store(quietest, k, load(average, k))
            if pause:
                store(estimate, k, fma(load(estimate, k), smoothing, load(power, (t, k)) * (1 - smoothing)))
            elif waited >= patience:
                store(estimate, k, load(quietest, k))
            store(noise, (t, k), load(estimate, k))
        least_energy = min(least_energy, energy)
        if pause or waited >= patience:
            waited, least_energy = 0.0, np.inf
    wait[0], wait[1] = waited, least_energy
