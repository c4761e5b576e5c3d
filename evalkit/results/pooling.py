"""Pool cells over conditions. A system that lacks one of them gets no value, lest an average flatter."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import itemgetter
from statistics import fmean
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evalkit.measures.means import bounded_mean
from evalkit.measures.protocol import MeasureInfo
from evalkit.measures.significance import interval, pool


class Numbered(NamedTuple):
    """Names that recur, each as its place among the distinct ones."""

    numbers: NDArray[np.int32]
    names: list[str]

    @classmethod
    def of(cls, parts: Iterable[list[str]]) -> Numbered:
        numbers, names = pd.factorize(np.array([*itertools.chain.from_iterable(parts)], object))
        return cls(numbers.astype(np.int32), names.tolist())


def records(table: pd.DataFrame) -> list[Any]:
    """Its rows, with the columns as attributes."""
    return [
        SimpleNamespace(**dict(zip(table.columns, row, strict=True)))
        for row in table.to_numpy(object).tolist()
    ]


def noisy_or_all(rows: pd.DataFrame) -> pd.DataFrame:
    """Averages leave clean speech out, unless there is nothing else."""
    return rows[rows.noisy] if rows.noisy.any() else rows


def pool_errors(scores: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """A row for each system in each group of `by`: its `tally` by speaker, and its error rate as `value`."""
    pooled = _pool(scores, by, tally=pool, heard_noise=any)
    bounds = [interval(counts) for counts in pooled.tally]
    rates = [counts.rate for counts in pooled.tally]
    return pooled.assign(value=rates, ci_low=[low for low, _ in bounds], ci_high=[high for _, high in bounds])


def pool_accuracies(scores: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """As `pool_errors`, with the plain mean of the cells' word accuracies, as Aurora-2 takes it."""
    return _pool(scores.assign(value=100 - scores.wer), by, value=fmean)


def pool_means(means: pd.DataFrame, by: Sequence[str], infos: Mapping[str, MeasureInfo]) -> pd.DataFrame:
    """As `pool_errors`, with the mean over all utterances, less any cell that no system can measure."""
    by = [*by, "measure"]
    means = (
        means
        if means.measurable.all()
        else means[means.measurable | ~means.groupby(by).measurable.transform("any")]
    )
    pooled = _pool(
        means, by, mean=list, failed=sum, observations=lambda own: [float(each.sizes.sum()) for each in own]
    )
    parts = zip(pooled["mean"], pooled.measure, pooled.observations, strict=True)
    return pooled.assign(value=[bounded_mean(each, infos[name], sizes) for each, name, sizes in parts])


def _pool(rows: pd.DataFrame, by: Sequence[str], **reductions: Callable[[list[Any]], Any]) -> pd.DataFrame:
    """The first row of each system that has every place of its group, with these columns reduced."""
    wanted = rows.groupby(list(by)).place.transform("nunique").to_numpy()
    groups: Any = rows.groupby([*by, "system"]).indices.values()
    complete = sorted((each for each in groups if len(each) == wanted[each[0]]), key=itemgetter(0))
    columns = {name: rows[name].to_numpy(object) for name in reductions}
    reduced = {
        name: [reduce(columns[name][each].tolist()) for each in complete]
        for name, reduce in reductions.items()
    }
    return rows.iloc[[each[0] for each in complete]].assign(cells=list(map(len, complete)), **reduced)
