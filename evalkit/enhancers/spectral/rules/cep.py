"""The a priori SNR by selective cepstro-temporal smoothing (Breithaupt, Gerkmann and Martin 2008)."""

import functools
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from evalkit.enhancers.spectral.curves import Doubles
from evalkit.enhancers.spectral.estimator import Bin
from evalkit.enhancers.spectral.ranges import Decibels, Smoothing, power_ratio
from evalkit.enhancers.spectral.stft import Framing
from evalkit.errors import EvalkitError
from evalkit.kernels import fft
from evalkit.kernels.compiling import inlined, kernel
from evalkit.kernels.fft import Floats
from evalkit.kernels.lanes import (
    LANES,
    Lanes,
    exp_minus,
    fma,
    lanes,
    load,
    load_wide,
    log,
    maximum,
    minimum,
    padded,
    store,
    where,
)

Pitch = Annotated[float, Field(ge=30, le=1000)]

_LARGEST_XI = 1e30
_LEAST_POWER, _LARGEST_LOG_POWER = 1e-36, 60.0


@dataclass(frozen=True)
class Cep:
    envelope_smoothing: tuple[Smoothing, Smoothing] = (0.5, 0.7)
    """For quefrencies up to 0.125 ms, and from there to 1.25 ms."""
    detail_smoothing: Smoothing = 0.97
    pitch_smoothing: Smoothing = 0.2
    relaxation: Smoothing = 0.96
    """How slowly a former pitch quefrency returns to its resting factor."""
    pitch_hz: tuple[Pitch, Pitch] = (70.0, 300.0)
    voicing_threshold: Annotated[float, Field(ge=0)] = 0.2
    """At 16 kHz; it is scaled by 16000 / rate."""
    speech_floor_db: Decibels = -30.0
    bias: Literal["fixed", "adaptive"] = "fixed"

    def __post_init__(self) -> None:
        if self.pitch_hz[0] >= self.pitch_hz[1]:
            raise EvalkitError(f"cep.pitch_hz must be the lowest and the highest pitch, not {self.pitch_hz}.")


class _Design(NamedTuple):
    resting: Floats
    peak_filter: Floats
    window: Floats
    """Halves, since the transform doubles."""
    first_pitch: int
    last_pitch: int
    pitch_reach: int
    voicing_threshold: float
    pitch_smoothing: float
    relaxation: float


class Smoothed(NamedTuple):
    speech: Floats
    """The speech power, corrected for bias."""
    pitch: np.ndarray
    """Each frame's pitch quefrency, or 0 if it is unvoiced."""
    bias: Doubles


class CepstralSmoother:
    """Smooths the blocks of one utterance, in order."""

    def __init__(self, settings: Cep, framing: Framing) -> None:
        self._settings, self._framing = settings, framing
        self._design = _design(settings, framing)
        self._factors = self._design.resting.copy()
        self._average = np.full(framing.width, np.nan, np.float32)
        self._scratch = np.zeros((4, LANES * (framing.size + LANES)), np.float32)

    def __call__(self, power: Floats, noise: Floats) -> Smoothed:
        settings, framing, frames = self._settings, self._framing, len(power)
        cepstra, factors = np.empty((2, padded(frames), framing.width), np.float32)
        pitch, transform = (
            np.empty(padded(frames), np.float32),
            (self._design.window, framing.plan, self._scratch),
        )
        _to_cepstra(power, noise, power_ratio(settings.speech_floor_db), *transform, cepstra)
        _smooth(cepstra, frames, self._design, self._scratch, self._factors, self._average, pitch, factors)
        if settings.bias == "adaptive":
            log_bias = _adaptive_log_bias(factors[:frames, : framing.bins].astype(float), framing)
        else:
            log_bias = np.full(frames, np.euler_gamma / 2)
        _to_powers(cepstra, log_bias, *transform)
        return Smoothed(cepstra[:frames], pitch[:frames].astype(np.intp), np.exp(log_bias))


class KnownSpeech(NamedTuple):
    speech: Floats

    def a_priori_snr(
        self, at: Bin, memory: Lanes, scale: Lanes, previous_scale: Lanes, gamma: Lanes
    ) -> Lanes:
        return minimum(load_wide(self.speech, at) * scale, _LARGEST_XI)


