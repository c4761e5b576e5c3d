"""The alignments behind the counts, from the words that a run has stored."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from evalkit.errors import EvalkitError
from evalkit.measures.aligning import (
    CORRECT,
    INSERTION,
    KINDS,
    MOST_ALIGNED_TOKENS,
    NO_WORD,
    Numbers,
    Steps,
    Texts,
    align_texts,
)
from evalkit.measures.word_errors import Step, tokenize
from evalkit.results.packing import Span, unpack_steps, unpack_times
from evalkit.results.records import Cell, Recognition, Run
from evalkit.results.store import BUNDLE, read_file, require_unchanged

FIFTHS = 5
_WORD_BITS = 31

type _Key = tuple[int, str, str]
"""A run's number, a cell's file and a recogniser."""


class Mistakes(NamedTuple):
    """Of one recogniser in one cell."""

    by_fifth: Numbers
    """Utterances × fifths of the reference: its words that were substituted or deleted."""
    confusions: Numbers
    """Each kind of wrong step once, as a number for `Transcripts.spell`."""
    counts: Numbers
    unaligned: int
    """Utterances for which no alignment gives the stored counts."""


class Reading(NamedTuple):
    """What a recogniser made of one utterance."""

    reference: str
    hypothesis: str | None
    steps: Sequence[Step] | None
    """They agree with the stored counts. None if no alignment does."""
    timed_words: Sequence[tuple[Sequence[str], Span]] | None
    """The scored tokens of each word of the hypothesis, and its time, if the recogniser gives times."""


class Transcripts:
    """A cell is read when first asked for, and once for all that `want` has named by then.

    Its methods take rows of `Results.scores`, and give None where a run has kept no words.
    """

    def __init__(self, runs: Mapping[Path, Run]) -> None:
        self._runs = runs
        self._numbers: dict[str | None, int] = defaultdict(itertools.count().__next__, {None: NO_WORD})
        self._words: list[str | None] = []
        self._references: tuple[object, Texts] | None = None
        self._wanted: dict[tuple[int, str], set[int]] = defaultdict(set)
        self._mistakes: dict[_Key, Mistakes] = {}
        self._readings: dict[tuple[_Key, int], Reading] = {}

    def want(self, row: Any, index: int) -> None:
        self._wanted[row.run, row.file].add(index)

    def mistakes(self, row: Any) -> Mistakes | None:
        if (key := (row.run, row.file, row.recognizer)) not in self._mistakes:
            self._read(row.run, row.file)
        return self._mistakes.get(key)

    def reading(self, row: Any, index: int) -> Reading | None:
        if (key := ((row.run, row.file, row.recognizer), index)) not in self._readings:
            self.want(row, index)
            self._read(row.run, row.file)
        return self._readings.get(key)

    def spell(self, confusion: int) -> tuple[str | None, str | None]:
        """What was said, and what was heard."""
        said, heard = split_confusion(confusion)
        return self._word(said), self._word(heard)

    def _word(self, number: int) -> str | None:
        if len(self._words) < len(self._numbers):
            self._words = list(self._numbers)
        return self._words[number + 1]

    def _read(self, number: int, file: str) -> None:
        if file == BUNDLE:
            return
        folder, run = list(self._runs.items())[number]
        try:
            (cell,) = read_file(folder, run, file)
        except EvalkitError:
            require_unchanged(folder, run)
            raise
        for name, found in cell.recognitions.items():
            try:
                self._take((number, file, name), cell, found)
            except ValueError:
                raise EvalkitError(
                    f"{folder / file} is damaged: its times or alignments do not parse."
                ) from None

    def _take(self, key: _Key, cell: Cell, found: Recognition) -> None:
        count, wanted = len(cell.utterances), sorted(self._wanted[key[:2]])
        stored = np.array([found.words, found.substitutions, found.deletions, found.insertions])
        is_needed = stored[1:].any(axis=0)
        is_needed[wanted] = True
        steps = self._steps(cell, found, is_needed)
        kinds = np.bincount(steps.kind * count + steps.utterance, minlength=4 * count).reshape(4, count)
        kinds[CORRECT] = kinds[:INSERTION].sum(axis=0)
        agrees = (kinds == stored).all(axis=0)
        unaligned = int((~agrees & stored[1:].any(axis=0)).sum())
        self._mistakes[key] = Mistakes(*_mistakes(steps, agrees, stored[0]), unaligned)
        for index in wanted:
            own = (field[steps.utterance == index].tolist() for field in steps[1:])
            spelled = [(KINDS[kind], self._word(a), self._word(b)) for kind, a, b in zip(*own, strict=True)]
            text, times = found.hypotheses[index], unpack_times(found.times[index]) if found.times else []
            tokens = (tokenize(word, cell.unit, cell.normalization) for word in (text or "").split())
            timed = list(zip(tokens, times, strict=False)) if found.times else None
            self._readings[key, index] = Reading(
                cell.references[index], text, spelled if agrees[index] else None, timed
            )

    def _steps(self, cell: Cell, found: Recognition, is_needed: Any) -> Steps:
        if found.alignments is not None:
            rows = [
                (index, KINDS.index(kind), self._numbers[said], self._numbers[heard])
                for index in np.flatnonzero(is_needed).tolist()
                for kind, said, heard in unpack_steps(found.alignments[index])
            ]
            return Steps(*np.array(rows, int).reshape(-1, 4).T)
        if not cell.scoring.startswith("plain"):
            return Steps(*np.zeros((4, 0), int))
        if not self._references or self._references[0] != (cell.references, cell.unit, cell.normalization):
            self._references = (
                (cell.references, cell.unit, cell.normalization),
                self._texts(cell, cell.references),
            )
        said = self._references[1]
        heard = self._texts(
            cell,
            (
                text if needed else ""
                for text, needed in zip(found.hypotheses, is_needed.tolist(), strict=True)
            ),
        )
        fits = np.maximum(said.lengths, heard.lengths) <= MOST_ALIGNED_TOKENS
        return align_texts(said, heard, np.flatnonzero(is_needed & fits))

    def _texts(self, cell: Cell, texts: Iterable[str | None]) -> Texts:
        tokens = [tokenize(text, cell.unit, cell.normalization) if text else () for text in texts]
        return Texts.of(tokens, self._numbers)


def split_confusion[T: (int, Numbers)](confusion: T) -> tuple[T, T]:
    """The numbers of the word that was said and of the one that was heard."""
    return (confusion >> _WORD_BITS) - 1, (confusion & (2**_WORD_BITS - 1)) - 1


def words_by_fifth(words: Numbers) -> Numbers:
    """Utterances × fifths, for references of these lengths. A word lies where its middle does."""
    before = -((FIFTHS - 2 * words[:, None] * np.arange(FIFTHS + 1)) // (2 * FIFTHS))
    return np.diff(before, axis=1)


def _mistakes(steps: Steps, agrees: Any, words: Numbers) -> tuple[Numbers, Numbers, Numbers]:
    is_said, is_wrong = steps.kind != INSERTION, (steps.kind != CORRECT) & agrees[steps.utterance]
    owners = steps.utterance[is_said]
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    places = np.arange(len(owners)) - np.repeat(starts, np.diff(starts, append=len(owners)))
    owners, places = owners[is_wrong[is_said]], places[is_wrong[is_said]]
    fifths = FIFTHS * (2 * places + 1) // (2 * words[owners])
    by_fifth = np.bincount(FIFTHS * owners + fifths, minlength=FIFTHS * len(words)).reshape(-1, FIFTHS)
    pairs = (steps.said[is_wrong].astype(np.int64) + 1) << _WORD_BITS | (steps.heard[is_wrong] + 1)
    confusions, counts = np.unique(pairs, return_counts=True)
    return by_fifth.astype(np.int16), confusions, counts.astype(np.int32)
