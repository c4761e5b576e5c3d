"""What is kept of a cell's utterances, so that any part of them can be averaged and tested."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evalkit.measures.means import bounded
from evalkit.measures.protocol import MeasureInfo
from evalkit.results.records import Cell


@dataclass(frozen=True, eq=False)
class Members:
    """Each has an entry for each utterance."""

    utterances: list[str]
    speakers: list[str]
    groups: dict[str, list[str]]
    seconds: NDArray[np.float32] | None = None

    @classmethod
    def of(cls, cell: Cell) -> Members:
        """Every cell has the same names, which so take memory once."""
        utterances, speakers, *groups = (
            list(map(sys.intern, each)) for each in (cell.utterances, cell.speakers, *cell.groups.values())
        )
        seconds = None if cell.seconds is None else np.array(cell.seconds, np.float32)
        return cls(utterances, speakers, dict(zip(cell.groups, groups, strict=True)), seconds)

    @property
    def has_speakers(self) -> bool:
        """Without labels, each utterance is its own speaker."""
        return self.speakers != self.utterances


@dataclass(frozen=True, eq=False)
class Observations:
    """Of an error rate or a measure. Over any utterances, it is their total over their size."""

    sizes: NDArray[np.float32]
    totals: NDArray[np.float64]
    is_itemized: bool = True
    """False if only the cell's value was stored. Each utterance then has that, and nothing can be tested."""


def observe(cell: Cell, name: str, info: MeasureInfo, mean: float) -> Observations:
    """Of a measure whose value over the cell is `mean`."""
    values: Sequence[float | None] = cell.measures.get(name, ())
    if not values or (name in cell.sums and name not in cell.weights):
        return Observations(
            np.ones(len(cell.utterances), np.float32), np.full(len(cell.utterances), mean), False
        )
    is_defined = np.array([value is not None for value in values])
    sizes = np.where(is_defined, cell.weights.get(name, 1), 0).astype(np.float32)
    totals = np.zeros(len(values))
    totals[is_defined] = bounded([value for value in values if value is not None], info) * sizes[is_defined]
    if name in cell.weights and math.isfinite(mean) and sizes.any():
        totals += (mean - totals.sum() / sizes.sum(dtype=float)) * sizes  # The rest is rounding.
    return Observations(sizes, totals)
