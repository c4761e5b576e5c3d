"""Score a file of hypotheses against a file of references."""

import logging
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from evalkit.corpora.nist import CtmWord, StmSegment, read_ctm, read_stm, side
from evalkit.errors import EvalkitError, abridge, refuse_problems
from evalkit.measures.glm import Glm, read_glm
from evalkit.measures.hub5 import spread_evenly, unpunctuated_hypotheses, unpunctuated_references
from evalkit.measures.normalization import stated_name, warn_of_punctuation
from evalkit.measures.sclite import Alignment, align_segments
from evalkit.measures.scoring import ScoringSettings, plain_scorer
from evalkit.measures.transcript_files import Format, detect_format, read_kaldi_text, read_trn
from evalkit.measures.word_errors import ErrorCounts, align, count_errors, missing_hypotheses

_NIST_MARK_UP = re.compile(r"(?<!\S)(\([^\s()]+\)(?!\S)|\{ )")
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FileScore:
    scoring: str
    """The name of the rules and the normalisation."""
    counts: Mapping[str, ErrorCounts]
    """By utterance."""
    missing: list[str]
    """Utterances, or sides of recordings, without a hypothesis. They count as deletions."""
    alignments: Mapping[str, Alignment]
    """By utterance, if asked for."""

    @property
    def total(self) -> ErrorCounts:
        return sum(self.counts.values(), ErrorCounts())


def score_files(
    reference: Path,
    hypothesis: Path,
    settings: ScoringSettings,
    *,
    glm: Path | None = None,
    formats: tuple[Format | None, Format | None] = (None, None),
    alignments: bool = False,
) -> FileScore:
    """Kaldi text and trn go together in any way; STM goes with CTM. A format of None is detected."""
    kinds = formats[0] or detect_format(reference), formats[1] or detect_format(hypothesis)
    timed = kinds == ("stm", "ctm")
    if not timed and {"stm", "ctm"} & set(kinds):
        raise EvalkitError(
            f"The reference {reference} is {kinds[0]} and the hypothesis {hypothesis} is {kinds[1]}. "
            "Give an STM reference with a CTM hypothesis, or text or trn on both sides."
        )
    hub5 = settings.uses_hub5(timed or glm is not None)
    if not hub5 and (timed or glm):
        raise EvalkitError("STM, CTM and GLM files are for word errors by Hub5 rules, not for plain scoring.")

    if timed:
        result = _score_timed(read_stm(reference), read_ctm(hypothesis), glm, settings)
    else:
        references, hypotheses = (
            read_trn(path) if kind == "trn" else read_kaldi_text(path)
            for path, kind in zip((reference, hypothesis), kinds, strict=True)
        )
        if hub5:
            result = _score_hub5_texts(references, hypotheses, glm, settings)
        else:
            result = _score_plain(references, hypotheses, settings, alignments)
    if not result.total.words:
        raise EvalkitError(f"{reference} has no words to score, so there is no error rate.")
    if result.missing:
        _log.warning("No hypothesis, counted as deletions: %s.", abridge(result.missing))
    return result


def _score_plain(
    references: Mapping[str, str], hypotheses: Mapping[str, str], settings: ScoringSettings, aligned: bool
) -> FileScore:
    missing = missing_hypotheses(references, hypotheses)
    if any(map(_NIST_MARK_UP.search, references.values())):
        _log.warning(
            "The references hold (optional) words or { alternatives }, which only Hub5 rules honour."
        )
    scorer = plain_scorer(settings, references.values())
    warn_of_punctuation(references.values(), hypotheses.values(), settings.normalization)
    counts, tokens = {}, {}
    for id, text in references.items():
        said, heard = scorer.tokens(text), scorer.tokens(hypotheses.get(id, ""))
        counts[id] = count_errors(said, heard)
        if aligned:
            tokens[id] = said, heard
    alignments = map(Alignment, align(list(tokens.values())))
    return FileScore(scorer.name, counts, missing, dict(zip(tokens, alignments, strict=True)))


def _score_hub5_texts(
    references: Mapping[str, str], hypotheses: Mapping[str, str], glm: Path | None, settings: ScoringSettings
) -> FileScore:
    missing = missing_hypotheses(references, hypotheses)
    # Numbered channels keep ids apart that differ only in case.
    segments = [
        StmSegment(id, f"#{number}", id, 0, 1000, text)
        for number, (id, text) in enumerate(references.items(), 1)
    ]
    words = [word for s in segments for word in spread_evenly(hypotheses.get(s.recording, "").split(), s)]
    return _score_hub5(segments, list(references), words, glm, settings, missing)


def _score_timed(
    segments: list[StmSegment], words: list[CtmWord], glm: Path | None, settings: ScoringSettings
) -> FileScore:
    names = [f"{s.recording} {s.channel} {s.speaker} {s.start:.3f}-{s.end:.3f}" for s in segments]
    refuse_problems("References", [f"{name} occurs {n} times" for name, n in Counter(names).items() if n > 1])
    heard = set(map(side, words))
    silent = (f"{s.recording} {s.channel}" for s in segments if side(s) not in heard and not s.ignored)
    return _score_hub5(segments, names, words, glm, settings, list(dict.fromkeys(silent)))


def _score_hub5(
    segments: list[StmSegment],
    names: list[str],
    words: list[CtmWord],
    path: Path | None,
    settings: ScoringSettings,
    missing: list[str],
) -> FileScore:
    glm = read_glm(path) if path else Glm()
    scoring = f"Hub5 rules (sclite, {glm.name})"
    # NIST's rules fold case themselves, so casefold leaves them exactly as hubscr.pl applies them.
    if settings.normalization == "no_punctuation":
        segments, words = unpunctuated_references(segments, glm), unpunctuated_hypotheses(words, glm)
        scoring += f", {stated_name(settings.normalization)}"
    by_number = align_segments(segments, words, glm)
    alignments = {names[number]: by_number[number] for number in sorted(by_number)}
    counts = {name: alignment.counts for name, alignment in alignments.items()}
    return FileScore(scoring, counts, missing, alignments)
