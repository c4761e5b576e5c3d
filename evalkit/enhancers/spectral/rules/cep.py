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
from evalkit.kernels.compiling import inlined, kernel
from evalkit.kernels.fft import Floats
from evalkit.kernels.lanes import Lanes, load, minimum

Pitch = Annotated[float, Field(ge=30, le=1000)]

_LARGEST_XI = 1e30
_LARGEST_LOG_POWER = 60.0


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
    resting: np.ndarray
    peak_filter: np.ndarray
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
        self._average: np.ndarray | None = None

    def __call__(self, power: Floats, noise: Floats) -> Smoothed:
        from scipy.fft import dct

        bins = self._framing.bins
        speech = np.maximum(power - noise, noise * power_ratio(self._settings.speech_floor_db))
        # The DFT of a mirrored real sequence is a DCT of type 1.
        cepstra = dct(np.log(speech)[:, :bins], type=1, norm="forward")
        if self._average is None:
            self._average = cepstra[0].astype(np.float64)
        pitch, factors = np.empty(len(power), np.intp), np.empty((len(power), bins))
        _smooth(cepstra, self._design, self._factors, self._average, pitch, factors)
        if self._settings.bias == "adaptive":
            log_bias = _adaptive_log_bias(factors, self._framing)
        else:
            log_bias = np.full(len(power), np.euler_gamma / 2)
        cepstra[:, 0] += log_bias
        speech[:, :bins] = np.exp(np.minimum(dct(cepstra, type=1), _LARGEST_LOG_POWER))
        return Smoothed(speech, pitch, np.exp(log_bias))


class KnownSpeech(NamedTuple):
    speech: Floats

    def a_priori_snr(
        self, at: Bin, memory: Lanes, scale: Lanes, previous_scale: Lanes, gamma: Lanes
    ) -> Lanes:
        return minimum(load(self.speech, at) * scale, _LARGEST_XI)


@functools.lru_cache(maxsize=32)
def _design(settings: Cep, framing: Framing) -> _Design:
    rate = framing.rate
    resting = np.full(framing.bins, float(settings.detail_smoothing))
    resting[: int(rate / 800 + 0.5)] = settings.envelope_smoothing[1]
    resting[: int(rate / 8000 + 0.5) + 1] = settings.envelope_smoothing[0]
    hamming = np.hamming(rate // 2000)
    reach = rate // 8000
    first = int(rate / settings.pitch_hz[1])
    last = min(int(rate / settings.pitch_hz[0]), framing.size // 2 - reach)
    if first > last:
        raise EvalkitError(f"the frames are too short to show a pitch of {settings.pitch_hz[1]:g} Hz to CEP.")
    return _Design(
        resting=np.array([framing.per_hop(factor) for factor in resting]),
        peak_filter=np.convolve(hamming, hamming) / hamming.sum() ** 2,
        first_pitch=first,
        last_pitch=last,
        pitch_reach=reach,
        voicing_threshold=settings.voicing_threshold * 16000 / rate,
        pitch_smoothing=framing.per_hop(settings.pitch_smoothing),
        relaxation=framing.per_hop(settings.relaxation),
    )


@inlined
def _pitch(cepstrum: Floats, design: _Design) -> int:
    if cepstrum[1] <= 0:
        return 0
    nyquist, middle = len(cepstrum) - 1, len(design.peak_filter) // 2
    pitch, peak = 0, design.voicing_threshold
    for q in range(design.first_pitch, design.last_pitch + 1):
        value = 0.0
        for i in range(len(design.peak_filter)):
            value += design.peak_filter[i] * cepstrum[nyquist - abs(nyquist - abs(q + i - middle))]
        if value > peak:
            pitch, peak = q, value
    return pitch


@kernel
def _smooth(
    cepstra: Floats,
    design: _Design,
    factors: np.ndarray,
    average: np.ndarray,
    pitch: np.ndarray,
    used: np.ndarray,
) -> None:
    for t in range(len(cepstra)):
        pitch[t] = _pitch(cepstra[t], design)
        for q in range(len(factors)):
            factors[q] = design.relaxation * factors[q] + (1 - design.relaxation) * design.resting[q]
        if pitch[t]:
            factors[pitch[t] - design.pitch_reach : pitch[t] + design.pitch_reach + 1] = (
                design.pitch_smoothing
            )
        for q in range(len(factors)):
            average[q] = factors[q] * average[q] + (1 - factors[q]) * cepstra[t, q]
            cepstra[t, q], used[t, q] = average[q], factors[q]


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
