"""What changed in the audio between two systems: the symptoms, and each cepstral coefficient."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evalkit.measures.aligning import Numbers
from evalkit.measures.significance import ALPHA, mean_test
from evalkit.measures.sums import COEFFICIENTS, DistortionSums
from evalkit.measures.symptoms import NAMES
from evalkit.results.why.pairing import Pair
from evalkit.results.why.pockets import Floats

SYMPTOM_COLUMNS = ["symptom", "value", "against_value", "change", "change_low", "change_high"]
COEFFICIENT_COLUMNS = ["coefficient", "value", "against_value", "change"]
_FEWEST_UTTERANCES = 3


def symptoms_of(cells: Sequence[Pair]) -> tuple[Floats, Floats] | None:
    """Ours and theirs, as `symptoms.STORED` × cases. None if a cell lacks them."""
    if not cells or not all(isinstance(row.symptoms, np.ndarray) for pair in cells for row in pair):
        return None
    ours, theirs = (
        np.hstack([row.symptoms for row in rows], dtype=float) for rows in zip(*cells, strict=True)
    )
    return ours, theirs


def symptom_changes(
    cells: Sequence[Pair], utterances: Numbers, chosen: NDArray[np.bool] | None = None
) -> pd.DataFrame:
    """Over all cases or the chosen, with an interval over utterances."""
    if not (found := symptoms_of(cells)):
        return pd.DataFrame(columns=SYMPTOM_COLUMNS)
    ours, theirs = (each[: len(NAMES)] for each in found)
    known = np.isfinite(ours + theirs).all(axis=0) & (True if chosen is None else chosen)
    utterances = utterances[known]
    sizes, rows = np.bincount(utterances), []
    for name, a, b in zip(NAMES, ours[:, known], theirs[:, known], strict=True) if known.any() else ():
        change, margin = a.mean() - b.mean(), math.nan
        if np.count_nonzero(sizes) >= _FEWEST_UTTERANCES:
            totals, counts = np.bincount(utterances, a - b)[sizes > 0], sizes[sizes > 0]
            margin, _ = mean_test(
                (totals.sum() - totals) / (counts.sum() - counts), change, counts.astype(float)
            )
        rows.append((name, a.mean(), b.mean(), change, change - margin, change + margin))
    return pd.DataFrame(rows, columns=SYMPTOM_COLUMNS)


def mean_place(removed: Floats, late: Floats) -> float:
    """From each utterance's rise in removed speech and in its moment: where that lies, from 0 to 1.

    NaN unless it differs from the middle, in a test over utterances.
    """
    offsets = (late - removed / 2)[(removed != 0) | (late != 0)]
    if len(offsets) < _FEWEST_UTTERANCES or not 0 <= late.sum() <= removed.sum() or not removed.sum():
        return math.nan
    _, p = mean_test((offsets.sum() - offsets) / (len(offsets) - 1), offsets.mean(), np.ones(len(offsets)))
    return float(late.sum() / removed.sum()) if p < ALPHA else math.nan


def coefficient_changes(means: Sequence[Pair]) -> pd.DataFrame:
    """For rows of the distortion ratio: that of c1 to c12."""

    def ratios(rows: Sequence[Any]) -> list[float]:
        return sum((DistortionSums.of(row.sums) for row in rows), DistortionSums()).ratios

    if not means:
        return pd.DataFrame(columns=COEFFICIENT_COLUMNS)
    ours, theirs = (np.array(ratios(rows)) for rows in zip(*means, strict=True))
    columns = [f"c{index + 1}" for index in range(COEFFICIENTS)], ours, theirs, ours - theirs
    return pd.DataFrame(dict(zip(COEFFICIENT_COLUMNS, columns, strict=True))).dropna()
