"""What lies between the talker and the recogniser: a room, a channel's filter and a telephone's codec."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from evalkit.audio.resample import resample
from evalkit.errors import EvalkitError, unknown_name
from evalkit.samples import INT16_SCALE, Samples, check_samples, mean_square

Channel = Literal["none", "g712", "mirs", "telephone"]
CHANNELS: tuple[Channel, ...] = get_args(Channel)
_TELEPHONE_RATE = 8000
_REACH = 256
"""How far a channel's response extends to each side of time zero, in samples at 8 kHz."""


@dataclass(frozen=True)
class Filter:
    taps: Samples
    origin: int
    """The tap at time zero."""

    def __call__(self, samples: Samples) -> Samples:
        """The filtered samples, aligned and equally long. Without a channel, the input itself."""
        if len(self.taps) == 1:
            return samples if self.taps[0] == 1 else samples * self.taps[0]
        from scipy.fft import irfft, next_fast_len, rfft  # Slow to import, and most mixtures need no filter.

        size = next_fast_len(len(samples) + len(self.taps), real=True)
        spectrum = rfft(samples.astype(np.float64), size) * rfft(self.taps, size)
        return irfft(spectrum, size)[self.origin : self.origin + len(samples)]


def check_channel(channel: str, rate: int) -> None:
    if channel not in CHANNELS:
        raise unknown_name("channel", channel, CHANNELS)
    lowest = 1000 if channel == "none" else _TELEPHONE_RATE
    if not rate >= lowest:
        raise EvalkitError(f"Mixing with channel={channel} needs a rate of at least {lowest} Hz, not {rate}.")


@functools.cache
def channel_filter(channel: Channel, rate: int) -> Filter:
    """The linear part of a channel. Above 8 kHz it has the same response, and passes nothing over 4 kHz."""
    check_channel(channel, rate)
    if channel == "none":
        return Filter(np.ones(1), 0)
    lags = np.arange(-_REACH, _REACH + 1)
    taps = {"g712": _g712, "mirs": _mirs, "telephone": _telephone_band}[channel](lags)
    step = _TELEPHONE_RATE / rate
    reach = round(_REACH / step)
    times = step * np.arange(-reach, reach + 1)
    return Filter(step * (np.sinc(times[:, None] - lags) * taps).sum(axis=1), reach)


def reverberate(speech: Samples, room: Samples) -> Samples:
    """The speech as heard in a room, aligned on the direct path, equally long and equally powerful."""
    response = check_samples(room, "room").astype(np.float64)
    if not response.any():
        raise EvalkitError("The room's impulse response is silent.")
    direct = _direct_path(np.abs(response))
    wet = Filter(response[: direct + len(speech)] / response[direct], direct)(speech)
    power = mean_square(wet)
    return wet * np.sqrt(mean_square(speech) / power) if power else wet


def codec_error(samples: Samples, rate: int) -> Samples:
    """What G.711 μ-law coding at 8 kHz adds to a narrow-band signal."""
    if rate == _TELEPHONE_RATE:
        return _mu_law(samples) - samples
    narrow = resample(np.pad(samples, (0, round(rate / 1000))), rate, _TELEPHONE_RATE)
    return resample(_mu_law(narrow) - narrow, _TELEPHONE_RATE, rate)[: len(samples)]


def _mu_law(samples: Samples) -> Samples:
    # Biased by 132, each octave of magnitudes is one of the code's segments of 16 equal steps.
    fraction, octave = np.frexp(np.abs(samples) * INT16_SCALE + 132)
    decoded = np.ldexp((np.floor(32 * fraction) + 0.5) / 32, octave) - 132
    return np.sign(samples) * decoded / INT16_SCALE


def _direct_path(magnitudes: Samples) -> int:
    """The first peak within 6 dB of the highest, which in a live room may be a reflection."""
    peaks = magnitudes >= np.append(magnitudes[1:], 0)
    return int(np.argmax(peaks & (magnitudes >= magnitudes.max() / 2)))


def _g712(lags: NDArray[np.integer]) -> Samples:
    """The causal response of two biquads, which has died away to 1e-10 within the reach."""
    numerator = 0.69529625 * np.convolve([1, 1.9714084, 1], [1, -1.9930131, 1])
    denominator = np.convolve([1, 1.5681495, 0.69044531], [1, -1.797044, 0.8301293])
    return np.fft.irfft(np.fft.rfft(numerator, 8 * _REACH) / np.fft.rfft(denominator, 8 * _REACH))[lags]


def _mirs(lags: NDArray[np.integer]) -> Samples:
    taps = np.loadtxt(Path(__file__).with_name("mirs_taps.txt"))
    return np.pad(taps, (len(lags) - len(taps)) // 2)


def _telephone_band(lags: NDArray[np.integer]) -> Samples:
    """A linear-phase band-pass filter from 300 to 3400 Hz."""
    low, high = 2 * 300 / _TELEPHONE_RATE, 2 * 3400 / _TELEPHONE_RATE
    return (high * np.sinc(high * lags) - low * np.sinc(low * lags)) * np.kaiser(len(lags), 12)
