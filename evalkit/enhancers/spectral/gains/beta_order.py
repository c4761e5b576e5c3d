"""The β-order MMSE gain with β from the frame SNR and masking: You and Ma's (7) and (8)."""

import functools
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from evalkit.enhancers.spectral.curves import frame_snrs
from evalkit.enhancers.spectral.estimator import Bin, scaled
from evalkit.enhancers.spectral.gains.masking import Spreading, critical_bands, masking_threshold
from evalkit.enhancers.spectral.ranges import Decibels, power_ratio
from evalkit.enhancers.spectral.stft import Framing
from evalkit.errors import EvalkitError
from evalkit.kernels.compiling import kernel
from evalkit.kernels.fft import Complex, Floats
from evalkit.kernels.lanes import WIDE, Lanes, filled, fma, load_wide, sqrt, store

_LARGEST_ORDER = 8.0
_PIVOT = 3.0
_V_TERMS, _ORDER_TERMS = 16, 10

Order = Annotated[float, Field(ge=1e-6, le=_LARGEST_ORDER)]


class BetaOrder(NamedTuple):
    beta: Floats
    coefficients: Floats
    terms: Floats
    """The polynomial in v for each bin, kept for P3's further passes over a frame."""
    frames: np.ndarray
    """The frame that each bin's `terms` are for."""

    def estimate(self, at: Bin, noisy: Complex, xi: Lanes, gamma: Lanes) -> Complex:
        t, k = at
        if self.frames[k] != t:
            self.frames[k], order = t, fma(load_wide(self.beta, at), 2 / _LARGEST_ORDER, -1.0)
            for power in range(_V_TERMS):
                value = filled(xi, self.coefficients[power, _ORDER_TERMS - 1])
                for term in range(_ORDER_TERMS - 2, -1, -1):
                    value = fma(value, order, self.coefficients[power, term])
                store(self.terms, _V_TERMS * k + WIDE * power, value)
        wiener = xi / (1.0 + xi)
        v = wiener * gamma
        u = (v - _PIVOT) / (v + _PIVOT)
        # Two independent chains of multiplications run side by side.
        even = odd = filled(xi, 0)
        for power in range(_V_TERMS - 2, -1, -2):
            even = fma(even, u * u, load_wide(self.terms, _V_TERMS * k + WIDE * power))
            odd = fma(odd, u * u, load_wide(self.terms, _V_TERMS * k + WIDE * (power + 1)))
        ratio = fma(odd, u, even)
        return scaled(noisy, sqrt(wiener * (wiener + 1.0 / gamma) * ratio))


def beta_order(beta: Floats) -> BetaOrder:
    """The gain for an order β in each frame and bin."""
    width = beta.shape[1]
    return BetaOrder(beta, _coefficients(), np.empty(_V_TERMS * width, np.float32), np.full(width, -1))


@dataclass(frozen=True)
class MaskingBeta:
    """The clipping of β and the normalisation of the threshold approximate the originals."""

    beta_range: tuple[Order, Order] = (0.001, 4.0)
    weights: tuple[float, float, float, float] = (0.942, 0.121, 0.981, 0.187)
    """Of 1, Ξ, Θ and max(Ξ − `knee_db`, 0)·Θ in (8)."""
    knee_db: Decibels = -6.7
    normalize: Literal["power", "db"] = "power"
    """The scale on which each frame's threshold is mapped to Θ from 0 to 1."""
    spreading: Spreading = "upward"
    speech_floor_db: Decibels = -27.0
    """The masker is the noisy power less the noise, but at least the noise times this."""

    def __post_init__(self) -> None:
        if self.beta_range[0] > self.beta_range[1]:
            raise EvalkitError(
                f"mbeta.beta_range must be the least and the greatest β, not {self.beta_range}."
            )

    def gain(self, power: Floats, noise: Floats, framing: Framing) -> BetaOrder:
        bands = critical_bands(framing, self.spreading)
        speech = np.maximum(power - noise, noise * power_ratio(self.speech_floor_db))
        threshold = np.ascontiguousarray(masking_threshold(speech, bands))
        if self.normalize == "db":
            threshold = np.log(threshold)
        beta = np.empty(power.shape, np.float32)
        constants = np.array([*self.weights, self.knee_db, *self.beta_range], np.float64)
        _write_orders(threshold, frame_snrs(power, noise), constants, bands.of_bin, beta)
        return beta_order(beta)


@kernel
def _write_orders(
    threshold: np.ndarray, snr_db: Floats, constants: np.ndarray, band_of_bin: np.ndarray, beta: Floats
) -> None:
    """(8). `threshold` is overwritten."""
    constant, by_snr, by_theta, by_both, knee_db, least, greatest = constants
    for t in range(len(beta)):
        row = threshold[t]
        lowest = highest = row[0]
        for value in row:
            lowest, highest = min(lowest, value), max(highest, value)
        slope = by_theta + by_both * max(snr_db[t] - knee_db, 0)
        for i in range(len(row)):
            theta = (row[i] - lowest) / (highest - lowest) if highest > lowest else 0.0
            row[i] = min(max(constant + by_snr * snr_db[t] + slope * theta, least), greatest)
        for k in range(len(band_of_bin)):
            beta[t, k] = row[band_of_bin[k]]


@functools.cache
def _coefficients() -> Floats:
    """[Γ(1 + β/2) M(−β/2; 1; −v)]^(2/β) / (1 + v) as a polynomial in v and β, each mapped to ±1.

    This ratio is smooth and tends to 1 as v grows, so one polynomial holds for every v, to about 2e-6.
    """
    from numpy.polynomial import chebyshev
    from scipy.special import gammaln, hyp1f1

    def nodes_and_fit(terms: int) -> tuple[np.ndarray, np.ndarray]:
        nodes = chebyshev.chebpts1(terms)
        return nodes, np.linalg.inv(np.vander(nodes, increasing=True))

    (u, fit_u), (order, fit_order) = nodes_and_fit(_V_TERMS), nodes_and_fit(_ORDER_TERMS)
    v, half = (_PIVOT * (1 + u) / (1 - u))[:, None], (order + 1) * _LARGEST_ORDER / 4
    ratio = np.exp((gammaln(1 + half) + np.log(hyp1f1(-half, 1, -v))) / half) / (1 + v)
    return (fit_u @ ratio @ fit_order.T).astype(np.float32)
