"""Keep training and testing on different stretches of a noise."""

import numpy as np

from evalkit.samples import Samples

_TEST_SHARE = 2 / 3
_BLOCKS = 300
_AUDIBLE = 1e-3
"""Of the mean power."""


def split_noise(noise: Samples) -> tuple[Samples, Samples]:
    """The stretch for testing and the stretch for training.

    Tests keep to theirs even when nothing is trained, so that adding a trained system to a grid changes no
    mixture. The shares are of the audible part, so a partly silent noise has sound in both.
    """
    starts = np.unique(np.linspace(0, len(noise), _BLOCKS, endpoint=False).astype(int))
    energy = np.add.reduceat(np.square(noise, dtype=np.float64), starts)
    sums = np.add.reduceat(noise, starts, dtype=np.float64)
    energy -= sums**2 / np.diff(starts, append=len(noise))  # An offset would pass for sound.
    audible = np.flatnonzero(energy > _AUDIBLE * energy.mean())
    if len(audible) < 2:
        return noise, noise[:0]
    boundary = starts[audible[int(len(audible) * _TEST_SHARE)]]
    return noise[:boundary], noise[boundary:]
