"""Raise the a priori SNR of weak mel bands to what the prior expects: Breithaupt and Martin's (4)–(10)."""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from evalkit.enhancers.spectral.prior.model import MEL_BANDS, PRIOR, feature_weights, read_prior
from evalkit.enhancers.spectral.ranges import power_ratio
from evalkit.enhancers.spectral.stft import Framing
from evalkit.kernels.compiling import inlined
from evalkit.kernels.fft import Floats
from evalkit.kernels.lanes import (
    LANES,
    exp_minus,
    fma,
    greatest,
    lanes,
    load,
    log,
    maximum,
    padded,
    store,
    total,
    where,
)

_LEAST_POWER, _NEGLIGIBLE = 1e-36, 1e-20
_NEVER = -1e30
"""The log weight of the components that only fill the last lanes."""


class _Tables(NamedTuple):
    """Rows are features, and run over the bins in the first two and over the components in the next two."""

    weights: Floats
    spreading: Floats
    means: Floats
    half_precisions: Floats
    mel_powers: Floats
    """Components × features."""
    log_peaks: Floats
    spans: np.ndarray
    """For each feature, the lanes of bins that have any weight."""


class GmmPrior(NamedTuple):
    tables: _Tables
    threshold: float
    speech: Floats
    features: Floats
    """Three rows: the powers, their logarithms, and the powers that the prior expects."""
    posteriors: Floats

    def revise(self, xi: Floats, scale: Floats) -> None:
        tables, width = self.tables, len(xi)
        for k in range(0, width, LANES):
            store(self.speech, k, load(xi, k) / load(scale, k))
        powers, logarithms, expected = self.features[0], self.features[1], self.features[2]
        for m in range(MEL_BANDS + 1):
            powers[m] = _feature(tables, m, self.speech)
        for m in range(0, len(powers), LANES):
            store(logarithms, m, log(maximum(load(powers, m), _LEAST_POWER)))
        _weigh_components(tables, logarithms, self.posteriors)
        _expect(tables.mel_powers, self.posteriors, expected)
        self.speech[:] = 0
        for m in range(MEL_BANDS):
            shortfall = expected[m] - powers[m]
            if shortfall > 0 and _feature(tables, m, xi) < self.threshold:
                for k in range(tables.spans[m, 0], tables.spans[m, 1], LANES):
                    store(
                        self.speech, k, fma(load(tables.spreading, (m, k)), shortfall, load(self.speech, k))
                    )
        for k in range(0, width, LANES):
            store(xi, k, load(xi, k) + load(self.speech, k) * load(scale, k))


def gmm_prior(model: Path, framing: Framing, threshold_db: float, *, keep_level: bool) -> GmmPrior:
    """With `keep_level`, (9) is a weighted mean of the bands' corrections, not the printed weighted sum."""
    tables = _tables(*PRIOR.locate(model), framing, keep_level)
    scratch = (
        np.empty(size, np.float32) for size in (framing.width, (3, MEL_BANDS + 1), len(tables.log_peaks))
    )
    return GmmPrior(tables, power_ratio(threshold_db), *scratch)


@functools.lru_cache(maxsize=8)
def _tables(path: Path, version: object, framing: Framing, keep_level: bool) -> _Tables:
    """`version` is only a cache key, so that a replaced file is read again."""
    mixture = read_prior(path, framing)
    weights = feature_weights(framing)
    spreading = weights[:MEL_BANDS]
    if keep_level:
        cover = spreading.sum(axis=0)
        spreading = spreading / np.where(cover > 0, cover, 1)
    means = mixture.means.T
    rows = weights, spreading, means, 0.5 / mixture.variances.T, np.exp(means[:MEL_BANDS]).T
    spans = np.array([(used[0] // LANES * LANES, used[-1] + 1) for used in map(np.flatnonzero, weights)])
    return _Tables._make([*map(_in_lanes, rows), _in_lanes(mixture.log_peaks(), _NEVER), spans])


def _in_lanes(values: np.ndarray, filling: float = 0.0) -> Floats:
    count = values.shape[-1]
    result = np.full((*values.shape[:-1], padded(count)), filling, np.float32)
    result[..., :count] = values
    return result


@inlined
def _feature(tables: _Tables, m: int, spectrum: Floats) -> float:
    sums = lanes(0)
    for k in range(tables.spans[m, 0], tables.spans[m, 1], LANES):
        sums = fma(load(tables.weights, (m, k)), load(spectrum, k), sums)
    return total(sums)


@inlined
def _weigh_components(tables: _Tables, features: Floats, posteriors: Floats) -> None:
    """Write the posteriors of (6)."""
    peaks = lanes(-np.inf)
    for n in range(0, len(posteriors), LANES):
        penalty = lanes(0)
        for m in range(MEL_BANDS + 1):
            distance = load(tables.means, (m, n)) - features[m]
            penalty = fma(distance * distance, load(tables.half_precisions, (m, n)), penalty)
        score = load(tables.log_peaks, n) - penalty
        store(posteriors, n, score)
        peaks = maximum(peaks, score)
    best, evidence = greatest(peaks), lanes(0)
    for n in range(0, len(posteriors), LANES):
        store(posteriors, n, exp_minus(best - load(posteriors, n)))
        evidence += load(posteriors, n)
    share = 1 / total(evidence)
    for n in range(0, len(posteriors), LANES):
        store(posteriors, n, where(load(posteriors, n) > _NEGLIGIBLE, load(posteriors, n) * share, 0.0))


@inlined
def _expect(mel_powers: Floats, posteriors: Floats, expected: Floats) -> None:
    low = middle = high = lanes(0)
    for n in range(len(mel_powers)):
        low = fma(load(mel_powers, (n, 0)), posteriors[n], low)
        middle = fma(load(mel_powers, (n, LANES)), posteriors[n], middle)
        high = fma(load(mel_powers, (n, 2 * LANES)), posteriors[n], high)
    store(expected, 0, low)
    store(expected, LANES, middle)
    store(expected, 2 * LANES, high)
