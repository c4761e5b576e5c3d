"""The paths that a search kept: the best, their posteriors, and Kaldi's form of them."""

from dataclasses import dataclass

import numba
import numpy as np
from numpy.typing import NDArray

from kaldi_bridge.fst_files import vector_header
from kaldi_bridge.tables import Integers, Matrix, Posteriors


@dataclass(frozen=True)
class Lattice:
    """Links, of which none starts at the end of a later one. Paths start at node 0."""

    starts: Integers
    ends: Integers
    transitions: Integers
    """0 for a link that takes no frame."""
    words: Integers
    costs: Matrix
    """With `final_costs`, those of a path add up to how much worse it is than the best."""
    graph_costs: Matrix
    finals: Integers
    final_costs: Matrix
    final_graph_costs: Matrix

    def best_path(self) -> tuple[Integers, Integers]:
        """Its words, and its transition for each frame."""
        path = _trace_back(self.starts, self.ends, self.costs, self.finals[self.final_costs.argmin()])
        words, transitions = self.words[path], self.transitions[path]
        return words[words > 0], transitions[transitions > 0]

    def posteriors(self) -> Posteriors:
        """Of transitions, as `lattice-to-post`."""
        emitting = self.transitions > 0
        frames, weights = _forward_backward(
            self.starts, self.ends, emitting, self.costs, self.finals, self.final_costs
        )
        span = self.transitions.max() + 1
        pairs, places = np.unique((frames * span + self.transitions)[emitting], return_inverse=True)
        return Posteriors(pairs // span, pairs % span, np.bincount(places, weights[emitting]))

    def entry(self, key: str, lm_weight: float) -> bytes:
        """For an archive of Kaldi's. The acoustic costs of all paths are off by one constant."""
        order, nodes = np.argsort(self.starts, kind="stable"), self.ends.max() + 1
        counts = np.bincount(self.starts, minlength=nodes)
        # In words of four bytes, a state has two weights and a long count, and an arc has five fields.
        integers = np.zeros(4 * nodes + 5 * len(order), "<i4")
        weights = integers.view("<f4")
        states = 4 * np.arange(nodes) + 5 * (counts.cumsum() - counts)
        arcs = 4 * (self.starts[order] + 1) + 5 * np.arange(len(order))
        weights[states] = weights[states + 1] = np.inf
        integers[states + 2] = counts
        for places, total, graph in (
            (states[self.finals], self.final_costs, self.final_graph_costs),
            (arcs + 2, self.costs[order], self.graph_costs[order]),
        ):
            weights[places], weights[places + 1] = graph, (total - graph) * lm_weight
        for field, values in ((0, self.transitions), (1, self.words), (4, self.ends)):
            integers[arcs + field] = values[order]
        return f"{key} ".encode() + vector_header(b"lattice4", nodes, len(order)) + integers.tobytes()


@numba.njit(cache=True, nogil=True)
def _trace_back(starts: Integers, ends: Integers, costs: Matrix, node: int) -> Integers:
    """Of links that tie, as those of homophones may, the first wins. So it does in Kaldi."""
    best = np.zeros(ends.max() + 1, np.int64)
    for link in range(len(starts) - 1, -1, -1):
        if costs[link] == 0:
            best[ends[link]] = link
    path = []
    while node:
        path.append(best[node])
        node = starts[best[node]]
    return np.array(path[::-1])


@numba.njit(cache=True, nogil=True)
def _forward_backward(
    starts: Integers,
    ends: Integers,
    emitting: NDArray[np.bool],
    costs: Matrix,
    finals: Integers,
    final_costs: Matrix,
) -> tuple[Integers, Matrix]:
    """Each link's frame and posterior."""
    nodes = ends.max() + 1
    times, forward, backward = np.zeros(nodes, np.int64), np.full(nodes, -np.inf), np.full(nodes, -np.inf)
    forward[0], backward[finals] = 0, -final_costs
    for link in range(len(starts)):
        forward[ends[link]] = _log_sum(forward[ends[link]], forward[starts[link]] - costs[link])
        times[ends[link]] = times[starts[link]] + emitting[link]
    for link in range(len(starts) - 1, -1, -1):
        backward[starts[link]] = _log_sum(backward[starts[link]], backward[ends[link]] - costs[link])
    return times[starts], np.exp(forward[starts] - costs + backward[ends] - backward[0])


@numba.njit(cache=True, nogil=True)
def _log_sum(total: float, more: float) -> float:
    return more if total == -np.inf else np.logaddexp(total, more)
