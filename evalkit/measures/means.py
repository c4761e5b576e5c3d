"""Pool a signal measure so that every system is judged on the same utterances."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evalkit.measures.protocol import MeasureInfo


class Mean(NamedTuple):
    """A measure over a cell, and how many of its utterances had no ordinary value."""

    mean: float
    undefined: int = 0
    """Left out for every system, since the reference has nothing to measure."""
    failed: int = 0
    """Counted at the worst value, since the output has nothing to measure. Without one, there is no mean."""
    infinite: int = 0
    """Without any error of the kind that is measured."""


def mean_of(info: MeasureInfo, values: Sequence[float | None]) -> Mean:
    defined = np.array([value for value in values if value is not None])
    failed = np.count_nonzero(np.isnan(defined) | (defined == info.worst))
    infinite = np.count_nonzero(np.isinf(defined))
    return Mean(bounded_mean(defined, info), len(values) - len(defined), int(failed), int(infinite))


def bounded_mean(values: ArrayLike, info: MeasureInfo, weights: Sequence[float] = ()) -> float:
    """The mean of `bounded` values."""
    found = bounded(values, info)
    return (
        float(np.average(found, weights=weights if len({*weights}) > 1 else None)) if found.size else math.nan
    )


def bounded(values: ArrayLike, info: MeasureInfo) -> NDArray[np.float64]:
    """A perfect, infinite value counts as the best finite one: one utterance must not decide a mean."""
    sign = -1 if info.higher_is_better is False else 1
    goodness = sign * np.asarray(values, np.float64)
    finite = goodness[goodness != math.inf]
    return sign * np.where(goodness == math.inf, finite.max() if finite.size else math.inf, goodness)


def count_muted(measures: Mapping[str, Sequence[float | None]], infos: Mapping[str, MeasureInfo]) -> int:
    """The utterances that have the worst value of every measure that has one and is defined for them."""
    failures = (
        [None if value is None else value == infos[name].worst for value in values]
        for name, values in measures.items()
        if infos[name].worst is not None
    )
    return sum(True in row and False not in row for row in zip(*failures, strict=True))
