"""A graph as rows of integers, laid out so that a search touches few lines of memory.

A state is a head row and then its arcs, the emitting ones first. States stand in depth-first order, so the
states of a phone are neighbours. Costs are in fixed point, which makes their sums exact.
"""

from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from kaldi_bridge.errors import KaldiError
from kaldi_bridge.fst_files import ConstFst
from kaldi_bridge.tables import Integers

UNIT = 2**16
"""A cost of 1."""
MOST_COST = 4000 * UNIT
"""Of one arc or one frame. A few of them add without overflow."""
NEVER = 2**30

# Columns of `Records.arcs`. A target is twice the row of a state's head, plus 1 if it has epsilon arcs.
TARGET, WEIGHT, PDF = 0, 1, 2
EMITTING, EPSILONS, HEIGHT = 0, 1, 2
"""In a head: the numbers of arcs, and the length of the longest epsilon path from the state."""
# Columns of `Records.labels`.
TRANSITION, WORD = 0, 1
FINAL = 0
"""In a head: the cost of ending there."""


class Records(NamedTuple):
    """Row 0 is an epsilon arc to the start state."""

    arcs: Integers
    labels: Integers
    """Only the paths that are kept need these."""


def row_count(fst: ConstFst) -> int:
    if (rows := 1 + len(fst.states) + len(fst.arcs)) >= NEVER:
        raise KaldiError(f"it has {rows:,} states and arcs, and the limit is {NEVER:,}")
    return rows


def fill_records(records: Records, fst: ConstFst, pdfs: Integers) -> None:
    """`pdfs` is indexed by transition id, and `records` has `row_count` rows of zeros."""
    if fst.start < 0:
        raise KaldiError("it is empty")
    if fst.arcs["input"].max(initial=0) >= len(pdfs):
        raise KaldiError("it has transitions that the model lacks")
    heights = _heights(fst.states, fst.arcs)
    if heights.min() < 0:
        raise KaldiError("it has a cycle of epsilon arcs")
    _fill(*records, fst.start, fst.states, fst.arcs, pdfs, heights, _heads(*fst))


@numba.njit(cache=True, nogil=True)
def _heights(states: NDArray[Any], arcs: NDArray[Any]) -> Integers:
    """All -1 if they have no bound."""
    heights = np.zeros(len(states), np.int32)
    sources = np.flatnonzero(states["epsilons"])
    for _ in range(1000):
        changed = False
        for state in sources:
            for arc in arcs[states[state]["first"] :][: states[state]["arcs"]]:
                if arc["input"] == 0 and heights[state] <= heights[arc["next"]]:
                    heights[state], changed = heights[arc["next"]] + 1, True
        if not changed:
            return heights
    return np.full(len(states), -1, np.int32)


@numba.njit(cache=True, nogil=True)
def _heads(start: int, states: NDArray[Any], arcs: NDArray[Any]) -> Integers:
    """The row of each state. 0 for those that no path reaches."""
    heads = np.zeros(len(states), np.int32)
    stack, row = [np.int32(start)], 1
    while stack:
        state = stack.pop()
        if not heads[state]:
            heads[state] = row
            row += 1 + states[state]["arcs"]
            for arc in arcs[states[state]["first"] :][: states[state]["arcs"]]:
                if not heads[arc["next"]]:
                    stack.append(arc["next"])
    return heads


@numba.njit(cache=True, nogil=True)
def _fill(
    rows: Integers,
    labels: Integers,
    start: int,
    states: NDArray[Any],
    arcs: NDArray[Any],
    pdfs: Integers,
    heights: Integers,
    heads: Integers,
) -> None:
    targets = 2 * heads + (heights > 0)
    rows[0, TARGET] = targets[start]
    for state in np.flatnonzero(heads):
        head, own = heads[state], states[state]
        emitting = own["arcs"] - own["epsilons"]
        rows[head, EMITTING], rows[head, EPSILONS], rows[head, HEIGHT] = (
            emitting,
            own["epsilons"],
            heights[state],
        )
        labels[head, FINAL] = _fixed(own["final"]) if own["final"] < np.inf else NEVER
        next_emitting, next_epsilon = head + 1, head + 1 + np.int64(emitting)
        for arc in arcs[own["first"] :][: own["arcs"]]:
            if arc["input"]:
                row, next_emitting = next_emitting, next_emitting + 1
            else:
                row, next_epsilon = next_epsilon, next_epsilon + 1
            rows[row, TARGET], rows[row, WEIGHT] = targets[arc["next"]], _fixed(arc["weight"])
            rows[row, PDF] = pdfs[arc["input"]]
            labels[row, TRANSITION], labels[row, WORD] = arc["input"], arc["output"]


@numba.njit(cache=True, nogil=True)
def _fixed(cost: float) -> int:
    return round(max(-MOST_COST, min(cost * UNIT, MOST_COST)))
