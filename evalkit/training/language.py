"""The words that a recogniser is trained on and can say, from a corpus's transcripts, lexicon and texts."""

import functools
import itertools
import logging
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from evalkit.corpora.lines import stream_lines
from evalkit.corpora.records import Lexicon as Pronunciations
from evalkit.corpora.records import TrainingSet
from evalkit.errors import EvalkitError, abridge
from evalkit.measures.normalization import normalizer
from kaldi_bridge.guessing import guess_pronunciations
from kaldi_bridge.lang import Lexicon
from kaldi_bridge.pronunciations import cmudict_lexicon

log = logging.getLogger(__name__)

UNKNOWN_WORD = "<unk>"
_MOST_UNKNOWN_SHARE = 0.2
_OPTIONAL = re.compile(r"\(\S+\)|%\S+")
"""NIST's mark-up of words that a recogniser may leave out."""
_plain = normalizer("no_punctuation")


@dataclass(frozen=True)
class Language:
    lexicon: Lexicon
    vocabulary: frozenset[str]
    """The words that the recogniser can say."""

    @property
    def maps_unknown_words(self) -> bool:
        return self.lexicon.unknown_word is not None

    def spell(self, text: str) -> list[str]:
        """The words as the lexicon spells them, whatever their letter case and punctuation."""
        return [word for token in text.split() for word in self._spell(token)]

    def sentences(self, texts: Iterable[str]) -> Iterator[str]:
        return (" ".join(self.spell(text)) for text in texts)

    def _spell(self, token: str) -> list[str]:
        if token in self.lexicon.pronunciations:
            return [token]
        words = [token.lower()] if token.lower() in self._spellings else _plain(token).split()
        return [self._spellings.get(word, word) for word in words]

    @functools.cached_property
    def _spellings(self) -> Mapping[str, str]:
        return {word.lower(): word for word in sorted(self.lexicon.pronunciations)}


def plan_language(data: TrainingSet, map_unknown_words: bool, guess: bool = True) -> Language:
    """With `guess`, a training word that the lexicon lacks gets a pronunciation by rule, if it can.

    Any that is left is refused, unless `map_unknown_words` or the lexicon is CMUdict.
    """
    listed = None if data.arpa is None else arpa_words(data.arpa)
    spoken, unlisted = (data.lexicon, []) if data.lexicon else _from_cmudict(data, listed)
    language = _language(data, spoken, listed, map_unknown_words)
    lacking = _lacking(language, data)
    if guess and (guessed := guess_pronunciations([*unlisted, *lacking], data.lexicon)):
        log.info("Pronunciations were guessed for %d words: %s.", len(guessed), abridge(list(guessed)))
        language = _language(data, {**spoken, **guessed}, listed, map_unknown_words)
        lacking = _lacking(language, data)
    if lacking and not language.maps_unknown_words:
        raise EvalkitError(
            f"{_describe(lacking, data)} Add them, or train them as unknown words with "
            "models.gmm.lang.map_unknown_words=true."
        )
    if lacking:
        log.info("%s They are trained as %s.", _describe(lacking, data), UNKNOWN_WORD)
    return language


def _language(
    data: TrainingSet, spoken: Pronunciations, listed: set[str] | None, map_unknown_words: bool
) -> Language:
    pronunciations = {**spoken, **{word: [(phone,)] for word, phone in data.noise_words.items()}}
    open_vocabulary = map_unknown_words or data.lexicon is None
    lexicon = Lexicon(
        {word: pronunciations[word] for word in sorted(pronunciations)},
        noise_words=sorted(data.noise_words),
        unknown_word=UNKNOWN_WORD if open_vocabulary else None,
        probabilities=data.probabilities,
    )
    if listed is not None and not listed & spoken.keys():
        raise EvalkitError(f"No word of {data.arpa} is in the lexicon. Do they differ in letter case?")
    return Language(lexicon, frozenset(spoken.keys() if listed is None else listed & spoken.keys()))


def arpa_words(path: Path) -> set[str]:
    lines = map(str.split, stream_lines(path))
    # Some programs explain the format, section names included, above the data.
    if ["\\data\\"] not in lines or ["\\1-grams:"] not in lines:
        raise EvalkitError(f"{path} is not an ARPA language model: it has no \\data\\ and \\1-grams: lines.")
    unigrams = itertools.takewhile(lambda fields: len(fields) != 1, lines)
    return {fields[1] for fields in unigrams if fields}


def _from_cmudict(data: TrainingSet, listed: set[str] | None) -> tuple[Pronunciations, list[str]]:
    texts = [(utterance.text for utterance in data.utterances), data.lm_text() if data.lm_text else ()]
    tokens = {token for source in texts for text in source for token in text.split()}
    words = {word for token in tokens for word in _plain(token).split()}
    # The language model's own spelling must stand in the lexicon.
    words = (words - {word.lower() for word in listed or ()}) | (listed or set())
    return cmudict_lexicon(words)


def _lacking(language: Language, data: TrainingSet) -> dict[str, list[str]]:
    """The utterances in which each word without a pronunciation is said. Too many are refused."""
    lacking: dict[str, list[str]] = {}
    for each in data.utterances:
        for word in language.spell(each.text):
            if word not in language.lexicon.pronunciations:
                lacking.setdefault(word, []).append(each.id)
    if _share(lacking, data) > _MOST_UNKNOWN_SHARE:
        raise EvalkitError(f"{_describe(lacking, data)} Give a lexicon that has them as corpus.lexicon.")
    return lacking


def _share(lacking: Mapping[str, list[str]], data: TrainingSet) -> float:
    return sum(map(len, lacking.values())) / max(1, sum(len(each.text.split()) for each in data.utterances))


def _describe(lacking: Mapping[str, list[str]], data: TrainingSet) -> str:
    examples = abridge([f"'{word}' (in {names[-1]})" for word, names in lacking.items()])
    return (
        f"{'The lexicon' if data.lexicon else 'CMUdict'} lacks {len(lacking)} words of the training "
        f"transcripts ({_share(lacking, data):.1%} of all that is said): {examples}."
    )


def sayable_words(vocabulary: Iterable[str]) -> set[str]:
    """As scoring spells them."""
    plain = (entry.lower() if entry.isascii() and entry.isalpha() else _plain(entry) for entry in vocabulary)
    return {word for entry in plain for word in entry.split()}


def oov_percent(known: Collection[str], texts: Iterable[str]) -> float:
    """The share of the words in `texts` that a recogniser with these `sayable_words` can never get right."""
    words = [word for text in texts for word in _plain(_OPTIONAL.sub(" ", text)).split()]
    return 100 * sum(word not in known for word in words) / max(len(words), 1)
