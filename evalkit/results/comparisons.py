"""Rank the systems, and test them against the baseline."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from evalkit.measures.significance import ALPHA, Difference, Tally, benjamini_hochberg, compare, holm
from evalkit.results.pooling import noisy_or_all, pool_errors

BETTER, WORSE, UNDECIDED = "better", "worse", "not significant"
BASELINE, UNTESTED, TOO_FEW = "baseline", "not tested", "too few speakers"


@dataclass(frozen=True, eq=False)
class Ranking:
    """The systems over the same noisy conditions, with one recogniser."""

    recognizer: str
    test_set: str | None
    """None for all test sets together."""
    scores: pd.DataFrame
    """The rows of those conditions."""
    table: pd.DataFrame
    """A comparison for each system that has them all, best first, with Holm's correction."""
    omitted: int
    """Conditions that are left out for every system, because some have no result there."""


def rank(
    scores: pd.DataFrame, systems: Sequence[str], baseline: str | None, test_set: str | None = None
) -> Ranking:
    """`scores` are those of one recogniser."""
    wanted = noisy_or_all(scores)
    finished = {system: frozenset(wanted.place[wanted.system == system]) for system in systems}
    shared = wanted[wanted.place.isin(_widest_shared(finished, baseline))]
    table = _compare(shared, "recognizer", systems, baseline, holm).sort_values("wer", kind="stable")
    return Ranking(
        scores.recognizer.iloc[0], test_set, shared, table, wanted.place.nunique() - shared.place.nunique()
    )


def compare_by_condition(scores: pd.DataFrame, systems: Sequence[str], baseline: str | None) -> pd.DataFrame:
    """For one recogniser and test set: each system in each condition, draws pooled, at an FDR of ALPHA."""
    return _compare(scores, "label", systems, baseline, benjamini_hochberg)


def _compare(
    scores: pd.DataFrame,
    by: str,
    systems: Sequence[str],
    baseline: str | None,
    correct: Callable[[list[float]], Any],
) -> pd.DataFrame:
    """Each system that is complete in each group. Together they are one family of tests."""
    pooled = pool_errors(scores, [by])
    order = np.array([pooled.system.map(systems.index), pd.factorize(pooled[by])[0]])
    pooled = pooled.iloc[np.lexsort(order)]
    rows = list(zip(pooled[by], pooled.system, pooled.tally, strict=True))
    baselines = {group: counts for group, system, counts in rows if system == baseline}
    pairs = [(counts, baselines.get(group)) for group, _, counts in rows]
    tests = [
        compare(ours, theirs) if theirs and ours is not theirs else Difference(math.nan)
        for ours, theirs in pairs
    ]
    adjusted = correct([each.p for each in tests])
    return pooled.assign(
        wer=pooled.value,
        words=[int(ours.words.sum()) for ours, _ in pairs],
        speakers=[len(ours.speakers) for ours, _ in pairs],
        baseline_wer=[theirs.rate if theirs else math.nan for _, theirs in pairs],
        reduction=[each.reduction for each in tests],
        reduction_low=[each.low for each in tests],
        reduction_high=[each.high for each in tests],
        p=[each.p for each in tests],
        p_adjusted=adjusted,
        finding=[finding_of(*pair, p) for pair, p in zip(pairs, adjusted, strict=True)],
    )


def finding_of(ours: Tally, theirs: Tally | None, p: float) -> str:
    if theirs is None or ours is theirs:
        return BASELINE if theirs else UNTESTED
    if p < ALPHA:
        return BETTER if ours.errors.sum() < theirs.errors.sum() else WORSE
    return TOO_FEW if math.isnan(p) else UNDECIDED


def _widest_shared(finished: Mapping[str, frozenset[int]], baseline: str | None) -> frozenset[int]:
    """The places that let the most cells be compared, so that one broken system does not empty the table."""
    sets = list(dict.fromkeys(places for places in finished.values() if places))
    candidates = [frozenset.intersection(*sets), *(ours & theirs for ours in sets for theirs in sets)]

    def merit(places: frozenset[int]) -> tuple[bool, bool, int]:
        systems = [system for system in finished if places <= finished[system]]
        return len(systems) > 1, baseline in systems, len(systems) * len(places)

    return max((places for places in candidates if places), key=merit)
