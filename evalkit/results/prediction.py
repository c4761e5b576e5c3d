"""How well each signal measure predicts the error rate."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from evalkit.measures.protocol import MeasureInfo
from evalkit.results.pooling import noisy_or_all
from evalkit.results.rows import Row

FEWEST_POINTS = 3
"""Any two points correlate perfectly."""


def predict(scores: pd.DataFrame, means: pd.DataFrame, infos: Mapping[str, MeasureInfo]) -> Iterator[Row]:
    """For one recogniser's `scores`, a row of prediction.csv for each measure, with its `points` by system.

    Correlations are signed so that +1 means: the better the measure, the lower the error rate.
    """
    scores = noisy_or_all(scores)
    if len(scores) < FEWEST_POINTS or means.empty:
        return
    table = scores.pivot(index="place", columns="system", values="wer")
    measured = means.pivot(index="place", columns=["measure", "system"], values="mean")
    for measure in means.measure.unique():
        values = measured[measure].reindex_like(table).to_numpy(float)
        known = np.isfinite(values + table.to_numpy())
        rates, sign = np.where(known, table, np.nan), 1 if infos[measure].higher_is_better is False else -1
        badness = np.where(known, sign * values, np.nan)
        within = spearman(badness, rates)
        # For each pair with unequal error rates: 1 if the measure agrees, 0 if not, a half if it ties.
        votes = (np.sign(badness[:, :, None] - badness[:, None])[rates[:, :, None] > rates[:, None]] + 1) / 2
        yield {
            "recognizer": scores.recognizer.iloc[0],
            "measure": measure,
            "spearman_overall": spearman(badness.ravel(), rates.ravel())[0],
            "spearman_within": pd.Series(within).mean(),
            "pairs_agreeing_percent": 100 * pd.Series(votes).mean(),
            "cells": known.sum(),
            "undefined_cells": len(scores) - known.sum(),
            "conditions": np.isfinite(within).sum(),
            "points": {
                system: (values[own, column].tolist(), rates[own, column].tolist())
                for column, system in enumerate(table.columns)
                if (own := known[:, column]).any()
            },
        }


def spearman(first: ArrayLike, second: ArrayLike) -> NDArray[np.float64]:
    """For each row of two matrices with NaN in the same places. NaN for too few points, or no variation.

    scipy.stats has this, but takes longer to import than a whole report takes to write.
    """
    x, y = (pd.DataFrame(np.atleast_2d(each)).rank(axis=1).to_numpy() for each in (first, second))
    count = np.isfinite(x).sum(axis=1)
    x, y = (np.nan_to_num(ranks - (count[:, None] + 1) / 2) for ranks in (x, y))
    spread = np.sqrt((x * x).sum(axis=1) * (y * y).sum(axis=1))
    return (x * y).sum(axis=1) / np.where((count >= FEWEST_POINTS) & (spread > 0), spread, np.nan)
