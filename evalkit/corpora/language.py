"""Lexicons and language models for training."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from evalkit.corpora.lines import read_sentences, stream_lines
from evalkit.corpora.records import CorpusSettings, Lexicon, TrainingSet, Utterance
from evalkit.errors import EvalkitError, refuse_problems
from evalkit.locations import existing

_TRANSCRIPTS = Path("transcripts")
_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
_PROBABILITY = re.compile(r"\d*\.\d+(e-?\d+)?|1")
_TAG = re.compile(r"\[.+\]|<.+>")
_SUPPLIED_BY_THE_RECOGNIZER = {"<s>", "</s>", "<eps>", "<sil>", "!sil", "<unk>"}


@dataclass(frozen=True, kw_only=True)
class LanguageSettings(CorpusSettings):
    lexicon: Path | None = None
    lm: Path | None = None
    lm_text: Path | None = None
    """A file, or `transcripts`."""
    rescore_lm: Path | None = None

    def check(self) -> None:
        if self.lm and self.lm_text:
            raise EvalkitError("Give corpus.lm or corpus.lm_text, not both.")
        for key in ("lexicon", "lm", "lm_text", "rescore_lm"):
            if (path := getattr(self, key)) and (key, path) != ("lm_text", _TRANSCRIPTS):
                existing(path, f"corpus.{key}")


def with_language(training: TrainingSet, settings: LanguageSettings) -> TrainingSet:
    """The training set with the files that the user named."""
    if settings.lexicon:
        weighted = read_weighted_lexicon(existing(settings.lexicon, "corpus.lexicon"))
        lexicon = {word: list(said) for word, said in weighted.items()}
        tags = {
            word: said[0][0] for word, said in lexicon.items() if _TAG.fullmatch(word) and len(said[0]) == 1
        }
        spoken = {word: said for word, said in lexicon.items() if word not in tags}
        chances = {word: [*weighted[word].values()] for word in spoken if min(weighted[word].values()) < 1}
        training = replace(training, lexicon=spoken, noise_words=tags, probabilities=chances)
    if settings.rescore_lm:
        larger = existing(settings.rescore_lm, "corpus.rescore_lm")
        training = replace(training, rescore_arpa=larger, rescore_text=None)
    own = partial(transcripts, training.utterances)
    if settings.lm:
        return replace(training, arpa=existing(settings.lm, "corpus.lm"), lm_text=None)
    if settings.lm_text == _TRANSCRIPTS:
        return replace(training, arpa=None, lm_text=own)
    if settings.lm_text:
        path = existing(settings.lm_text, "corpus.lm_text")
        return replace(training, arpa=None, lm_text=partial(read_sentences, path))
    if training.arpa or training.lm_text:
        return training
    return replace(training, lm_text=own, usual_lm="transcripts")


def transcripts(utterances: Sequence[Utterance]) -> Iterator[str]:
    return (utterance.text for utterance in utterances if utterance.text)


def read_lexicon(path: Path) -> Lexicon:
    """Read Kaldi's `lexicon.txt` or `lexiconp.txt`, or a dictionary in CMU's format."""
    return {word: list(said) for word, said in read_weighted_lexicon(path).items()}


def read_weighted_lexicon(path: Path) -> dict[str, dict[tuple[str, ...], float]]:
    """As `read_lexicon`, with each pronunciation's probability: 1 unless the file gives one."""
    lines = (line.partition(" # ")[0].split() for line in stream_lines(path))
    entries = [(number, f) for number, f in enumerate(lines, 1) if f and f[0] != "#" and f[0][:3] != ";;;"]
    weighted = all(len(fields) > 2 and _PROBABILITY.fullmatch(fields[1]) for _, fields in entries)
    lexicon: dict[str, dict[tuple[str, ...], float]] = {}
    problems = [] if entries else ["It has no words."]
    for number, fields in entries:
        word, phones = _VARIANT.sub("", fields[0]), tuple(fields[1 + weighted :])
        if word.lower() in _SUPPLIED_BY_THE_RECOGNIZER:
            continue
        chance = float(fields[1]) if weighted else 1.0
        if not phones:
            problems.append(f"Line {number}: '{word}' has no phones.")
        elif _PROBABILITY.fullmatch(phones[0]) and "." in phones[0]:
            problems.append(
                f"Line {number}: {phones[0]} is no phone. Give every line one probability, or none."
            )
        elif not 0 < chance <= 1:
            problems.append(f"Line {number}: the probability {fields[1]} is not above 0 and at most 1.")
        else:
            lexicon.setdefault(word, {}).setdefault(phones, chance)
    refuse_problems(path, problems)
    return lexicon
