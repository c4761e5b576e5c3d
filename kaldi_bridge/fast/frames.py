"""The search from frame to frame, with the pruning rules of Kaldi's `LatticeFasterDecoder`.

A node is a state at a frame, and a link is an arc between two nodes. Each step of a frame is a loop of its
own, nearly without branches, since a search spends its time on wrong predictions and on cache misses.
"""

from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from kaldi_bridge.compiling import search_kernel
from kaldi_bridge.fast.records import (
    EMITTING,
    EPSILONS,
    HEIGHT,
    MOST_COST,
    NEVER,
    PDF,
    TARGET,
    UNIT,
    WEIGHT,
)
from kaldi_bridge.tables import Integers, Matrix

# Columns of `Trellis.links` and `Trellis.tokens`. Until its node is known, a link's end is its arc's target.
START, END, ARC, COST = 0, 1, 2, 3
NODE, HEAD = 0, 1
# Entries of `Trellis.counts`.
LINKS, NODES, FIRST_NODE, TOKENS, BEST_TOKEN, BEAM = range(6)
# What `advance` may run out of.
NOTHING, HISTORY, WIDTH = range(3)

_BEAM_DELTA = UNIT // 2
_BUCKETS = 2048
_AHEAD = 20
"""Tokens or links whose memory is asked for early."""
_at = np.uint64
"""An unsigned index spares Numba the test for a negative one."""


class Beams(NamedTuple):
    scale: float
    """From a log-likelihood to a cost in fixed point."""
    beam: int
    max_active: int
    min_active: int


class Trellis(NamedTuple):
    links: Integers
    """In an order in which no link starts at the end of a later one."""
    costs: Integers
    """By node: of the best path to it, less that of the best token a frame earlier."""
    tokens: Integers
    """The nodes of the last frame that survived pruning."""
    targets: Integers
    """Of all nodes of the last frame, from `FIRST_NODE` on."""
    table: Integers
    """A hash table of those nodes. Entries of earlier frames count as empty, so it is never cleared."""
    waiting: Integers
    """Pairs of a node that has epsilon arcs, and its height."""
    counts: Integers


@search_kernel
def advance(arcs: Integers, scores: Matrix, beams: Beams, trellis: Trellis) -> tuple[int, int]:
    """Search frames × pdfs of log-likelihoods. Returns the frames done, and what ran out before the rest."""
    links, counts = trellis.links, trellis.counts
    acoustic, histogram = np.empty(scores.shape[1], np.int32), np.empty(_BUCKETS + 1, np.int32)
    frame, least_slots = 0, 256
    while frame < len(scores):
        first, is_started = counts[LINKS], counts[LINKS] > 0
        if is_started:
            _to_costs(scores[frame], beams.scale, acoustic)
            last, cutoff = _expand(arcs, acoustic, trellis.tokens, links, counts)
        else:
            links[0, START], links[0, END], links[0, ARC], links[0, COST] = 0, arcs[0, TARGET], 0, 0
            last, cutoff = 1, NEVER
        slots = least_slots
        while slots < 2.5 * (last - first):
            slots *= 2
        if slots > len(trellis.table):
            return frame, WIDTH
        if last < 0 or counts[NODES] + slots > len(trellis.costs):
            return frame, HISTORY
        base = counts[FIRST_NODE] = counts[NODES]
        costs = trellis.costs[base : base + slots]
        count = _merge(links[first:last], trellis.table[:slots], trellis.targets, costs, base)
        last, count, lacking = _follow_epsilons(arcs, trellis, slots, count, last, cutoff)
        counts[NODES] += count
        if lacking == HISTORY:
            return frame, HISTORY
        if lacking == WIDTH:
            least_slots = 2 * slots
            continue
        counts[LINKS] = last
        _keep_best(costs[:count], trellis.targets, beams, histogram, trellis.tokens, counts)
        frame, least_slots = frame + is_started, 256
    return frame, NOTHING


@numba.njit(fastmath=True)
def _to_costs(scores: Matrix, scale: float, costs: Integers) -> None:
    """Only differences within a frame matter, so they are taken from the best."""
    best = scores[0]
    for score in scores:
        best = max(best, score)
    for pdf in range(len(scores)):
        costs[pdf] = np.int32(min((best - scores[pdf]) * np.float32(scale), np.float32(MOST_COST)))


@search_kernel
def _expand(
    arcs: Integers, acoustic: Integers, tokens: Integers, links: Integers, counts: Integers
) -> tuple[int, int]:
    """Link the tokens' emitting arcs. Returns the number of links, or -1, and the new frame's cutoff."""
    arcs, links = arcs.reshape((len(arcs), 3)), links.reshape((len(links), 4))  # Constants to the compiler.
    count, beam, last, cutoff = counts[TOKENS], counts[BEAM], counts[LINKS], NEVER
    if count:
        head = tokens[counts[BEST_TOKEN], HEAD]
        for arc in range(head + 1, head + 1 + arcs[head, EMITTING]):
            cutoff = min(cutoff, arcs[arc, WEIGHT] + acoustic[arcs[arc, PDF]] + beam)
    for token in range(count):
        coming = tokens[_at(min(token + _AHEAD, count - 1)), HEAD]
        _prefetch(arcs, 3 * coming)
        _prefetch(arcs, 3 * coming + 16)
        node, head, before = tokens[token, NODE], tokens[token, HEAD], tokens[token, COST]
        emitting = arcs[_at(head), EMITTING]
        if last + emitting > len(links):
            return -1, cutoff
        arc = head
        while arc < head + emitting:  # A `range` would be unrolled, which costs more wrong predictions.
            arc += 1
            row, link = _at(arc), _at(last)
            cost = before + arcs[row, WEIGHT] + acoustic[_at(arcs[row, PDF])]
            links[link, START], links[link, END] = node, arcs[row, TARGET]
            links[link, ARC], links[link, COST] = arc, cost
            last += cost < cutoff
            cutoff = min(cutoff, cost + beam)
    return last, cutoff


