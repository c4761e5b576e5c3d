"""Word times and alignments as one string for each utterance, which costs little until it is used."""

import itertools
from collections.abc import Iterable

from evalkit.measures.word_errors import Step

type Span = tuple[float, float]
"""A start and a duration, in seconds."""


def pack_times(times: Iterable[Span]) -> str:
    """In hundredths of a second."""
    return " ".join(f"{round(100 * start)} {round(100 * duration)}" for start, duration in times)


def unpack_times(text: str) -> list[Span]:
    return [(int(a) / 100, int(b) / 100) for a, b in itertools.batched(text.split(), 2, strict=True)]


def pack_steps(steps: Iterable[Step]) -> str:
    return " ".join(field or "" for step in steps for field in step)


def unpack_steps(text: str) -> list[Step]:
    fields = itertools.batched(text.split(" ") if text else (), 3, strict=True)
    return [(kind, said or None, heard or None) for kind, said, heard in fields]
