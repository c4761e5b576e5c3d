"""The scoring rules of a sweep."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from evalkit.corpora.records import TestSet, Utterance
from evalkit.errors import EvalkitError
from evalkit.measures.normalization import DEFAULT_NORMALIZATION, Normalization, stated_name
from evalkit.measures.transcript import Transcript
from evalkit.measures.word_errors import Scored, Unit, count_errors, missing_hypotheses, tokenize
from evalkit.measures.writing import has_unspaced_script


@dataclass(frozen=True)
class ScoringSettings:
    rules: Literal["auto", "plain", "hub5"] = "auto"
    """auto: Hub5 rules for word errors where there are NIST's references, otherwise plain."""
    unit: Unit = "word"
    normalization: Normalization = DEFAULT_NORMALIZATION

    def uses_hub5(self, has_references: bool) -> bool:
        """Whether Hub5 rules apply, given whether NIST's references are there."""
        chosen = self.rules == "hub5" or (self.rules == "auto" and has_references and self.unit == "word")
        if chosen and (self.unit != "word" or self.normalization == "verbatim"):
            raise EvalkitError(
                "Hub5 rules count words and fold case. Characters and verbatim text need the plain rules."
            )
        return chosen


class Scorer(Protocol):
    """Picklable."""

    @property
    def name(self) -> str:
        """The rules and the normalisation, as results state them."""

    def score(self, utterances: Sequence[Utterance], hypotheses: Mapping[str, Transcript]) -> Scored:
        """For each of `utterances`, any subset of the test set. A missing hypothesis is deletions."""


@dataclass(frozen=True)
class PlainScorer:
    unit: Unit = "word"
    normalization: Normalization = DEFAULT_NORMALIZATION
    unspaced: bool = False
    """Whether the references have a script without spaces, whose letters count as words."""

    @property
    def name(self) -> str:
        name = f"plain {'WER' if self.unit == 'word' else 'CER'}, {stated_name(self.normalization)}"
        return f"{name}, unspaced scripts letter by letter" if self.unspaced else name

    def score(self, utterances: Sequence[Utterance], hypotheses: Mapping[str, Transcript]) -> Scored:
        missing_hypotheses(dict.fromkeys(utterance.id for utterance in utterances), hypotheses)
        return Scored(
            [
                count_errors(self.tokens(u.text), self.tokens(hypotheses.get(u.id, Transcript(())).text))
                for u in utterances
            ]
        )

    def tokens(self, text: str) -> list[str]:
        return tokenize(text, self.unit, self.normalization)


def plain_scorer(settings: ScoringSettings, references: Iterable[str]) -> PlainScorer:
    splits = settings.unit == "word" and settings.normalization != "verbatim"
    unspaced = splits and any(map(has_unspaced_script, references))
    return PlainScorer(settings.unit, settings.normalization, unspaced)


def scorer_for(test_set: TestSet, settings: ScoringSettings) -> Scorer:
    """For Hub5 rules this also checks NIST's files and finds or installs sclite, before any work."""
    if not settings.uses_hub5(test_set.hub5 is not None):
        return plain_scorer(settings, (each.text for each in test_set.all_utterances()))
    if test_set.hub5 is None:
        raise EvalkitError(f"Hub5 rules need an STM and a GLM, and the test set {test_set.name} has none.")
    from evalkit.measures.hub5 import Hub5Scorer

    return Hub5Scorer(test_set.hub5, settings.normalization)