@functools.lru_cache(maxsize=32)
def _design(settings: Cep, framing: Framing) -> _Design:
    rate = framing.rate
    resting = np.full(framing.width, float(settings.detail_smoothing))
    resting[: int(rate / 800 + 0.5)] = settings.envelope_smoothing[1]
    resting[: int(rate / 8000 + 0.5) + 1] = settings.envelope_smoothing[0]
    hamming = np.hamming(rate // 2000)
    reach = rate // 8000
    first = int(rate / settings.pitch_hz[1])
    last = min(int(rate / settings.pitch_hz[0]), framing.size // 2 - reach)
    if first > last:
        raise EvalkitError(f"the frames are too short to show a pitch of {settings.pitch_hz[1]:g} Hz to CEP.")
    return _Design(
        resting=np.array([framing.per_hop(factor) for factor in resting], np.float32),
        peak_filter=(np.convolve(hamming, hamming) / hamming.sum() ** 2).astype(np.float32),
        window=np.full(framing.size, 0.5, np.float32),
        first_pitch=first,
        last_pitch=last,
        pitch_reach=reach,
        voicing_threshold=settings.voicing_threshold * 16000 / rate,
        pitch_smoothing=framing.per_hop(settings.pitch_smoothing),
        relaxation=framing.per_hop(settings.relaxation),
    )


@inlined
def _mirrored_dft(rows: Floats, window: Floats, plan: fft.Plan, scratch: Floats) -> None:
    """In place, for the first eight rows. The DFT of an even sequence is real and even."""
    columns, real, width, size = scratch[0], scratch[2], rows.shape[1], len(window)
    for k in range(0, width, LANES):
        fft.turn(rows[0], k, width, columns, LANES * k, LANES)
    for k in range(1, size // 2):
        store(columns, LANES * (size - k), load(columns, LANES * k))
    fft.forward(plan, columns, window, scratch[1], real, scratch[3])
    for k in range(0, width, LANES):
        fft.turn(real, LANES * k, LANES, rows[0], k, width)


@kernel
def _to_cepstra(
    power: Floats,
    noise: Floats,
    floor: float,
    window: Floats,
    plan: fft.Plan,
    scratch: Floats,
    cepstra: Floats,
) -> None:
    for t in range(len(cepstra)):
        frame = min(t, len(power) - 1)
        for k in range(0, power.shape[1], LANES):
            heard, unwanted = load(power, (frame, k)), load(noise, (frame, k))
            speech = maximum(maximum(heard - unwanted, unwanted * floor), _LEAST_POWER)
            store(cepstra, (t, k), log(speech) * (1 / len(window)))
        if t % LANES == LANES - 1:
            _mirrored_dft(cepstra[t + 1 - LANES :], window, plan, scratch)


@kernel
def _to_powers(cepstra: Floats, log_bias: Doubles, window: Floats, plan: fft.Plan, scratch: Floats) -> None:
    """In place."""
    for t in range(len(log_bias)):
        cepstra[t, 0] += log_bias[t]
    for t in range(len(cepstra)):
        if t % LANES == 0:
            _mirrored_dft(cepstra[t:], window, plan, scratch)
        for k in range(0, cepstra.shape[1], LANES):
            store(cepstra, (t, k), exp_minus(0.0 - minimum(load(cepstra, (t, k)), _LARGEST_LOG_POWER)))


@inlined
def _pitches(cepstra: Floats, design: _Design, columns: Floats) -> Lanes:
    """Of the first eight rows."""
    width, nyquist, middle = cepstra.shape[1], len(design.window) // 2, len(design.peak_filter) // 2
    for k in range(0, width, LANES):
        fft.turn(cepstra[0], k, width, columns, LANES * k, LANES)
    pitch, peak = lanes(0), lanes(design.voicing_threshold)
    for q in range(design.first_pitch, design.last_pitch + 1):
        value = lanes(0)
        for i in range(len(design.peak_filter)):
            near = nyquist - abs(nyquist - abs(q + i - middle))
            value = fma(load(columns, LANES * near), design.peak_filter[i], value)
        pitch, peak = where(value > peak, q, pitch), maximum(value, peak)
    return where(load(columns, LANES) > 0.0, pitch, 0.0)


@kernel
def _smooth(
    cepstra: Floats,
    frames: int,
    design: _Design,
    scratch: Floats,
    factors: Floats,
    average: Floats,
    pitch: Floats,
    used: Floats,
) -> None:
    """`average` starts as NaN."""
    for q in range(len(average)):
        if np.isnan(average[q]):
            average[q] = cepstra[0, q]
    for t in range(frames):
        if t % LANES == 0:
            store(pitch, t, _pitches(cepstra[t:], design, scratch[0]))
        for q in range(0, len(factors), LANES):
            rest = load(design.resting, q)
            store(factors, q, fma(load(factors, q) - rest, design.relaxation, rest))
        if pitch[t]:
            for q in range(int(pitch[t]) - design.pitch_reach, int(pitch[t]) + design.pitch_reach + 1):
                factors[q] = design.pitch_smoothing
        for q in range(0, len(factors), LANES):
            factor, new = load(factors, q), load(cepstra, (t, q))
            smoothed = fma(load(average, q) - new, factor, new)
            store(average, q, smoothed)
            store(cepstra, (t, q), smoothed)
            store(used, (t, q), factor)


def _adaptive_log_bias(factors: np.ndarray, framing: Framing) -> Doubles:
    """Gerkmann and Martin (2009): the smoothed spectrum is χ² with as much variance in its logarithm."""
    from scipy.special import digamma, zeta

    variance = ((1 - factors) / (1 + factors) * _cepstral_variances(framing)).sum(axis=1)
    # Newton's method on 1 / trigamma, which is nearly straight.
    shape = 0.5 + 1 / variance
    for _ in range(3):
        trigamma = zeta(2, shape)
        shape -= trigamma * (1 - trigamma / variance) / (2 * zeta(3, shape))
    return digamma(shape) + np.euler_gamma - np.log(shape)


@functools.lru_cache(maxsize=32)
def _cepstral_variances(framing: Framing) -> np.ndarray:
    """Each quefrency's share of the log periodogram's variance, given how the window correlates the bins."""
    from scipy.special import spence

    leakage = np.abs(np.fft.fft(framing.window.astype(np.float64) ** 2))
    covariances = spence(1 - np.minimum(leakage / leakage[0], 1) ** 2)
    variances = np.fft.rfft(covariances).real / framing.size
    variances[1:-1] *= 2
    return variances
