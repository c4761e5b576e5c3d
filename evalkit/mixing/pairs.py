"""Find clean speech within a noisy recording that was made elsewhere."""

from typing import NamedTuple

import numpy as np

from evalkit.samples import Samples, mean_square

_FADE_SECONDS = 0.01
_NEARBY_LAGS = 200
_CLEAR_PEAK = 11
"""Times the median size of the whitened correlation nearby. Unrelated recordings reach about 7."""
_CLEAR_CORRELATION = 0.3
_BLOCK_SECONDS = 0.05
_CLEAR_GAIN_ERRORS = 8
"""Standard errors. At a low SNR the noise alone moves a fitted gain."""
_LEAST_GAIN_CHANGE = 0.01
_STEPS_A_SAMPLE = 32


class Placement(NamedTuple):
    speech: Samples
    """As long as the noisy recording, and where and as loud as it is there."""
    delay: float
    """In samples: how much later the speech comes in the noisy recording."""
    gain: float
    found: bool
    """False if nothing shows that the noisy recording holds this speech."""


def place_speech(clean: Samples, noisy: Samples, rate: int) -> Placement:
    """Delay and scale `clean` to fit `noisy`, where the evidence is clear. A pair that fits is kept."""
    from scipy.fft import next_fast_len

    size = next_fast_len(len(clean) + len(noisy), real=True)
    cross = np.fft.rfft(_faded(noisy, rate), size) * np.fft.rfft(_faded(clean, rate), size).conj()
    lag, is_clear = _strongest_lag(cross, size)
    lag -= size * (lag >= len(noisy))
    delay = _refined(cross, size, lag) if is_clear and lag else 0.0
    speech = _delayed(clean, delay, len(noisy), size)
    gain, correlation = _fit(speech, noisy, rate)
    found = is_clear or correlation > _CLEAR_CORRELATION
    gain = gain if found else 1.0
    return Placement((gain * speech).astype(clean.dtype), delay, gain, found)


def _faded(samples: Samples, rate: int) -> Samples:
    """The abrupt ends of any two recordings would match each other."""
    places = np.arange(len(samples))
    return samples * np.minimum(np.minimum(places, places[::-1]) / (_FADE_SECONDS * rate), 1)


def _strongest_lag(cross: np.ndarray, size: int) -> tuple[int, bool]:
    """By the phase transform (Knapp and Carter, 1976), which neither pitch nor a loud band misleads."""
    magnitudes = np.abs(cross)
    # Bins above the band of both hold only what their fades leak.
    whitened = np.abs(np.fft.irfft(cross / (magnitudes + 1e-6 * magnitudes.mean() + 1e-30), size))
    lag = int(whitened.argmax())
    # The spread is greater at lags where the loud parts of any two recordings meet.
    nearby = whitened.take(np.arange(lag - _NEARBY_LAGS, lag + _NEARBY_LAGS), mode="wrap")
    is_clear = bool(whitened[lag] > _CLEAR_PEAK * np.median(nearby))
    # In a room a reflection may outdo the direct path, and noise may move a broad peak by a sample.
    is_peak_at_zero = whitened[0] >= max(whitened[1], whitened[-1], whitened[lag] / 2)
    plain = np.abs(np.fft.irfft(cross, size))
    return 0 if is_peak_at_zero or plain[0] >= plain[lag] else lag, is_clear


def _refined(cross: np.ndarray, size: int, lag: int) -> float:
    """The best delay within half a sample of `lag`: one made at another rate falls between samples."""
    turns = 2j * np.pi * np.arange(len(cross)) / size
    turned, step = cross * np.exp(turns * (lag - 0.5)), np.exp(turns / _STEPS_A_SAMPLE)
    fits = []
    for _ in range(_STEPS_A_SAMPLE + 1):
        fits.append(abs(turned.real.sum()))
        turned *= step
    return lag - 0.5 + int(np.argmax(fits)) / _STEPS_A_SAMPLE


def _delayed(samples: Samples, delay: float, length: int, size: int) -> Samples:
    if not delay:
        return np.pad(samples, (0, size - len(samples)))[:length].astype(np.float64)
    spectrum = np.fft.rfft(samples.astype(np.float64), size)
    return np.fft.irfft(spectrum * np.exp(-2j * np.pi * np.arange(len(spectrum)) * delay / size), size)[
        :length
    ]


def _fit(speech: Samples, noisy: Samples, rate: int) -> tuple[float, float]:
    """The gain of the speech in `noisy`, or 1 if it could be that, and the size of their correlation."""
    energy = mean_square(speech) * len(speech)
    if not energy or not noisy.any():
        return 1.0, 0.0
    gain = float((speech * noisy).sum() / energy)
    starts = np.arange(0, len(speech), round(_BLOCK_SECONDS * rate))
    error = np.sqrt(np.square(np.add.reduceat(speech * (noisy - gain * speech), starts)).sum()) / energy
    is_clear = abs(gain - 1) > max(_CLEAR_GAIN_ERRORS * error, _LEAST_GAIN_CHANGE)
    return gain if is_clear else 1.0, abs(gain) * float(np.sqrt(mean_square(speech) / mean_square(noisy)))
