"""A hypothesis beside its reference, with what differs from another hypothesis, and when each error was."""

import difflib
import itertools
from collections.abc import Sequence
from typing import NamedTuple

from evalkit.measures.word_errors import Step
from evalkit.results.why.transcripts import Reading

MOST_STEPS = 400


class ShownStep(NamedTuple):
    kind: str
    said: str | None
    heard: str | None
    differs: bool
    """From the other system's alignment."""


class Mark(NamedTuple):
    """An error in time, in seconds."""

    kind: str
    text: str
    start: float
    end: float


def shown_steps(steps: Sequence[Step], other: Sequence[Step] | None) -> list[ShownStep]:
    steps = steps[:MOST_STEPS]
    same = _matches(steps, steps if other is None else other[: 2 * MOST_STEPS])
    return [ShownStep(*step, place not in same) for place, step in enumerate(steps)]


def marks_in_time(reading: Reading, seconds: float) -> list[Mark]:
    """A deletion has no time of its own, and lies in the gap between the words around it."""
    steps, timed = (reading.steps or ())[:MOST_STEPS], reading.timed_words
    if timed is None:
        return []
    tokens = [
        (token, start + duration * place / len(own), start + duration * (place + 1) / len(own))
        for own, (start, duration) in timed
        for place, token in enumerate(own)
    ]
    # Hub5's rules respell some words, which then get no time.
    matched = _matches(
        [(heard or "").casefold() for _, _, heard in steps], [token.casefold() for token, _, _ in tokens]
    )
    times, marks = {place: tokens[token][1:] for place, token in matched.items()}, []
    for kind, run in itertools.groupby(range(len(steps)), lambda place: steps[place][0]):
        places = list(run)
        if kind == "D":
            start = max((end for place, (_, end) in times.items() if place < places[0]), default=0.0)
            end = min((start for place, (start, _) in times.items() if place > places[-1]), default=seconds)
            marks.append(
                Mark(kind, " ".join(steps[place][1] or "" for place in places), start, max(start, end))
            )
        elif kind != "C":
            marks += [Mark(kind, steps[place][2] or "", *times[place]) for place in places if place in times]
    return marks


def _matches(ours: Sequence[object], theirs: Sequence[object]) -> dict[int, int]:
    blocks = difflib.SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
    return {a + offset: b + offset for a, b, size in blocks for offset in range(size)}
