"""Align many pairs of numbered words at once, with the ties that Kaldi's `compute-wer` counts by.

Kaldi's `align-text` and `kaldialign.align` break ties otherwise, and would contradict the counts.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

type Numbers = NDArray[np.integer]

KINDS = "CSDI"
CORRECT, SUBSTITUTION, DELETION, INSERTION = range(4)
NO_WORD = -1
MOST_ALIGNED_TOKENS = 20_000
"""Memory for an alignment grows with the square."""

_CELLS_AT_ONCE = 2**21


class Texts(NamedTuple):
    words: Numbers
    """Of all utterances, end to end."""
    lengths: Numbers

    @classmethod
    def of(cls, texts: Sequence[Sequence[str]], numbers: Mapping[str | None, int]) -> Texts:
        words = map(numbers.__getitem__, itertools.chain.from_iterable(texts))
        return cls(np.fromiter(words, np.int32), np.fromiter(map(len, texts), int))

    def padded(self, chosen: Numbers) -> Numbers:
        """A column for each chosen utterance, with its words from row 1 on."""
        starts, rows = (self.lengths.cumsum() - self.lengths)[chosen], self.lengths[chosen].max() + 1
        return np.append(NO_WORD, self.words).take(starts + np.arange(rows)[:, None], mode="clip")


class Steps(NamedTuple):
    """Of alignments. Those of one utterance stand together and in order."""

    utterance: Numbers
    kind: Numbers
    said: Numbers
    heard: Numbers


def align_texts(said: Texts, heard: Texts, chosen: Numbers) -> Steps:
    """For the chosen utterances, of which none is longer than MOST_ALIGNED_TOKENS."""
    batches = _batches(chosen, np.maximum(said.lengths, heard.lengths)[chosen])
    parts = [_align(said, heard, batch) for batch in batches] or [Steps(*np.zeros((4, 0), int))]
    return Steps(*map(np.concatenate, zip(*parts, strict=True)))


def _batches(chosen: Numbers, lengths: Numbers) -> Iterator[Numbers]:
    """Of about equal lengths."""
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        count = max(1, _CELLS_AT_ONCE // (int(lengths[order[0]]) + 1) ** 2)
        yield chosen[order[:count]]
        order = order[count:]


def _align(said: Texts, heard: Texts, batch: Numbers) -> Steps:
    rows, columns = said.padded(batch).astype(np.int32), heard.padded(batch).astype(np.int32)
    kinds = _best_moves(rows, columns)
    i, j, own, steps = said.lengths[batch], heard.lengths[batch], np.arange(len(batch)), []
    while (unfinished := i + j > 0).any():
        kind = kinds[i, j, own]
        takes_said, takes_heard = unfinished & (kind != INSERTION), unfinished & (kind != DELETION)
        words = np.where(takes_said, rows[i, own], NO_WORD), np.where(takes_heard, columns[j, own], NO_WORD)
        steps.append((np.where(unfinished, batch, -1), kind, *words))
        i, j = i - takes_said, j - takes_heard
    fields = np.array(steps[::-1], np.int32).reshape(-1, 4, len(batch)).transpose(1, 2, 0)
    return Steps(*(field[fields[0] >= 0] for field in fields))


def _best_moves(rows: Numbers, columns: Numbers) -> Numbers:
    """By words said, words heard and utterance: the last step of the best alignment."""
    kinds = np.full((len(rows), *columns.shape), INSERTION, np.int8)
    costs = np.broadcast_to(np.arange(len(columns), dtype=np.uint16)[:, None], columns.shape)
    for row, word in zip(kinds[1:], rows[1:], strict=True):
        differs, deleted = columns != word, costs + 1
        paired, costs = costs[:-1] + differs[1:], deleted.copy()
        np.minimum(costs[1:], paired, out=costs[1:])
        for doubling in range((len(columns) - 1).bit_length()):
            inserted = 1 << doubling
            np.minimum(costs[inserted:], costs[:-inserted] + inserted, out=costs[inserted:])
        # On a tie an insertion wins, then a deletion.
        np.maximum(differs, (costs == deleted) * np.int8(DELETION), out=row)
        np.maximum(row[1:], (costs[1:] == costs[:-1] + 1) * np.int8(INSERTION), out=row[1:])
    return kinds
