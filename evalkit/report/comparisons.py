"""Rank the systems, and test them against the baseline."""

import dataclasses
import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from evalkit.measures.significance import (
    ALPHA,
    Difference,
    Tally,
    benjamini_hochberg,
    compare,
    holm,
    interval,
)
from evalkit.report.outcomes import Place, System
from evalkit.report.results import Results
from evalkit.results.records import RecognizerInfo

BETTER, WORSE, UNDECIDED = "better", "worse", "not significant"
BASELINE, UNTESTED, TOO_FEW = "baseline", "not tested", "too few speakers"


@dataclass(frozen=True)
class Standing:
    """A system's error rate over some places, and how it compares there with the baseline's."""

    system: System
    label: str
    """With its marks."""
    places: tuple[Place, ...]
    tally: Tally
    low: float
    high: float
    baseline: Tally | None
    difference: Difference | None
    """None for the baseline itself, and where it has no result."""
    p_adjusted: float = math.nan

    @property
    def finding(self) -> str:
        if self.baseline is None:
            return UNTESTED
        if self.difference is None:
            return BASELINE
        if math.isnan(self.difference.p):
            return TOO_FEW
        if self.p_adjusted < ALPHA:
            return BETTER if self.tally.errors.sum() < self.baseline.errors.sum() else WORSE
        return UNDECIDED


@dataclass(frozen=True)
class Ranking:
    recognizer: RecognizerInfo
    test_set: str | None
    """None for all test sets together."""
    places: list[Place]
    standings: list[Standing]
    """Best first."""
    omitted: list[Place]
    """Places left out for every system, because some have no result there."""
    unranked: list[str]
    """Systems that lack a result in some of `places`."""


def rank(results: Results, recognizer: RecognizerInfo, test_set: str | None = None) -> Ranking | None:
    """Rank over the same noisy conditions for all, with Holm's correction. None without results."""
    wanted = noisy_or_all(results.recognized(recognizer, test_set))
    if not wanted:
        return None
    finished = {
        system: frozenset(
            place for place in wanted if place in found and recognizer.name in found[place].scores
        )
        for system, found in results.outcomes.items()
    }
    shared = _widest_shared(finished, results.baseline)
    places = [place for place in wanted if place in shared]
    standings = stand(results, recognizer, [places], holm)
    return Ranking(
        recognizer,
        test_set,
        places,
        sorted(standings, key=lambda standing: standing.tally.rate),
        omitted=[place for place in wanted if place not in shared],
        unranked=[
            results.marked(s, wanted, recognizer) for s in results.systems if not shared <= finished[s]
        ],
    )


def rankings(results: Results, by_test_set: bool = False) -> list[Ranking]:
    """One for each recogniser; or one for each recogniser and test set, if there are several sets."""
    if by_test_set and len(results.test_sets) < 2:
        return []
    scopes: Sequence[str | None] = results.test_sets if by_test_set else [None]
    found = (rank(results, recognizer, scope) for recognizer in results.recognizers for scope in scopes)
    return [ranking for ranking in found if ranking]


def by_condition(results: Results, recognizer: RecognizerInfo, test_set: str) -> list[Standing]:
    """Every system in every condition, with draws pooled, at a false discovery rate of ALPHA."""
    places = results.recognized(recognizer, test_set)
    groups = group(places, lambda place: dataclasses.replace(place.condition, draw=0))
    return stand(results, recognizer, groups.values(), benjamini_hochberg)


def stand(
    results: Results,
    recognizer: RecognizerInfo,
    groups: Iterable[Sequence[Place]],
    correct: Callable[[list[float]], Any],
) -> list[Standing]:
    """Each system that is complete in each group of places. Together they are one family of tests."""
    standings = []
    for places in groups:
        baseline = results.tally(results.baseline, recognizer, places) if results.baseline else None
        for system in results.systems:
            if counts := results.tally(system, recognizer, places):
                difference = compare(counts, baseline) if baseline and system != results.baseline else None
                label = results.marked(system, places, recognizer)
                low, high = interval(counts)
                standings.append(
                    Standing(system, label, tuple(places), counts, low, high, baseline, difference)
                )
    adjusted = correct([each.difference.p if each.difference else math.nan for each in standings])
    return [dataclasses.replace(s, p_adjusted=float(p)) for s, p in zip(standings, adjusted, strict=True)]


def noisy_or_all(places: Sequence[Place]) -> list[Place]:
    """Averages leave clean speech out, unless there is nothing else."""
    return [place for place in places if place.noisy] or list(places)


def group[T, K: Hashable](items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def _widest_shared(finished: Mapping[System, frozenset[Place]], baseline: System | None) -> frozenset[Place]:
    """The places that let the most cells be compared, so that one broken system does not empty the table."""
    sets = list(dict.fromkeys(places for places in finished.values() if places))
    candidates = [frozenset.intersection(*sets), *(ours & theirs for ours in sets for theirs in sets)]

    def merit(places: frozenset[Place]) -> tuple[bool, bool, int]:
        systems = [system for system in finished if places <= finished[system]]
        return len(systems) > 1, baseline in systems, len(systems) * len(places)

    return max((places for places in candidates if places), key=merit)
