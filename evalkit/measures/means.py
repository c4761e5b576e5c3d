"""Pool a signal measure so that every system is judged on the same utterances."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evalkit.measures.signal_quality import MEASURES


@dataclass(frozen=True)
class Mean:
    """A measure over a cell, and how many of its utterances had no ordinary value."""

    value: float
    undefined: int = 0
    """Left out for every system, since the reference has nothing to measure."""
    failed: int = 0
    """Counted at the worst value, since the output has nothing to measure."""
    infinite: int = 0
    """Without any error of the kind that is measured."""


def mean_of(name: str, values: Sequence[float | None]) -> Mean:
    defined = [value for value in values if value is not None]
    # A run from another version may hold a measure that this one does not know.
    failed = defined.count(MEASURES[name].worst) if name in MEASURES else 0
    return Mean(bounded_mean(defined), len(values) - len(defined), failed, defined.count(math.inf))


def bounded_mean(values: Sequence[float]) -> float:
    """The mean, with infinity as the highest finite value: one untouched utterance must not decide it."""
    finite = [value for value in values if value != math.inf]
    if not finite:
        return math.inf if values else math.nan
    return float(np.minimum(values, np.max(finite)).mean())


def count_muted(measures: Mapping[str, Sequence[float | None]]) -> int:
    """The utterances that have the worst value of every measure that is defined for them."""
    failures = (
        [None if value is None else value == MEASURES[name].worst for value in values]
        for name, values in measures.items()
        if name in MEASURES
    )
    return sum(True in row and False not in row for row in zip(*failures, strict=True))
