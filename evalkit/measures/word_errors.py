"""Word and character errors, counted and split as Kaldi's `compute-wer` does."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import kaldialign
import numpy as np

from evalkit.errors import EvalkitError, abridge, unknown_name
from evalkit.measures.aligning import KINDS, MOST_ALIGNED_TOKENS, Texts, align_texts
from evalkit.measures.normalization import (
    DEFAULT_NORMALIZATION,
    Normalization,
    normalizer,
    warn_of_punctuation,
)
from evalkit.measures.rates import error_rate
from evalkit.measures.writing import split_characters, split_words

Unit = Literal["word", "character"]
Step = tuple[str, str | None, str | None]
"""C, S, D or I, the word that was said, and the one that was heard. None stands opposite a lone word."""

MOST_TOKENS = 100_000
"""In one utterance: ten hours of words. Time grows with the square."""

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


class Scored(NamedTuple):
    """By utterance."""

    counts: list[ErrorCounts]
    steps: list[Sequence[Step]] | None = None
    """The alignments behind them, where `align` would not give those."""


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


def align(texts: Sequence[tuple[Sequence[str], Sequence[str]]]) -> list[list[Step]]:
    """For references and their hypotheses, both tokenized: the alignments behind `count_errors`."""
    for each in texts:
        _check_length(*each, MOST_ALIGNED_TOKENS)
    words = [*dict.fromkeys(word for pair in texts for side in pair for word in side), None]
    numbers = {word: number for number, word in enumerate(words)}
    said, heard = (Texts.of([pair[side] for pair in texts], numbers) for side in (0, 1))
    alignments: list[list[Step]] = [[] for _ in texts]
    for index, kind, a, b in np.transpose(align_texts(said, heard, np.arange(len(texts)))).tolist():
        alignments[index].append((KINDS[kind], words[a], words[b]))
    return alignments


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
