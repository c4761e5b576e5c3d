"""Search one utterance after another, in memory that is bounded by what may still be on a good path."""

from collections.abc import Iterable

import numpy as np

from kaldi_bridge.compiling import search_kernel
from kaldi_bridge.errors import KaldiError
from kaldi_bridge.fast.frames import (
    ARC,
    COST,
    END,
    FIRST_NODE,
    HISTORY,
    LINKS,
    NODE,
    NODES,
    START,
    TOKENS,
    WIDTH,
    Beams,
    Trellis,
    advance,
)
from kaldi_bridge.fast.lattice import Lattice
from kaldi_bridge.fast.records import FINAL, MOST_COST, NEVER, TRANSITION, UNIT, WEIGHT, WORD, Records
from kaldi_bridge.settings import SearchSettings
from kaldi_bridge.tables import Integers, Matrix

_FIRST_HISTORY, _FIRST_WIDTH = 2**20, 2**17


class Searcher:
    """It reuses its memory, whose size changes no result."""

    def __init__(self, records: Records, settings: SearchSettings, lattice_beam: float = 0.0) -> None:
        self._records, self._lattice_beam = records, min(round(lattice_beam * UNIT), MOST_COST)
        beam = min(round(settings.beam * UNIT), MOST_COST)
        self._beams = Beams(UNIT / settings.lm_weight, beam, settings.max_active, settings.min_active)
        shapes = {"links": (_FIRST_HISTORY, 4), "costs": (_FIRST_HISTORY,), "tokens": (_FIRST_WIDTH, 4)}
        shapes |= {"targets": (_FIRST_WIDTH,), "table": (_FIRST_WIDTH,), "waiting": (_FIRST_WIDTH, 2)}
        arrays = {name: np.zeros(shape, np.int32) for name, shape in shapes.items()}
        self._trellis = Trellis(**arrays, counts=np.zeros(6, np.int64))

    def search(self, scores: Iterable[Matrix]) -> Lattice | None:
        """The paths within the lattice beam, for blocks of frames × pdfs. None if there is no path.

        If no final state is reached, every state counts as final, as with Kaldi's `--allow-partial`.
        """
        self._trellis.counts[:], self._trellis.table[:] = 0, 0
        self._trellis.counts[NODES], self._trellis.costs[0] = 1, 0
        for block in scores:
            if np.isnan(block.max(initial=0)):
                raise KaldiError("The model's likelihoods hold NaN.")
            while len(block):
                done, lacking = advance(self._records.arcs, block, self._beams, self._trellis)
                block, counts = block[done:], self._trellis.counts
                if counts[LINKS] and not counts[TOKENS]:
                    return None
                if lacking == WIDTH:
                    self._double("tokens", "targets", "table", "waiting")
                elif lacking == HISTORY:
                    freed = counts[LINKS] and self._forget()
                    if not freed or 4 * counts[LINKS] > len(self._trellis.links):
                        self._double("links", "costs")
        return self._lattice() if self._trellis.counts[LINKS] else None

    def _double(self, *names: str) -> None:
        arrays = {name: getattr(self._trellis, name) for name in names}
        self._trellis = self._trellis._replace(
            **{name: np.concatenate([array, np.zeros_like(array)]) for name, array in arrays.items()}
        )

    def _forget(self) -> bool:
        """Drop the links that are too poor for every token, as any may yet win. True if there were some."""
        trellis, before = self._trellis, self._trellis.counts[LINKS]
        nodes = trellis.tokens[: trellis.counts[TOKENS], NODE]
        nodes[:] = self._prune(nodes.copy(), np.zeros(len(nodes), np.int32))
        trellis.table[:] = 0
        return trellis.counts[LINKS] < before

    def _prune(self, ends: Integers, excess: Integers) -> Integers:
        links, costs, counts = self._trellis.links, self._trellis.costs, self._trellis.counts
        counts[LINKS], counts[NODES] = _prune(
            links[: counts[LINKS]], costs[: counts[NODES]], ends, excess, self._lattice_beam
        )
        return ends

    def _lattice(self) -> Lattice:
        trellis, (arcs, labels) = self._trellis, self._records
        ends = np.arange(trellis.counts[FIRST_NODE], trellis.counts[NODES], dtype=np.int32)
        finals = labels[trellis.targets[: len(ends)] >> 1, FINAL].astype(np.int64)
        if (finals == NEVER).all():
            finals[:] = 0
        ends, finals = ends[finals < NEVER], finals[finals < NEVER]
        excess = trellis.costs[ends] + finals
        excess -= excess.min()
        near = excess <= self._lattice_beam
        ends = self._prune(ends[near], excess[near].astype(np.int32))
        links = trellis.links[: trellis.counts[LINKS]]
        slack = links[:, COST] - trellis.costs[links[:, END]]
        return Lattice(
            links[:, START].copy(),
            links[:, END].copy(),
            labels[links[:, ARC], TRANSITION],
            labels[links[:, ARC], WORD],
            costs=slack / UNIT,
            graph_costs=arcs[links[:, ARC], WEIGHT] / UNIT,
            finals=ends,
            final_costs=excess[near] / UNIT,
            final_graph_costs=finals[near] / UNIT,
        )


@search_kernel
def _prune(links: Integers, costs: Integers, ends: Integers, excess: Integers, beam: int) -> tuple[int, int]:
    """Keep the links of paths within `beam`, where one to each of `ends` starts with its `excess`.

    Nodes are numbered afresh, in `ends` too. Returns the numbers of links and of nodes.
    """
    extra = np.full(len(costs), NEVER, np.int32)
    extra[ends] = excess
    first = len(links)
    for link in range(len(links) - 1, -1, -1):
        end = np.uint64(links[np.uint64(link), END])
        if extra[end] <= beam:
            total = extra[end] + links[link, COST] - costs[end]
            if total <= beam:
                extra[links[link, START]] = min(extra[links[link, START]], total)
                first -= 1
                for column in range(4):
                    links[first, column] = links[link, column]
    numbers, count = extra, 0
    for node in range(len(costs)):
        if extra[node] <= beam:
            numbers[node], costs[count] = count, costs[node]
            count += 1
    for link in range(len(links) - first):
        kept = first + link
        links[link, START], links[link, END] = numbers[links[kept, START]], numbers[links[kept, END]]
        links[link, ARC], links[link, COST] = links[kept, ARC], links[kept, COST]
    ends[:] = numbers[ends]
    return len(links) - first, count
