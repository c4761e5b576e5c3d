"""NIST's time-marked transcripts: STM for references, CTM for hypotheses."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from evalkit.errors import EvalkitError, refuse_problems
from evalkit.storage.files import read_text

_ASIDE = re.compile("<[BE]_ASIDE>", re.IGNORECASE)
_IGNORED = re.compile("IGNORE_?TIME_?SEGMENT_?IN_?SCORING", re.IGNORECASE)
_TOKEN_TYPES = frozenset({"lex", "frag", "fp", "un-lex", "for-lex", "non-lex", "misc", "noscore"})
_FEWEST_TELLING_WORDS = 5
_CONFIDENCE = re.compile(r"na|nan|-?inf|[-+]?[\d.]+(e[-+]?\d+)?", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class StmSegment:
    recording: str
    channel: str
    speaker: str
    start: float
    end: float
    text: str
    """With NIST's mark-up: `(optional)`, `frag-`, `{ one / other / @ }`."""

    @property
    def ignored(self) -> bool:
        """Whether the segment, and whatever is recognised in it, stays out of the score."""
        return _IGNORED.search(self.text) is not None


@dataclass(frozen=True, slots=True)
class CtmWord:
    recording: str
    channel: str
    start: float
    """In seconds from the start of the recording."""
    duration: float
    word: str


def side(item: StmSegment | CtmWord) -> tuple[str, str]:
    """The recording and channel, without regard to case, as sclite compares them."""
    return item.recording.lower(), item.channel.lower()


def read_stm(path: Path) -> list[StmSegment]:
    """Every segment, in the file's order. Hub5'00's doubled parentheses and aside tags are repaired."""
    return read_records(path, _segment)


def read_ctm(path: Path) -> list[CtmWord]:
    """The words. Where tokens have a type, only `lex` is a word, as in NIST's Rich Transcription scoring."""
    words = [word for word in read_records(path, _word) if word]
    late = [word for word in words if word.start > 1]
    if len(late) >= _FEWEST_TELLING_WORDS and all(word.duration >= word.start for word in late):
        raise EvalkitError(f"{path} seems to give each word's end. A CTM's fourth field is the duration.")
    return words


def read_records[T](path: Path, parse: Callable[[str], T]) -> list[T]:
    """Parse each line but blanks and `;;` comments. Every `ValueError` is reported, with its line."""
    records, problems = [], []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        line = line.strip()
        if line and not line.startswith(";;"):
            try:
                records.append(parse(line))
            except ValueError as error:
                problems.append(f"line {number}: {error}")
    refuse_problems(path, problems)
    return records


def _segment(line: str) -> StmSegment:
    fields = line.split()
    if len(fields) < 5:
        raise ValueError(f"expected 'recording channel speaker start end words', found {line[:60]!r}")
    start, end = _seconds(fields[3], "start"), _seconds(fields[4], "end")
    if end < start:
        raise ValueError(f"the segment ends at {end:g} s, before it starts at {start:g} s")
    text = " ".join(fields[5:])
    if text.startswith("<"):
        _, closed, text = text.partition(">")
        if not closed:
            raise ValueError(f"the labels {fields[5][:30]!r} do not end with '>'")
    text = _ASIDE.sub("", text).replace("((", "(").replace("))", ")")
    return StmSegment(fields[0], fields[1], fields[2], start, end, " ".join(text.split()))


def _word(line: str) -> CtmWord | None:
    fields = line.split()
    if len(fields) < 5 or (len(fields) > 5 and not _CONFIDENCE.fullmatch(fields[5])):
        raise ValueError(
            f"expected 'recording channel start duration word [confidence]', found {line[:60]!r}"
        )
    kind = fields[6].lower() if len(fields) > 6 else "lex"
    if kind not in _TOKEN_TYPES or len(fields) > 8:
        raise ValueError(f"expected at most a token type and a speaker after the confidence in {line[:60]!r}")
    if kind != "lex":
        return None
    return CtmWord(
        fields[0], fields[1], _seconds(fields[2], "start"), _seconds(fields[3], "duration"), fields[4]
    )


def _seconds(field: str, name: str) -> float:
    try:
        seconds = float(field)
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < math.inf:
        raise ValueError(f"the {name} {field[:30]!r} is not a number of seconds, such as 12.05")
    return seconds
