"""Each system's error rate or mean over some cells, with its interval and its test against the baseline."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evalkit.measures.means import bounded
from evalkit.measures.protocol import MeasureInfo
from evalkit.measures.significance import ALPHA, FEWEST_SPEAKERS, Tally, compare, interval, mean_test
from evalkit.results.comparisons import BASELINE, BETTER, TOO_FEW, UNDECIDED, UNTESTED, WORSE
from evalkit.results.pooling import Numbered

DIFFERENT = "different"
"""For a measure whose direction is not known."""
SPEAKERS, UTTERANCES = "speakers", "utterances"

type Floats = NDArray[np.float64]


class Estimate(NamedTuple):
    system: str
    group: str
    value: float
    ci_low: float
    ci_high: float
    difference: float
    """From the baseline, in the value's unit."""
    difference_low: float
    difference_high: float
    p: float
    tested_over: str
    """Speakers, or utterances where those are too few or not known."""
    speakers: int
    utterances: int
    is_paired: bool


class _Sums(NamedTuple):
    """By speaker or by utterance."""

    sizes: Floats
    totals: Floats
    is_itemized: bool

    @property
    def value(self) -> float:
        return float(self.totals.sum() / self.sizes.sum()) if self.sizes.any() else math.nan

    @property
    def left_out(self) -> Floats:
        return (self.totals.sum() - self.totals) / (self.sizes.sum() - self.sizes)

    @property
    def has_spread(self) -> bool:
        return self.is_itemized and int(np.count_nonzero(self.sizes)) > 1 and math.isfinite(self.value)

    @property
    def tally(self) -> Tally:
        return Tally(("",) * len(self.sizes), self.sizes.astype(np.int64), self.totals.astype(np.int64))


def estimates(
    rows: Sequence[Any], info: MeasureInfo | None, baseline: str | None, by: str = ""
) -> Iterator[Estimate]:
    """For rows of one measure, or of one recogniser if `info` is None. A system needs all their places."""
    places = {row.place: row.members for row in rows}
    own: dict[str, dict[int, Any]] = defaultdict(dict)
    for row in rows:
        own[row.system][row.place] = row
    observed = {
        system: _joined([found[place] for place in places], info)
        for system, found in own.items()
        if len(found) == len(places)
    }
    speakers, _ = Numbered.of(each.speakers for each in places.values())
    utterances, _ = Numbered.of(each.utterances for each in places.values())
    groups, names = Numbered.of(
        each.groups[by] if by else [""] * len(each.speakers) for each in places.values()
    )
    has_speakers = any(each.has_speakers for each in places.values())
    order = np.argsort(groups, kind="stable")
    for name, chosen in zip(names, np.split(order, np.bincount(groups).cumsum()[:-1]), strict=True):
        _, units = np.unique(speakers[chosen], return_inverse=True)
        over, counts = SPEAKERS, (int(units.max()) + 1, len(chosen))
        if counts[0] < FEWEST_SPEAKERS or not has_speakers:
            over, (_, units) = UTTERANCES, np.unique(utterances[chosen], return_inverse=True)
        sums = {
            system: _Sums(np.bincount(units, sizes[chosen]), np.bincount(units, totals[chosen]), is_itemized)
            for system, (sizes, totals, is_itemized) in observed.items()
            if is_itemized or not by
        }
        for system, ours in sums.items():
            theirs = sums.get(baseline or "") if system != baseline else None
            numbers = _error_rate(ours, theirs) if info is None else _mean(ours, theirs)
            yield Estimate(system, name, *numbers, over, *counts, theirs is not None)


def with_findings(
    found: Sequence[Estimate],
    highest: bool | None,
    baseline: str | None,
    correct: Callable[[list[float]], Any],
) -> list[dict[str, Any]]:
    """With `p_adjusted` and `finding`, as one family of tests."""

    def finding(each: Estimate, p: float) -> str:
        if not each.is_paired:
            return BASELINE if each.system == baseline else UNTESTED
        if p < ALPHA:
            return DIFFERENT if highest is None else BETTER if (each.difference > 0) == highest else WORSE
        return UNDECIDED if p >= ALPHA else TOO_FEW if each.utterances < FEWEST_SPEAKERS else UNTESTED

    adjusted = correct([each.p for each in found])
    return [
        each._asdict() | {"p_adjusted": p, "finding": finding(each, p)}
        for each, p in zip(found, adjusted, strict=True)
    ]


def _joined(rows: Sequence[Any], info: MeasureInfo | None) -> _Sums:
    parts = [row.observations for row in rows]
    totals = [each.totals for each in parts]
    if info and any(math.isinf(row.mean) for row in rows):
        means = bounded([row.mean for row in rows], info)
        totals = [
            np.where(each.sizes, mean, 0) * each.sizes if math.isinf(row.mean) else each.totals
            for row, each, mean in zip(rows, parts, means, strict=True)
        ]
    sizes = np.concatenate([each.sizes for each in parts], dtype=float)
    return _Sums(sizes, np.concatenate(totals), all(each.is_itemized for each in parts))


def _error_rate(ours: _Sums, theirs: _Sums | None) -> tuple[float, float, float, float, float, float, float]:
    rate, (low, high) = ours.tally.rate, interval(ours.tally)
    if theirs is None:
        return rate, low, high, math.nan, math.nan, math.nan, math.nan
    test, before = compare(ours.tally, theirs.tally), theirs.tally.rate
    return rate, low, high, rate - before, -before * test.high / 100, -before * test.low / 100, test.p


def _mean(ours: _Sums, theirs: _Sums | None) -> tuple[float, float, float, float, float, float, float]:
    mean, difference = ours.value, ours.value - theirs.value if theirs else math.nan
    margin = mean_test(ours.left_out, mean, ours.sizes)[0] if ours.has_spread else math.nan
    paired, p = math.nan, math.nan
    if theirs and ours.has_spread and theirs.has_spread and np.count_nonzero(ours.sizes) >= FEWEST_SPEAKERS:
        paired, p = mean_test(ours.left_out - theirs.left_out, difference, ours.sizes)
    return mean, mean - margin, mean + margin, difference, difference - paired, difference + paired, p
