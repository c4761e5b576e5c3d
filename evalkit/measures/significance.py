"""Intervals and paired tests for error rates and means, with the speaker as the unit of sampling.

Nothing here is random: variances come from leaving out one speaker at a time. See docs/statistics.md.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from evalkit.errors import EvalkitError
from evalkit.measures.rates import error_rate

ALPHA = 0.05
FEWEST_SPEAKERS = 5
"""For a test. With fewer, a p-value would rest on an assumed distribution rather than on the data."""

_UPPER_TAIL = 1 - ALPHA / 2


@dataclass(frozen=True, eq=False)
class Tally:
    """Reference words and errors for each speaker, in the order of their names."""

    speakers: tuple[str, ...]
    words: NDArray[np.int64]
    errors: NDArray[np.int64]
    by_utterance: Tally | None = None
    """Kept for a lone speaker, whose interval can only be taken over utterances."""

    @property
    def rate(self) -> float:
        """Total errors over total words, in percent. NaN without words."""
        return error_rate(int(self.errors.sum()), int(self.words.sum()))


@dataclass(frozen=True)
class Difference:
    """A system against a baseline. NaN stands for what is undefined or cannot be tested."""

    reduction: float
    """The percentage of the baseline's errors that the system removes; negative if it adds errors."""
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan
    """Two-sided and uncorrected. It is below ALPHA exactly when the interval excludes zero."""


def tally(utterances: Sequence[str], speakers: Sequence[str], words: ArrayLike, errors: ArrayLike) -> Tally:
    """Sum the counts of utterances by speaker."""
    summed = _sum_by(speakers, words, errors)
    if len(summed.speakers) != 1:
        return summed
    return Tally(summed.speakers, summed.words, summed.errors, _sum_by(utterances, words, errors))


def pool(tallies: Sequence[Tally]) -> Tally:
    """Add conditions together. A speaker who recurs in them stays one speaker."""
    speakers = tallies[0].speakers
    if any(part.speakers != speakers for part in tallies):
        return _sum_by(
            [speaker for part in tallies for speaker in part.speakers],
            np.concatenate([part.words for part in tallies]),
            np.concatenate([part.errors for part in tallies]),
        )
    utterances = [part.by_utterance for part in tallies if part.by_utterance]
    return Tally(
        speakers,
        np.sum([part.words for part in tallies], axis=0),
        np.sum([part.errors for part in tallies], axis=0),
        pool(utterances) if utterances else None,
    )


def interval(counts: Tally) -> tuple[float, float]:
    """The 95% interval of the error rate, in percent.

    It is the exact Poisson interval, widened by how much more the speakers differ than Poisson counts
    would. So it never falls below zero, has a width when there are no errors, and may pass 100.
    """
    counts = counts.by_utterance or counts
    if np.count_nonzero(counts.words) < 2:
        return math.nan, math.nan
    words, errors = float(counts.words.sum()), float(counts.errors.sum())
    variance = _jackknife_variance((errors - counts.errors) / (words - counts.words)) * words**2
    student = special.stdtrit(_freedom(counts.words), _UPPER_TAIL) / special.ndtri(_UPPER_TAIL)
    dispersion = max(1.0, variance / max(errors, 1.0)) * student**2
    effective_errors = errors / dispersion
    low = special.gammaincinv(effective_errors, 1 - _UPPER_TAIL) if errors else 0.0
    high = special.gammaincinv(effective_errors + 1, _UPPER_TAIL)
    return float(100 * low * dispersion / words), float(100 * high * dispersion / words)


def compare(system: Tally, baseline: Tally) -> Difference:
    """The relative error reduction, with its 95% interval and a paired test over speakers.

    The statistic is the contrast (b − s)/(b + s) of the two error totals. Being relative, it is steady
    when some speakers are far harder than others; being bounded, it copes with a total of zero.
    """
    if system.speakers != baseline.speakers:
        raise EvalkitError("A paired test needs the same speakers for the system and the baseline.")
    saved, both = baseline.errors - system.errors, baseline.errors + system.errors
    defined = bool(baseline.errors.any())
    reduction = float(100 * saved.sum() / baseline.errors.sum()) if defined else math.nan
    if len(system.speakers) < FEWEST_SPEAKERS:
        return Difference(reduction)
    if not saved.any():
        return Difference(reduction, reduction, reduction, p=1.0)

    # A speaker whom neither system gets wrong says nothing about which is better.
    saved, both = saved[both > 0], both[both > 0]
    if len(both) < 2:
        return Difference(reduction, p=1.0)
    contrast = saved.sum() / both.sum()
    variance = _jackknife_variance((saved.sum() - saved) / (both.sum() - both))
    # Small counts can agree by luck, so the variance is never taken to be less than McNemar's.
    spread = math.sqrt(max(variance, np.abs(saved).sum() / float(both.sum()) ** 2))
    p = float(2 * special.stdtr(_freedom(both), -abs(contrast) / spread))
    if not defined:
        return Difference(reduction, p=p)
    margin = special.stdtrit(_freedom(both), _UPPER_TAIL) * spread
    return Difference(reduction, _reduction(contrast - margin), _reduction(contrast + margin), p)


def mean_test(
    left_out: NDArray[np.floating], mean: float, weights: NDArray[np.floating]
) -> tuple[float, float]:
    """The half-width of the 95% interval of a mean, or of a difference of two, and the p-value against zero.

    `left_out` has its value without each speaker, and `weights` says how much each counts.
    """
    spread, freedom = math.sqrt(_jackknife_variance(left_out)), _freedom(weights)
    p = float(2 * special.stdtr(freedom, -abs(mean) / spread)) if spread else float(not mean)
    return float(special.stdtrit(freedom, _UPPER_TAIL)) * spread, p


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """Adjusted p-values that bound the chance of any false claim. NaN is no test, and stays NaN."""
    adjusted, order = _ascending(p_values)
    adjusted[order] = np.maximum.accumulate(adjusted[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)


def benjamini_hochberg(p_values: ArrayLike) -> NDArray[np.float64]:
    """Adjusted p-values that bound the expected share of false claims. NaN stays NaN."""
    adjusted, order = _ascending(p_values)
    scaled = adjusted[order] * len(order) / np.arange(1, len(order) + 1)
    adjusted[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return adjusted


def _ascending(p_values: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    copy = np.array(p_values, dtype=np.float64)
    return copy, np.argsort(copy)[: np.count_nonzero(~np.isnan(copy))]


def _sum_by(names: Sequence[str], words: ArrayLike, errors: ArrayLike) -> Tally:
    positions = {name: position for position, name in enumerate(sorted(set(names)))}
    index = np.array([positions[name] for name in names], dtype=np.intp)
    word_sums, error_sums = (np.bincount(index, np.asarray(c)).astype(np.int64) for c in (words, errors))
    return Tally(tuple(positions), word_sums, error_sums)


def _jackknife_variance(left_out: NDArray[np.floating]) -> float:
    return float((len(left_out) - 1) * left_out.var())


def _freedom(weights: NDArray[np.number]) -> float:
    """Degrees of freedom from Kish's effective number of speakers: a few who weigh most count as few."""
    shares = weights / weights.sum()
    return max(1.0, 1 / float(shares @ shares) - 1)


def _reduction(contrast: float) -> float:
    return -math.inf if contrast <= -1 else float(min(100.0, 200 * contrast / (1 + contrast)))
