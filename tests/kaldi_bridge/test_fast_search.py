"""The fast search against an exhaustive one, on small random graphs."""

import io
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kaldi_bridge import KaldiError
from kaldi_bridge.fast import search
from kaldi_bridge.fast.records import Records, fill_records, row_count
from kaldi_bridge.fast.search import Searcher
from kaldi_bridge.fst_files import ARC, STATE, ConstFst
from kaldi_bridge.settings import SearchSettings
from kaldi_bridge.tables import key_of, matrix_entry, stream_matrices

pytestmark = pytest.mark.slow

PDFS = np.array([0, 0, 1, 1, 2, 3, 4], np.int32)
WIDE = SearchSettings(lm_weight=2, beam=1000, max_active=10**6, min_active=1)
seeds = st.integers(0, 2**32)


def random_graph(random, size, fan_out=3):
    """Each state's arcs and final cost. Epsilon arcs follow a hidden order, and may have negative costs."""
    order, arcs = random.permutation(size), []
    for state in range(size):
        arcs.append([])
        for target in random.integers(size, size=random.integers(1, fan_out + 1)):
            label = 0 if order[state] < order[target] and random.random() < 0.5 else random.integers(1, 7)
            arcs[-1].append((label, random.integers(4), random.uniform(-0.5, 3), target))
    return arcs, np.where(random.random(size) < 0.3, random.uniform(0, 3, size), np.inf)


def records_of(arcs, finals):
    firsts = np.cumsum([0, *map(len, arcs)])
    states = [
        (final, first, len(own), sum(not arc[0] for arc in own), 0)
        for final, first, own in zip(finals, firsts, arcs, strict=False)
    ]
    fst = ConstFst(0, np.array(states, STATE), np.array([arc for own in arcs for arc in own], ARC))
    records = Records(*(np.zeros((row_count(fst), columns), np.int32) for columns in (3, 2)))
    fill_records(records, fst, PDFS)
    return records


def all_paths(arcs, finals, scores):
    """The cost, words and transitions of each. If none ends in a final state, any end will do."""

    def walk(state, cost, words, labels):
        if len(labels) == len(scores):
            yield state, cost, words, labels
        for label, word, weight, target in arcs[state]:
            said = words + [word] * bool(word)
            if not label:
                yield from walk(target, cost + weight, said, labels)
            elif len(labels) < len(scores):
                acoustic = -scores[len(labels), PDFS[label]] / WIDE.lm_weight
                yield from walk(target, cost + weight + acoustic, said, [*labels, label])

    paths = list(walk(0, 0.0, [], []))
    complete = [(cost + finals[end], *rest) for end, cost, *rest in paths if finals[end] < np.inf]
    return sorted(complete or [path[1:] for path in paths])


def random_scores(random, frames):
    return random.normal(-50, 4, (frames, PDFS.max() + 1)).astype(np.float32)


@given(seeds, st.integers(1, 7), st.integers(1, 5))
def test_the_best_path_and_the_posteriors_are_those_of_all_paths(seed, size, frames):
    random = np.random.default_rng(seed)
    graph, scores = random_graph(random, size), random_scores(random, frames)
    paths, records = all_paths(*graph, scores), records_of(*graph)
    best, everything = (Searcher(records, WIDE, beam).search([scores[:2], scores[2:]]) for beam in (0, 1000))
    if not paths:
        assert best is everything is None
        return
    tied = [path[1:] for path in paths if path[0] < paths[0][0] + 1e-3]
    for lattice in (best, everything):
        assert tuple(part.tolist() for part in lattice.best_path()) in tied
    expected = Counter()
    total = sum(math.exp(paths[0][0] - cost) for cost, _, _ in paths)
    for cost, _, labels in paths:
        expected.update(dict.fromkeys(enumerate(labels), math.exp(paths[0][0] - cost) / total))
    times, labels, weights = everything.posteriors()
    assert dict(zip(zip(times, labels, strict=True), weights, strict=True)) == pytest.approx(
        expected, abs=1e-3
    )


@given(seeds, st.floats(0.5, 5))
def test_a_lattice_has_the_transitions_of_the_paths_within_its_beam(seed, beam):
    random = np.random.default_rng(seed)
    graph, scores = random_graph(random, 5), random_scores(random, 5)
    if paths := all_paths(*graph, scores):
        times, labels, _ = Searcher(records_of(*graph), WIDE, beam).search([scores]).posteriors()
        surely, perhaps = (
            {
                pair
                for cost, _, path in paths
                if cost < paths[0][0] + beam + margin
                for pair in enumerate(path)
            }
            for margin in (-1e-3, 1e-3)
        )
        assert surely <= set(zip(times, labels, strict=True)) <= perhaps


@given(seeds, st.sampled_from([0, 2.0]))
def test_the_size_of_its_memory_changes_no_result(seed, lattice_beam):
    random = np.random.default_rng(seed)
    records, scores = records_of(*random_graph(random, 3000, fan_out=8)), random_scores(random, 60)
    pruned = SearchSettings(lm_weight=8, beam=6, max_active=400, min_active=30)
    ample = Searcher(records, pruned, lattice_beam).search([scores])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "_FIRST_HISTORY", 4)
        patch.setattr(search, "_FIRST_WIDTH", 4)
        searcher = Searcher(records, pruned, lattice_beam)
    for _ in range(2):
        np.testing.assert_equal(vars(searcher.search([scores])), vars(ample))


@pytest.mark.parametrize(
    ("settings", "last_survivor"),
    [
        (SearchSettings(1, beam=2.05, max_active=99, min_active=1), 20),
        (SearchSettings(1, beam=50, max_active=7, min_active=1), 7),
        (SearchSettings(1, beam=0.01, max_active=99, min_active=12), 12),
    ],
)
def test_a_path_survives_as_far_as_kaldis_rules_let_it(settings, last_survivor):
    """Forty paths start 0.1 apart. One of them is redeemed in the next frame."""
    for redeemed in (last_survivor, last_survivor + 1):
        start = [(1, 0, 0.1 * rank, rank + 1) for rank in range(40)]
        middle = [[(1, rank + 1, 0 if rank == redeemed else 9, 41)] for rank in range(40)]
        records = records_of([start, *middle, []], [np.inf] * 41 + [0])
        words, _ = Searcher(records, settings).search([np.zeros((2, 5), np.float32)]).best_path()
        assert words.tolist() == [redeemed + 1 if redeemed == last_survivor else 1]


def test_of_homophones_that_tie_the_first_wins_as_in_kaldi():
    records = records_of([[(1, 5, 1.0, 1), (1, 6, 1.0, 1)], []], [np.inf, 0])
    for beam in (0, 3):
        assert Searcher(records, WIDE, beam).search([np.zeros((1, 5), np.float32)]).best_path()[
            0
        ].tolist() == [5]


def test_likelihoods_that_a_dead_search_leaves_unread_are_passed_over():
    matrices = {key_of(n): random_scores(np.random.default_rng(n), 600) for n in range(2)}
    stream = stream_matrices(io.BytesIO(b"".join(matrix_entry(*each) for each in matrices.items())))
    next(next(stream)[1])
    key, blocks = next(stream)
    np.testing.assert_array_equal(np.concatenate(list(blocks)), matrices[key])


def test_a_graph_that_cannot_be_searched_is_refused():
    with pytest.raises(KaldiError, match="cycle of epsilon arcs"):
        records_of([[(0, 0, 1, 1)], [(0, 0, 1, 0)]], [0, 0])
    with pytest.raises(KaldiError, match="transitions that the model lacks"):
        records_of([[(7, 0, 1, 0)]], [0])
