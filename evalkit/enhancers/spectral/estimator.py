"""The recursion over frames that joins any SNR rule, prior and gain.

Each part is a named tuple with one method, which is compiled into the recursion. `at` is a frame of the
block and the first of sixteen bins.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple, Protocol, Self

import numpy as np

from evalkit.enhancers.spectral.curves import Curve, curve_at, write_frame_snrs
from evalkit.enhancers.spectral.ranges import power_ratio
from evalkit.enhancers.spectral.stft import IMAG, POWER, POWER_FLOOR, REAL
from evalkit.kernels.compiling import inlined, kernel, method
from evalkit.kernels.fft import Complex, Floats
from evalkit.kernels.lanes import LANES, WIDE, Lanes, fma, load, load_wide, maximum, store

Bin = tuple[int, int]

_LEAST_GAMMA = 1e-30


class Controls(NamedTuple):
    """How the frame SNR scales the noise and floors the two SNRs."""

    rho: Curve
    xi_floor: Curve
    gamma_floor: Curve

    @classmethod
    def fixed(cls, xi_floor_db: float) -> Self:
        return cls(
            Curve.constant(1.0), Curve.constant(power_ratio(xi_floor_db)), Curve.constant(_LEAST_GAMMA)
        )

    @classmethod
    def adaptive(cls, rho: Curve, varsigma: Curve) -> Self:
        """You and Ma's (16) and (17)."""
        return cls(rho, varsigma, varsigma._replace(low=varsigma.low + 1, high=varsigma.high + 1))


class SnrRule(Protocol):
    def a_priori_snr(
        self, at: Bin, memory: Lanes, scale: Lanes, previous_scale: Lanes, gamma: Lanes
    ) -> Lanes:
        """ξ before its floor. `memory` is the previous frame's speech power; a scale is 1 / ρη."""


class Prior(Protocol):
    def revise(self, xi: Floats, scale: Floats) -> None:
        """Change one frame's ξ in place."""


class Gain(Protocol):
    def estimate(self, at: Bin, noisy: Complex, xi: Lanes, gamma: Lanes) -> Complex:
        """The speech spectrum. A gain with a quicker way to its power also has the method `power`."""


class NoPrior(NamedTuple):
    def revise(self, xi: Floats, scale: Floats) -> None:
        pass


class Estimator:
    def __init__(self, controls: Controls, omega: Curve, iterations: int) -> None:
        self._curves = np.array([*controls, omega], np.float32)
        self._adapts = any(curve.low != curve.high for curve in (*controls, omega))
        self._iterations = int(iterations)

    def __call__(
        self, spectra: Floats, noise: Floats, rule: SnrRule, prior: Prior, gain: Gain, state: Floats
    ) -> None:
        """Turn the next block into speech spectra, in place. `state` starts as `new_state`."""
        recursion = _compiled(type(rule), type(prior), type(gain))
        recursion(spectra, noise, self._curves, self._adapts, self._iterations, rule, prior, gain, state)


def new_state(width: int) -> Floats:
    """What the recursion keeps during one utterance."""
    return np.zeros((8, width), np.float32)


@inlined
def scaled(value: Complex, factor: Lanes) -> Complex:
    return value[0] * factor, value[1] * factor


@inlined
def squared(value: Complex) -> Lanes:
    return fma(value[0], value[0], value[1] * value[1])


_a_priori_snr, _revise, _estimate = method("a_priori_snr"), method("revise"), method("estimate")


def _power_of_estimate(gain: Gain, at: Bin, noisy: Complex, xi: Lanes, gamma: Lanes) -> Lanes:
    return squared(_estimate(gain, at, noisy, xi, gamma))


_power = method("power", _power_of_estimate)


@functools.cache
def _compiled(*parts: type) -> Callable[..., None]:
    return kernel(_recursion, *parts)


def _recursion(
    spectra: Floats,
    noise_powers: Floats,
    curves: Floats,
    adapts: bool,
    iterations: int,
    rule: SnrRule,
    prior: Prior,
    gain: Gain,
    state: Floats,
) -> None:
    real, imag, power = spectra[REAL], spectra[IMAG], spectra[POWER]
    memory, scales, gammas, xis, factors = state[0], state[1], state[2], state[3], state[4:]
    for t in range(len(noise_powers)):
        lane = t % LANES
        if lane == 0:
            # The curves are evaluated for eight frames at once.
            if adapts:
                write_frame_snrs(power[t:], noise_powers[t : t + LANES], factors[0])
            snr_db = load(factors, (0, 0))
            for row in range(len(curves)):
                store(factors, (row, 0), curve_at(curves[row], snr_db))
        rho, xi_floor = factors[0, lane], factors[1, lane]
        gamma_floor, omega = factors[2, lane], factors[3, lane]
        # You and Ma's (22) scales the memory by the present frame's ω; their (18) does not.
        recall = omega * omega if iterations else 1.0
        for k in range(0, len(scales), WIDE):
            scale = 1.0 / maximum(load_wide(noise_powers, (t, k)) * rho, POWER_FLOOR)
            gamma = maximum(load_wide(power, (t, k)) * scale, gamma_floor)
            xi = _a_priori_snr(
                rule, (t, k), load_wide(memory, k) * recall, scale, load_wide(scales, k), gamma
            )
            store(scales, k, scale)
            store(gammas, k, gamma)
            store(xis, k, maximum(xi, xi_floor))
        _revise(prior, xis, scales)
        for _ in range(iterations):
            for k in range(0, len(scales), WIDE):
                noisy = load_wide(real, (t, k)), load_wide(imag, (t, k))
                speech_power = _power(gain, (t, k), noisy, load_wide(xis, k), load_wide(gammas, k))
                store(xis, k, maximum(speech_power * load_wide(scales, k), xi_floor))
        for k in range(0, len(scales), WIDE):
            noisy = load_wide(real, (t, k)), load_wide(imag, (t, k))
            speech = _estimate(gain, (t, k), noisy, load_wide(xis, k), load_wide(gammas, k))
            store(memory, k, squared(speech))
            store(real, (t, k), speech[0] * omega)
            store(imag, (t, k), speech[1] * omega)