@numba.njit(inline="always")
def _slot(target: int, table: Integers) -> Any:
    return (_at(target) * _at(0x9E3779B97F4A7C15) >> _at(36)) & _at(len(table) - 1)


@numba.njit(inline="always")
def _node_of(target: int, table: Integers, targets: Integers, base: int, count: int) -> Any:
    """Counted from `base`. A new one is `count`."""
    slot = _slot(target, table)
    node = table[slot] - base
    # While another target has the slot. As two conditions, it would branch on whether the node is new.
    while max(node + 1, 0) * (targets[_at(max(node, 0))] ^ target):
        slot = (slot + _at(1)) & _at(len(table) - 1)
        node = table[slot] - base
    node = np.int64(min(_at(node), _at(count)))
    table[slot], targets[_at(node)] = base + node, target
    return node


@search_kernel
def _merge(links: Integers, table: Integers, targets: Integers, costs: Integers, base: int) -> int:
    """Give each link its node, and each node its lowest cost. Returns the number of nodes."""
    costs[: len(links)], count = NEVER, 0
    for link in range(len(links)):
        _prefetch(table, _slot(links[_at(min(link + _AHEAD, len(links) - 1)), END], table))
        node = links[link, END] = _node_of(links[link, END], table, targets, base, count)
        count += node == count
    for link in range(len(links)):
        node = _at(links[link, END])
        costs[node] = min(costs[node], links[link, COST])
        links[link, END] += base
    return count


@search_kernel
def _follow_epsilons(
    arcs: Integers, trellis: Trellis, slots: int, count: int, last: int, cutoff: int
) -> tuple[int, int, int]:
    """From the highest states down, so each is final when it is left. Returns links, nodes and any lack."""
    links, targets, waiting, base = (
        trellis.links,
        trellis.targets,
        trellis.waiting,
        trellis.counts[FIRST_NODE],
    )
    table, costs, queued, top = trellis.table[:slots], trellis.costs[base:], 0, 0
    for node in range(count):
        waiting[_at(queued), 0] = node
        queued += targets[node] & 1
    for place in range(queued):
        head = targets[_at(waiting[place, 0])] >> 1
        _prefetch(arcs, 3 * (head + 1 + arcs[_at(head), EMITTING]))
        waiting[place, 1] = arcs[_at(head), HEIGHT]
        top = max(top, waiting[place, 1])
    for height in range(top, 0, -1):
        for place in range(queued):
            source = waiting[place, 0]
            if waiting[place, 1] != height or costs[source] >= cutoff:
                continue
            head = targets[source] >> 1
            first, epsilons = head + 1 + arcs[head, EMITTING], arcs[head, EPSILONS]
            if last + epsilons > len(links):
                return last, count, HISTORY
            if 4 * (count + epsilons) > 3 * slots:
                return last, count, WIDTH
            for arc in range(first, first + epsilons):
                cost, target = costs[source] + arcs[arc, WEIGHT], arcs[arc, TARGET]
                if cost >= cutoff:
                    continue
                node = _node_of(target, table, targets, base, count)
                if node == count:
                    costs[node], count = cost, count + 1
                    if target & 1:
                        waiting[queued, 0], waiting[queued, 1] = node, arcs[target >> 1, HEIGHT]
                        queued += 1
                costs[node] = min(costs[node], cost)
                links[last, START], links[last, END] = base + source, base + node
                links[last, ARC], links[last, COST] = arc, cost
                last += 1
    return last, count, NOTHING


@search_kernel
def _keep_best(
    costs: Integers, targets: Integers, beams: Beams, histogram: Integers, tokens: Integers, counts: Integers
) -> None:
    """Make tokens of the nodes within the beam, or within the one that `max_active` or `min_active` sets."""
    best, within = np.int32(NEVER), 0
    for node in range(len(costs)):
        best = min(best, costs[node])
    for node in range(len(costs)):
        within += costs[node] - best <= beams.beam
    limit = next_beam = beams.beam
    if within > beams.max_active:
        # All of the last bucket is kept, so this is a little wider than Kaldi's exact count.
        shift = 0
        while beams.beam >> shift >= _BUCKETS:
            shift += 1
        histogram[:] = 0
        for node in range(len(costs)):
            histogram[_at(min((costs[node] - best) >> shift, _BUCKETS))] += 1
        bucket = kept = 0
        while kept <= beams.max_active:
            kept, bucket = kept + histogram[bucket], bucket + 1
        limit = min(beams.beam, bucket << shift)
        next_beam = limit + _BEAM_DELTA
    elif within <= beams.min_active:
        limit = np.sort(costs)[beams.min_active] - best if len(costs) > beams.min_active else NEVER
        next_beam = limit + _BEAM_DELTA
    base, count = counts[FIRST_NODE], 0
    for node in range(len(costs)):
        token, cost = _at(count), costs[node] - best
        tokens[token, NODE], tokens[token, HEAD], tokens[token, COST] = base + node, targets[node] >> 1, cost
        if cost == 0:
            counts[BEST_TOKEN] = count
        count += cost <= limit
    counts[TOKENS], counts[BEAM] = count, next_beam


@intrinsic
def _prefetching(_: Any, array: Any, index: Any) -> Any:
    """Start to load an item, counted through all rows. It need not exist."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address, word = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(prefetch, [address, word(0), word(3), word(1)])
        return context.get_dummy_value()

    return numba.void(array, index), generate


_prefetch: Any = _prefetching
