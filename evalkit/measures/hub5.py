"""Score a Hub5 test set as Kaldi's Switchboard recipe does: clean the hypotheses, then apply NIST's rules."""

import re
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace

from evalkit.corpora.nist import CtmWord, StmSegment, read_stm, side
from evalkit.corpora.records import Hub5References, Utterance
from evalkit.errors import refuse_problems
from evalkit.measures.glm import Glm, read_glm
from evalkit.measures.normalization import Normalization, normalizer, stated_name, without_tags
from evalkit.measures.sclite import align_segments, check_references, require_sclite
from evalkit.measures.transcript import Transcript
from evalkit.measures.word_errors import Scored, missing_hypotheses

# The reference marks these optional: leaving one out costs nothing, and a wrong one is an error.
_HESITATION = re.compile("uh|um|eh|mm|hm|ah|huh|ha|er|oof|hee|ach|eee|ew")
_ACRONYM = re.compile(r"((?:[a-z]\._)*[a-z])\.('?s)?")
# A recogniser's word must not be read as sclite's mark-up.
_MARK_UP = re.compile(r"[(){}/;<>\\]")
_BETWEEN_MARK_UP = re.compile(r"[^(){}/-]+")
# sclite's WORD;TAG, and NIST's spelling of letters, as in T_V.
_NIST_WORD = re.compile(r"[^\W_][\w'\\;]*[;_][^\W_]+")
_MOST_PADDING = 1.0
"""Seconds between the start of an utterance's audio and that of its segment."""


class Hub5Scorer:
    def __init__(self, references: Hub5References, normalization: Normalization) -> None:
        self._normalization = normalization
        self._glm = read_glm(references.glm)
        self.name = f"Hub5 rules (sclite, {self._glm.name}), {stated_name(normalization)}"
        segments = read_stm(references.stm)
        if normalization == "no_punctuation":
            segments = unpunctuated_references(segments, self._glm)
        self._ignored = [segment for segment in segments if segment.ignored]
        self._segments = _match_segments(references, segments)
        self._audio_starts = {id: start for id, (_, _, start) in references.places.items()}
        check_references(list(self._segments.values()))
        require_sclite()

    def score(self, utterances: Sequence[Utterance], hypotheses: Mapping[str, Transcript]) -> Scored:
        missing_hypotheses(dict.fromkeys(utterance.id for utterance in utterances), hypotheses)
        segments: list[StmSegment] = []
        words: list[CtmWord] = []
        for utterance in utterances:
            segment = self._segments[utterance.id]
            transcript = hypotheses.get(utterance.id, Transcript((), ()))
            transcript = replace(transcript, words=tuple(without_tags(transcript.words)))
            if transcript.times is None:
                # On a side of its own, no invented time can hand a word to a neighbour.
                segment = replace(segment, channel=f"{segment.channel} {len(segments)}")
                timed = spread_evenly(transcript.words, segment)
            else:
                offset = self._audio_starts[utterance.id]
                timed = [
                    CtmWord(segment.recording, segment.channel, round(offset + start, 3), duration, word)
                    for word, (start, duration) in zip(transcript.words, transcript.times, strict=True)
                ]
            segments.append(segment)
            words += [part for word in timed for part in self._clean(word)]
        alignments = align_segments([*segments, *self._ignored], words, self._glm)
        own = [alignments[number] for number in range(len(segments))]
        return Scored([each.counts for each in own], [each.steps for each in own])

    def _clean(self, word: CtmWord) -> Iterator[CtmWord]:
        parts = clean_hypothesis(word.word, self._normalization, self._glm.words)
        for index, part in enumerate(parts):
            share = word.duration / len(parts)
            yield replace(word, start=word.start + index * share, duration=share, word=part)


def clean_hypothesis(
    word: str, normalization: Normalization = "casefold", mapped: Container[str] = ()
) -> list[str]:
    """What is scored of a word: no tag, hesitation or fragment, and an acronym letter by letter."""
    word = normalizer("casefold")(word).strip()
    if word.endswith("-"):
        return []
    if acronym := _ACRONYM.fullmatch(word):
        return (acronym[1] + ("'s" if acronym[2] else "")).split("._")
    if normalization == "no_punctuation":
        word = _unpunctuated(word, mapped)
    return [part for part in _MARK_UP.sub(" ", word).split() if not _HESITATION.fullmatch(part)]


def unpunctuated_references(segments: Sequence[StmSegment], glm: Glm) -> list[StmSegment]:
    def plain(text: str) -> str:
        return _unpunctuated(normalizer("casefold")(text), glm.words)

    return [each if each.ignored else replace(each, text=plain(each.text)) for each in segments]


def unpunctuated_hypotheses(words: Sequence[CtmWord], glm: Glm) -> list[CtmWord]:
    """A word may become several, or an empty one."""
    sides = defaultdict(list)
    for word in sorted(words, key=lambda word: word.start):
        sides[side(word)].append(word)
    return [
        replace(word, word=_unpunctuated(text, glm.words))
        for heard in sides.values()
        for word, text in zip(heard, without_tags([word.word for word in heard]), strict=True)
    ]


def _unpunctuated(text: str, mapped: Container[str]) -> str:
    """NIST's mark-up stays, and so do hyphens ("uh-huh") and the words that the GLM maps ("mr.")."""
    plain = normalizer("no_punctuation")
    words = (
        word
        if word.upper() in mapped or _NIST_WORD.fullmatch(word)
        else _BETWEEN_MARK_UP.sub(lambda match: plain(match[0]), word)
        for word in text.split()
    )
    return " ".join(word for word in " ".join(words).split() if word.strip("-"))


def spread_evenly(words: Sequence[str], segment: StmSegment) -> list[CtmWord]:
    share = (segment.end - segment.start) / max(len(words), 1)
    return [
        CtmWord(segment.recording, segment.channel, segment.start + index * share, share, word)
        for index, word in enumerate(words)
    ]


def _match_segments(references: Hub5References, segments: Sequence[StmSegment]) -> dict[str, StmSegment]:
    """Each utterance's segment. Its audio may start a little earlier, since it is padded."""
    free = defaultdict(list)
    for segment in segments:
        if not segment.ignored:
            free[side(segment)].append(segment)
    matched, problems = {}, []
    for id, (recording, channel, start) in references.places.items():
        candidates = free[recording.lower(), channel.lower()]
        near = [s for s in candidates if s.end > start + 0.005 and abs(s.start - start) <= _MOST_PADDING]
        if near:
            matched[id] = min(near, key=lambda segment: abs(segment.start - start))
            candidates.remove(matched[id])
        else:
            problems.append(f"no segment of {recording} {channel} starts near {start:g} s, as {id} does")
    refuse_problems(references.stm, problems)
    return matched
