"""What the noise trackers share."""

import abc
from collections.abc import Callable, Iterable, Iterator
from typing import Literal

import numpy as np

from evalkit.enhancers.spectral.stft import Framing
from evalkit.enhancers.spectral.trackers.opening import quietest_mean
from evalkit.kernels.compiling import kernel
from evalkit.kernels.fft import Floats
from evalkit.kernels.lanes import LANES, lanes, load, store

Update = Callable[[Floats, Floats], None]
"""Given the next block of periodograms, writes the noise power after each frame."""

Start = Literal["quietest", "first"]
"""The frames that a tracker takes its first estimate from."""

_OPENING_FRAMES = 5


class CausalTracker(abc.ABC):
    @abc.abstractmethod
    def start(self, opening: Floats, framing: Framing) -> Update:
        """Set up the state from the first frames of the first block, as the tracker's authors do."""

    def start_from(self, noise: Floats, framing: Framing) -> Update:
        """Set up the state from an estimate of the noise power."""
        return self.start(noise[np.newaxis], framing)

    def follow(self, periodograms: Iterable[Floats], framing: Framing, start: Start) -> Iterator[Floats]:
        update = None
        for power in periodograms:
            if update is None:
                update = (
                    self.start(power, framing)
                    if start == "first"
                    else self.start_from(quietest_mean(power, framing), framing)
                )
            noise = np.empty(power.shape, np.float32)
            update(power, noise)
            yield noise


def opening_mean(periodograms: Floats) -> Floats:
    if len(periodograms) == 1:
        return periodograms[0].copy()
    mean = np.empty(periodograms.shape[1], np.float32)
    _average(periodograms, min(len(periodograms), _OPENING_FRAMES), mean)
    return mean


@kernel
def _average(periodograms: Floats, frames: int, mean: Floats) -> None:
    for k in range(0, len(mean), LANES):
        sums = lanes(0)
        for t in range(frames):
            sums += load(periodograms, (t, k))
        store(mean, k, sums / frames)
