"""The frame SNR Ξ in dB, and the factors that follow it: noise control ρ, SNR floor ς and oversuppression ω.

A curve takes a number or an array, as in `P1().rho(np.linspace(-20, 40))`. Constants are named as You and
Ma name them.
"""

import math
from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from evalkit.enhancers.spectral.ranges import Decibels, Factor, Fraction
from evalkit.errors import EvalkitError
from evalkit.kernels.compiling import inlined, kernel
from evalkit.kernels.fft import Floats
from evalkit.kernels.lanes import (
    LANES,
    WIDE,
    Lanes,
    absolute,
    exp_minus,
    filled,
    fma,
    lanes,
    load,
    load_wide,
    maximum,
    minimum,
    padded,
    sqrt,
    store,
    total,
    where,
)

Doubles = NDArray[np.float64]
Width = Annotated[float, Field(gt=0, le=100)]

_LEAST_RATIO = np.float32(2.22e-16)


class Curve(NamedTuple):
    """From `low` at a low frame SNR to `high` at a high one, along φ² of (14) or a straight segment."""

    low: float
    high: float
    centre_db: float = 0.0
    width_db: float = 1.0
    straight: bool = False

    @classmethod
    def constant(cls, value: float) -> Self:
        return cls(value, value)

    @classmethod
    def segment(cls, values: tuple[float, float], breaks_db: tuple[float, float]) -> Self:
        return cls(*values, sum(breaks_db) / 2, breaks_db[1] - breaks_db[0], straight=True)

    def __call__(self, snr_db: ArrayLike) -> Doubles:
        points = np.asarray(snr_db, np.float32)
        values = np.resize(points, padded(points.size))
        _map_curve(np.array(self, np.float32), values)
        return values[: points.size].astype(np.float64).reshape(points.shape)[()]


@dataclass(frozen=True)
class P1:
    tau1: Annotated[float, Field(ge=0, le=100)] = 2.6
    tau2: Factor = 0.001
    s1: Decibels = 13.5
    s2: Width = 5.0
    kappa: Factor = 0.01
    k1: Decibels = 13.5
    k2: Width = 5.0

    @property
    def rho(self) -> Curve:
        """(13)."""
        return Curve(self.tau1 + self.tau2, self.tau2, self.s1, self.s2)

    @property
    def varsigma(self) -> Curve:
        """(15)."""
        return Curve(self.kappa, 1 + self.kappa, self.k1, self.k2)


@dataclass(frozen=True)
class P2:
    varpi: Fraction = 0.1
    w1: Decibels = -3.0
    w2: Width = 2.0

    @property
    def omega(self) -> Curve:
        """(19)."""
        return Curve(self.varpi, 1.0, self.w1, self.w2)


@dataclass(frozen=True)
class Gmem:
    """Straight segments in the manner of Gemello, Mana and De Mori. The defaults approximate theirs."""

    rho_values: tuple[Factor, Factor] = (1.5, 0.001)
    rho_breaks_db: tuple[Decibels, Decibels] = (0.0, 20.0)
    floor_values: tuple[Factor, Factor] = (0.01, 1.0)
    floor_breaks_db: tuple[Decibels, Decibels] = (15.0, 20.0)

    def __post_init__(self) -> None:
        for name in ("rho_breaks_db", "floor_breaks_db"):
            low, high = getattr(self, name)
            if low >= high:
                raise EvalkitError(f"gmem.{name} must rise, but it goes from {low:g} to {high:g}.")

    @property
    def rho(self) -> Curve:
        return Curve.segment(self.rho_values, self.rho_breaks_db)

    @property
    def varsigma(self) -> Curve:
        return Curve.segment(self.floor_values, self.floor_breaks_db)


@inlined
def curve_at(curve: Floats, snr_db: Lanes) -> Lanes:
    """`curve` is a `Curve` as an array, which is quicker to hand to compiled code."""
    low, high, x = curve[0], curve[1], (snr_db - curve[2]) / curve[3]
    if low == high:
        return lanes(low)
    if curve[4]:
        risen = minimum(maximum(x + 0.5, 0.0), 1.0)
        return (1.0 - risen) * low + risen * high
    # φ and 1 − φ are formed apart, so that the curve is accurate at both ends.
    e = exp_minus(absolute(x))
    phi, rest = where(x > 0.0, e, 1.0) / (1.0 + e), where(x > 0.0, 1.0, e) / (1.0 + e)
    return phi * phi * low + rest * (1.0 + phi) * high


@inlined
def write_frame_snrs(power: Floats, noise: Floats, snr_db: Floats) -> None:
    """(12), for each row of `noise`."""
    for t in range(len(noise)):
        speech_sum = noise_sum = filled(load_wide(noise, (t, 0)), 0)
        for k in range(0, noise.shape[1], WIDE):
            amplitude = maximum(sqrt(load_wide(power, (t, k))) - sqrt(load_wide(noise, (t, k))), 0.0)
            speech_sum = fma(amplitude, amplitude, speech_sum)
            noise_sum += load_wide(noise, (t, k))
        snr_db[t] = total(speech_sum) / total(noise_sum)
    for t in range(len(noise)):
        snr_db[t] = 10 / math.log(10) * math.log(max(snr_db[t], _LEAST_RATIO))


def frame_snrs(power: Floats, noise: Floats) -> Floats:
    snr_db = np.empty(len(noise), np.float32)
    _write_frame_snrs(power, noise, snr_db)
    return snr_db


@kernel
def _write_frame_snrs(power: Floats, noise: Floats, snr_db: Floats) -> None:
    write_frame_snrs(power, noise, snr_db)


@kernel
def _map_curve(curve: Floats, values: Floats) -> None:
    for i in range(0, len(values), LANES):
        store(values, i, curve_at(curve, load(values, i)))
