"""CSIG, CBAK and COVL (Hu and Loizou, 2008), with the constants of the authors' code."""

import functools
import math

import numpy as np
from numba import njit
from numpy.lib.stride_tricks import sliding_window_view

from evalkit.measures.p862 import of_own_band
from evalkit.measures.protocol import Signals
from evalkit.samples import Samples

_FRAME_SECONDS = 0.03
_KEPT_SHARE = 0.95
_EPSILON = float(np.finfo(float).eps)
_SNR_RANGE_DB = (-10, 35)
_BANDWIDTHS_HZ = np.array(
    [
        *(70.0,) * 7,
        *(77.3724, 86.0056, 95.3398, 105.411, 116.256, 127.914, 140.423, 153.823, 168.154),
        *(183.457, 199.776, 217.153, 235.631, 255.255, 276.072, 298.126, 321.465, 346.136),
    ]
)
"""Of Klatt's critical bands. The first is centred on 50 Hz, and each next one a bandwidth higher."""
_REGRESSIONS = np.array(
    [
        # 1, PESQ, log-likelihood ratio, weighted spectral slope, segmental SNR
        [3.093, 0.603, -1.029, -0.009, 0.0],
        [1.634, 0.478, 0.0, -0.007, 0.063],
        [1.594, 0.805, -0.512, -0.007, 0.0],
    ]
)


def ratings(signals: Signals) -> list[float] | None:
    """From wideband PESQ at 16 kHz, as enhancement papers have it, and from the raw score at 8 kHz."""
    if (quality := of_own_band(signals)) is None:
        return None
    if math.isinf(quality):
        return [quality] * len(_REGRESSIONS)
    if signals.rate == 8000:
        quality = (4.6607 - math.log(4 / (quality - 0.999) - 1)) / 1.4945  # P.862.1's mapping, undone.
    terms = 1, quality, *distances(signals.estimate, signals.reference, signals.rate)
    return np.clip(_REGRESSIONS @ terms, 1, 5).tolist()


def distances(estimate: Samples, reference: Samples, rate: int) -> tuple[float, float, float]:
    """The log-likelihood ratio, the weighted spectral slope and the segmental SNR."""
    clean, other = _frames(reference, rate), _frames(estimate, rate)
    ratios = np.square(clean).sum(axis=1) / (np.square(clean - other).sum(axis=1) + _EPSILON)
    return (
        _trimmed_mean(_likelihood_ratios(clean, other, 10 if rate < 10_000 else 16)),
        _trimmed_mean(_slope_distances(clean, other, rate)),
        float(np.clip(10 * np.log10(ratios + _EPSILON), *_SNR_RANGE_DB).mean()),
    )


def _frames(signal: Samples, rate: int) -> Samples:
    length = round(_FRAME_SECONDS * rate)
    frames = sliding_window_view(signal.astype(float) + _EPSILON, length)[:: length // 4]
    return frames[:-1] * np.hanning(length + 2)[1:-1]


def _trimmed_mean(values: Samples) -> float:
    return float(np.sort(values)[: int(_KEPT_SHARE * len(values) + 0.5)].mean())


def _likelihood_ratios(clean: Samples, other: Samples, order: int) -> Samples:
    lags, other_lags = _autocorrelations(clean, order), _autocorrelations(other, order)
    places = np.arange(order + 1)
    matrices = lags[:, abs(places[:, None] - places)]
    worse, best = (
        np.vecdot(filters, np.matvec(matrices, filters)) for filters in map(_whiteners, (other_lags, lags))
    )
    with np.errstate(all="ignore"):
        ratios = worse / best
    # Digital silence has no predictor, and rounding then decides the sign.
    return np.log(np.where(np.isfinite(ratios) & (ratios > 0), ratios, 1000))


def _autocorrelations(frames: Samples, order: int) -> Samples:
    length = frames.shape[1]
    return np.column_stack([np.vecdot(frames[:, : length - k], frames[:, k:]) for k in range(order + 1)])


def _whiteners(lags: Samples) -> Samples:
    """Each frame's prediction error filter, by Levinson's recursion."""
    filters, error = np.zeros_like(lags), lags[:, 0].copy()
    filters[:, 0] = 1
    with np.errstate(all="ignore"):
        for order in range(1, lags.shape[1]):
            reflection = -np.vecdot(filters[:, :order], lags[:, order:0:-1]) / error
            filters[:, : order + 1] += reflection[:, None] * filters[:, order::-1]
            error *= 1 - reflection**2
    return filters


def _slope_distances(clean: Samples, other: Samples, rate: int) -> Samples:
    size = 1 << (2 * clean.shape[1] - 1).bit_length()
    spectra = (np.square(np.abs(np.fft.rfft(each, size)[:, :-1])) for each in (clean, other))
    levels = [10 * np.log10(np.maximum(each @ _bands(rate, size // 2).T, 1e-10)) for each in spectra]
    weights = _slope_weights(levels[0]) + _slope_weights(levels[1])
    return (weights * np.square(np.diff(levels[0] - levels[1]))).sum(axis=1) / weights.sum(axis=1)


@functools.cache
def _bands(rate: int, bins: int) -> Samples:
    centres = 50 + np.cumsum([0, *_BANDWIDTHS_HZ[:-1]])
    middles, widths = (each[:, None] * bins / (rate / 2) for each in (centres, _BANDWIDTHS_HZ))
    gains = np.exp(-11 * ((np.arange(bins) - np.floor(middles)) / widths) ** 2) * widths[0] / widths
    return np.where(gains > math.exp(-30 / (2 * 2.303)), gains, 0)


@njit(cache=True)
def _slope_weights(levels: Samples) -> Samples:
    """A band counts for less the further it lies below the highest one, and below the peak beside it."""
    weights = np.empty((len(levels), levels.shape[1] - 1))
    for frame, level in enumerate(levels):
        top, last = level.max(), len(level) - 1
        for band in range(last):
            peak = band
            if level[band + 1] > level[band]:
                # The authors' code stops one band short of a peak above.
                while peak + 1 < last and level[peak + 2] > level[peak + 1]:
                    peak += 1
            else:
                while peak and level[peak - 1] >= level[peak]:
                    peak -= 1
            weights[frame, band] = 20 / (20 + top - level[band]) / (1 + level[peak] - level[band])
    return weights
