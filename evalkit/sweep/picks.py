"""Choose the utterances whose audio a run keeps for its report."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from evalkit.mixing.conditions import Condition
from evalkit.results.pooling import records
from evalkit.results.results import Results
from evalkit.storage.digests import digest

_MOST_SECONDS, _LONGEST_SECONDS = 30 * 60, 120
"""Of all clips together, and of one."""
_MOST_SYSTEMS_FOR_ALL_PAIRS = 6
_TELLING_SNR_DB = 10
_READABLE_SECONDS = 1.5, 8


class Pick(NamedTuple):
    test_set: str
    condition: Condition
    utterance: str
    is_sample: bool


def pick_examples(results: Results, count: int) -> dict[Pick, list[str]]:
    """With the systems that are to be heard. They are those that changed most, or else a sample."""
    picks: dict[Pick, list[str]] = {}
    room, changed = float(_MOST_SECONDS), list(_most_changed(results, count))
    for row, index, systems in changed or _sample(results, count):
        pick = Pick(row.test_set, row.condition, row.members.utterances[index], not changed)
        seconds = float(row.members.seconds[index])
        new = [each for each in systems if each not in picks.get(pick, ())]
        if seconds <= _LONGEST_SECONDS and (size := seconds * (len(new) + (pick not in picks))) <= room:
            picks[pick], room = [*picks.get(pick, ()), *new], room - size
    return picks


def _most_changed(results: Results, count: int) -> Iterator[tuple[Any, int, list[str]]]:
    """Every comparison gets its first before any gets its second. Those without the baseline get only one."""
    pairs = list(itertools.combinations(results.systems, 2)) if count else []
    with_baseline = [pair for pair in pairs if pair[0] == results.baseline]
    others = (
        pairs[len(with_baseline) :]
        if results.baseline and len(results.systems) <= _MOST_SYSTEMS_FOR_ALL_PAIRS
        else []
    )
    for among, most in ((with_baseline, count), (others, 1)):
        ranked = []
        for recognizer, (against, system) in itertools.product(results.recognizers, among):
            if len(pairing := results.explainer.pairing(system, against, recognizer)):
                for sign in (1, -1):
                    cases = map(pairing.locate, pairing.most_changed(most, sign))
                    ranked.append([(pair.ours, index, [against, system]) for pair, index in cases])
        yield from filter(None, itertools.chain(*itertools.zip_longest(*ranked)))


def _sample(results: Results, count: int) -> Iterator[tuple[Any, int, list[str]]]:
    """Chosen without regard to any result, so as to flatter no enhancer."""
    places = records(results.cells.drop_duplicates("place"))
    nearest, taken = min(map(_distance, places), default=None), set()
    for row in itertools.islice(
        itertools.cycle(each for each in places if _distance(each) == nearest), count
    ):
        names, (shortest, longest) = row.members.utterances, _READABLE_SECONDS
        free = [
            (not shortest <= seconds <= longest, digest(name), index)
            for index, (name, seconds) in enumerate(zip(names, row.members.seconds, strict=True))
            if name not in taken
        ]
        if free:
            taken.add(names[index := min(free)[-1]])
            yield row, index, list(results.cells.system[results.cells.place == row.place])


def _distance(row: Any) -> tuple[bool, float]:
    return not row.noisy, math.inf if math.isnan(row.snr_db) else abs(row.snr_db - _TELLING_SNR_DB)
