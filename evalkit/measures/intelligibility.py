"""Short-time objective intelligibility (Taal and others, 2011), and its extension (Jensen and Taal, 2016).

The constants are those of the authors' code.
"""

import functools
import math

import numpy as np
from numba import njit

from evalkit.features.spectra import Matrix, multiply, power_spectra
from evalkit.measures.protocol import Signals
from evalkit.samples import Samples, spans

_RATE, _FRAME, _HOP, _FFT = 10_000, 256, 128, 512
_BANDS, _LOWEST_HZ = 15, 150
_SEGMENT = 30
"""Frames."""
_SPEECH_RANGE_DB = 40
_MOST_GAIN = 1 + 10 ** (15 / 20)
_TINY = float(np.finfo(float).eps)
_WINDOW = np.hanning(_FRAME + 2)[1:-1].astype(np.float32)


def stoi(signals: Signals) -> float | None:
    pair = signals.shared(_spoken_envelopes)
    return pair and _mean_correlation(*pair)


def estoi(signals: Signals) -> float | None:
    if (pair := signals.shared(_spoken_envelopes)) is None:
        return None
    return _mean_spectral_correlation(*pair) if pair[1].any() else -math.inf


def _spoken_envelopes(signals: Signals) -> tuple[Matrix, Matrix] | None:
    """Of the reference and the estimate. None if the reference has under 0.4 s of speech."""
    clean = _resampled(signals.reference, signals.rate)
    powers = _frame_powers(clean, _WINDOW)
    spoken = np.flatnonzero(powers > powers.max(initial=0) * 10 ** (-_SPEECH_RANGE_DB / 10))
    if len(spoken) <= _SEGMENT:
        return None
    clean = _envelopes(clean, spoken)
    return clean, _envelopes(_resampled(signals.estimate, signals.rate), spoken)


def _envelopes(signal: Matrix, spoken: np.ndarray) -> Matrix:
    """Third-octave bands × frames, of the signal with its other frames cut out."""
    joined = _joined(signal, spoken, _WINDOW)
    result = np.empty((_BANDS, len(spoken) - 1), np.float32)
    for frames, powers in power_spectra(joined, np.pad(_WINDOW, (0, _FFT - _FRAME)), _HOP):
        result[:, frames] = np.sqrt(multiply(_bank(), powers))
    return result


