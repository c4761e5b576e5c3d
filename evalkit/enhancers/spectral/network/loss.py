"""The loss: how far the cepstra of the enhanced speech, and their changes, lie from the clean ones."""

import numpy as np

from evalkit.enhancers.spectral.network.inputs import BANDS, Bands
from evalkit.kernels.fft import Floats

_FLOOR = 1e-4
"""Of the speech's mean power. Detail below it is the room's, not the speaker's."""
_OFFSET_FORGIVEN = 0.9
"""Recognisers subtract the mean, so a constant error hardly counts."""
_CHANGE_WEIGHT = 2.0
_CEPSTRA = 13


def _weighting() -> Floats:
    """Bands × bands. Higher cepstra vary less, so a recogniser feels the same error in them more."""
    orders = np.arange(BANDS)
    cosines = np.cos(np.pi * np.outer(orders + 0.5, orders) / BANDS)
    cosines /= np.linalg.norm(cosines, axis=0)
    weights = np.where(orders < _CEPSTRA, 1.0 + orders, 1.0)
    return (cosines * (weights / weights.sum()) @ cosines.T).astype(np.float32)


_WEIGHTING = _weighting()


def cepstral_loss(log_xi: Floats, noisy: Floats, clean: Floats, bands: Bands) -> tuple[float, Floats]:
    """Summed over one piece of speech, with its gradient by `log_xi`. The gain is Wiener's."""
    gain = 0.5 + 0.5 * np.tanh(0.5 * log_xi @ bands.spread)
    enhanced = noisy * gain * gain
    floor = _FLOOR * float(clean.mean())
    estimate = enhanced @ bands.means + floor
    error = np.log(estimate / (clean @ bands.means + floor))
    # The loss is a quadratic form of the error, and `gradient` is half its gradient.
    gradient = error - _OFFSET_FORGIVEN * error.mean(axis=0)
    change = _CHANGE_WEIGHT * (error[2:] - error[:-2])
    gradient[2:] += change
    gradient[:-2] -= change
    gradient = gradient @ _WEIGHTING
    by_bin = (gradient / estimate) @ bands.means.T * enhanced * (1 - gain)
    return float((gradient * error).sum()), (4 * by_bin @ bands.spread.T).astype(np.float32, copy=False)
