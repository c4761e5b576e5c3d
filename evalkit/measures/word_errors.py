"""Word and character errors, counted and split as Kaldi's `compute-wer` does."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import kaldialign
import numpy as np

from evalkit.errors import EvalkitError, abridge, unknown_name
from evalkit.measures.normalization import (
    DEFAULT_NORMALIZATION,
    Normalization,
    normalizer,
    warn_of_punctuation,
)
from evalkit.measures.rates import error_rate
from evalkit.measures.writing import split_characters, split_words

Unit = Literal["word", "character"]
Pair = tuple[str | None, str | None]
"""A reference word and a hypothesis word. None stands opposite an insertion or a deletion."""

MOST_TOKENS = 100_000
"""In one utterance: ten hours of words. Time grows with the square."""
MOST_ALIGNED_TOKENS = 20_000
"""Memory for an alignment grows with the square."""

_INSERT, _DELETE, _PAIR = range(3)
_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class ErrorCounts:
    """Counts add, also with `sum()`, and the rate is derived: percentages are never averaged."""

    words: int = 0
    """In the reference. Characters, for a character error rate."""
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def wer(self) -> float:
        """In percent. NaN without a reference word."""
        return error_rate(self.errors, self.words)

    def __add__(self, other: ErrorCounts) -> ErrorCounts:
        return ErrorCounts(
            self.words + other.words,
            self.substitutions + other.substitutions,
            self.deletions + other.deletions,
            self.insertions + other.insertions,
        )

    def __radd__(self, zero: Literal[0]) -> ErrorCounts:
        return self if zero == 0 else NotImplemented


def score(
    references: Mapping[str, str],
    hypotheses: Mapping[str, str],
    *,
    unit: Unit = "word",
    normalization: Normalization = DEFAULT_NORMALIZATION,
) -> ErrorCounts:
    """Total the errors of `hypotheses`. Both arguments map utterance ids to text.

    A missing hypothesis counts as deletions and is logged; one without a reference is an error.

    >>> score({"u1": "a b"}, {"u1": "a c"}).wer
    50.0
    """
    _check_texts(references, "references")
    _check_texts(hypotheses, "hypotheses")
    if missing := missing_hypotheses(references, hypotheses):
        _log.warning("Utterances without a hypothesis count as deletions: %s.", abridge(missing))
    warn_of_punctuation(references.values(), hypotheses.values(), normalization)
    counts = (
        count_errors(
            tokenize(text, unit, normalization), tokenize(hypotheses.get(id, ""), unit, normalization)
        )
        for id, text in references.items()
    )
    return sum(counts, ErrorCounts())


def missing_hypotheses(references: Mapping[str, object], hypotheses: Mapping[str, object]) -> list[str]:
    """The ids that have no hypothesis. Refuses a hypothesis that has no reference."""
    if strays := [str(id) for id in hypotheses if id not in references]:
        raise EvalkitError(
            f"Hypotheses without a reference: {abridge(strays)}. "
            f"The references' ids are {abridge([str(id) for id in references], 3) or 'none'}."
        )
    return [str(id) for id in references if id not in hypotheses]


def tokenize(
    text: str, unit: Unit = "word", normalization: Normalization = DEFAULT_NORMALIZATION
) -> list[str]:
    """The words of the normalised text, or its characters. Only `verbatim` heeds spaces in Chinese."""
    text, verbatim = normalizer(normalization)(text), normalization == "verbatim"
    if unit == "word":
        return text.split() if verbatim else split_words(text)
    if unit == "character":
        return list(" ".join(text.split())) if verbatim else split_characters(text)
    raise unknown_name("unit", unit, ["word", "character"])


def count_errors(reference_words: Sequence[str], hypothesis_words: Sequence[str]) -> ErrorCounts:
    if reference_words == hypothesis_words:
        return ErrorCounts(len(reference_words))
    _check_length(reference_words, hypothesis_words, MOST_TOKENS)
    edits = kaldialign.edit_distance(reference_words, hypothesis_words)
    return ErrorCounts(len(reference_words), edits["sub"], edits["del"], edits["ins"])


def align(reference_words: Sequence[str], hypothesis_words: Sequence[str]) -> list[Pair]:
    """The alignment behind `count_errors`. Words are compared as given: `tokenize` them first.

    Kaldi's `align-text` and `kaldialign.align` break ties otherwise, and would contradict the counts.
    """
    _check_length(reference_words, hypothesis_words, MOST_ALIGNED_TOKENS)
    numbers = {word: number for number, word in enumerate(reference_words)}
    heard = np.array([numbers.get(word, -1) for word in hypothesis_words])
    steps = np.arange(len(heard) + 1)
    moves = np.full((len(reference_words) + 1, len(steps)), _INSERT, np.int8)
    costs = steps
    for row, word in zip(moves[1:], reference_words, strict=True):
        deleted = costs + 1
        best = deleted.copy()
        best[1:] = np.minimum(deleted[1:], costs[:-1] + (heard != numbers[word]))
        costs = np.minimum.accumulate(best - steps) + steps
        # On a tie an insertion wins, then a deletion.
        row[:] = np.where(costs == deleted, _DELETE, _PAIR)
        row[1:][costs[1:] == costs[:-1] + 1] = _INSERT

    pairs: list[Pair] = []
    i, j = len(reference_words), len(hypothesis_words)
    while i or j:
        said, guessed = int(moves[i, j] != _INSERT), int(moves[i, j] != _DELETE)
        i, j = i - said, j - guessed
        pairs.append((reference_words[i] if said else None, hypothesis_words[j] if guessed else None))
    return pairs[::-1]


def _check_length(reference_words: Sequence[str], hypothesis_words: Sequence[str], most: int) -> None:
    length = max(len(reference_words), len(hypothesis_words))
    if length > most:
        raise EvalkitError(
            f"An utterance has {length:,} words or characters, and the limit is {most:,}. Split it."
        )


def _check_texts(texts: object, name: str) -> None:
    if not isinstance(texts, Mapping):
        raise EvalkitError(
            f"{name} must map utterance ids to text, as in {{'u1': 'a b'}}; got a {type(texts).__name__}."
        )
    for id, text in texts.items():
        if not isinstance(text, str):
            raise EvalkitError(f"{name}[{id!r}] must be a string, not a {type(text).__name__}.")