@functools.cache
def _bank() -> Matrix:
    edges = np.rint(_LOWEST_HZ * 2 ** ((2 * np.arange(_BANDS + 1) - 1) / 6) * _FFT / _RATE)
    bins = np.arange(_FFT // 2 + 1)
    return ((edges[:-1, None] <= bins) & (bins < edges[1:, None])).astype(np.float32)


def _resampled(signal: Samples, rate: int) -> Matrix:
    """As Octave's `resample`, since another filter moves the score in its third digit."""
    if rate == _RATE:
        return signal.astype(np.float32)
    taps, offsets, down = _polyphase(rate)
    up, width = taps.shape
    result = np.empty(math.ceil(len(signal) * up / down), np.float32)
    for span in spans(len(result), multiple=up):
        first = span.start // up * down + offsets[0]
        padded = np.zeros(((span.stop - span.start) // up + 2) * down + width, np.float32)
        part = signal[max(0, first) : first + len(padded)]
        padded[max(0, -first) :][: len(part)] = part
        _filter(padded, taps, offsets - offsets[0], down, result[span])
    return result


@functools.cache
def _polyphase(rate: int) -> tuple[Matrix, np.ndarray, int]:
    """For each output of a cycle, its taps and its first input; and the inputs in a cycle."""
    up, down = (each // math.gcd(rate, _RATE) for each in (_RATE, rate))
    cutoff = 1 / (2 * max(up, down))
    reach = math.ceil(52 / (28.714 * cutoff / 10))
    response = np.kaiser(2 * reach + 1, 0.1102 * (60 - 8.7)) * np.sinc(
        2 * cutoff * np.arange(-reach, reach + 1)
    )
    centres = down * np.arange(up)
    offsets = -((reach - centres) // up)
    width = 32 * math.ceil((2 * reach // up + 1) / 32)
    places = (centres + reach)[:, None] - up * (offsets[:, None] + np.arange(width))
    taps = np.where(places >= 0, response[places.clip(0)], 0) * up / response.sum()
    return taps.astype(np.float32), offsets, down


@njit(cache=True, fastmath=True)
def _filter(signal: Matrix, taps: Matrix, offsets: np.ndarray, down: int, output: Matrix) -> None:
    for phase in range(len(taps)):
        own = taps[phase]
        for cycle, place in enumerate(range(phase, len(output), len(taps))):
            near, total = signal[cycle * down + offsets[phase] :], np.float32(0)
            for k in range(len(own)):
                total += own[k] * near[k]
            output[place] = total


@njit(cache=True, fastmath=True)
def _frame_powers(signal: Matrix, window: Matrix) -> Samples:
    powers = np.zeros(max(0, (len(signal) - _FRAME + _HOP - 1) // _HOP))
    for frame in range(len(powers)):
        near, total = signal[frame * _HOP :], 0.0
        for k in range(_FRAME):
            total += np.float64(window[k] * near[k]) ** 2
        powers[frame] = total
    return powers


@njit(cache=True)
def _joined(signal: Matrix, frames: np.ndarray, window: Matrix) -> Matrix:
    """With room for the transform's padding, and one frame less, as the authors' code has it."""
    result = np.zeros((len(frames) - 2) * _HOP + _FFT, np.float32)
    for place, frame in enumerate(frames):
        source, target = signal[frame * _HOP :], result[place * _HOP :]
        for k in range(_FRAME):
            target[k] += window[k] * source[k]
    return result


@njit(cache=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def _mean_correlation(clean: Matrix, other: Matrix) -> float:
    segments, total, clipped = clean.shape[1] - _SEGMENT + 1, 0.0, np.empty(_SEGMENT)
    for band in range(_BANDS):
        xs, ys = clean[band].astype(np.float64), other[band].astype(np.float64)
        for start in range(segments):
            x, y = xs[start:], ys[start:]
            xx = yy = x_sum = y_sum = 0.0
            for k in range(_SEGMENT):
                xx, yy, x_sum = xx + x[k] * x[k], yy + y[k] * y[k], x_sum + x[k]
            gain = np.sqrt(xx) / (np.sqrt(yy) + _TINY)
            for k in range(_SEGMENT):
                clipped[k] = min(gain * y[k], _MOST_GAIN * x[k])
                y_sum += clipped[k]
            xx = yy = xy = 0.0
            for k in range(_SEGMENT):
                dx, dy = x[k] - x_sum / _SEGMENT, clipped[k] - y_sum / _SEGMENT
                xx, yy, xy = xx + dx * dx, yy + dy * dy, xy + dx * dy
            total += xy / ((np.sqrt(xx) + _TINY) * (np.sqrt(yy) + _TINY))
    return total / (_BANDS * segments)


@njit(cache=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def _mean_spectral_correlation(clean: Matrix, other: Matrix) -> float:
    segments, total = clean.shape[1] - _SEGMENT + 1, 0.0
    for start in range(segments):
        total += (_normalized_segment(clean, start) * _normalized_segment(other, start)).sum()
    return total / (_SEGMENT * segments)


@njit(cache=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def _normalized_segment(envelopes: Matrix, start: int) -> Samples:
    """Each band, and then each frame, with a mean of 0 and a length of 1."""
    segment = envelopes[:, start : start + _SEGMENT].astype(np.float64)
    _normalize_rows(segment)
    _normalize_rows(segment.T)
    return segment


@njit(cache=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def _normalize_rows(rows: Samples) -> None:
    for row in rows:
        mean, squares = row.mean(), 0.0
        for k in range(len(row)):
            row[k] -= mean
            squares += row[k] ** 2
        row *= 1 / (np.sqrt(squares) + _TINY)
