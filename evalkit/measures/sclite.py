"""Hub5 scoring: the GLM on both sides, then NIST's `sclite -F -D`, as `hubscr.pl -h hub5` runs them."""

import functools
import re
import shutil
import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from evalkit.corpora.nist import CtmWord, StmSegment, side
from evalkit.errors import EvalkitError, abridge, refuse_problems
from evalkit.measures.glm import Glm
from evalkit.measures.word_errors import ErrorCounts, Step
from evalkit.storage.cache import programs_folder

MOST_SEGMENT_WORDS = 1000
"""Five minutes of talk. sclite's time grows with the cube."""
MOST_WORD_BYTES = 500
"""sclite never returns from a much longer reference word."""

_PACKAGE = "sctk ==2.4.12"
_SEGMENT = re.compile(r'^<PATH [^\n]*labels="<(\d+)>"[^\n]*\n(.*?)</PATH>', re.MULTILINE | re.DOTALL)
_STEP = re.compile(r'([CSDI]),(?:"([^"]*)")?,(?:"([^"]*)")?,')
_BRACKETED = re.compile(r"\([^()]*\)|\{[^{}()]*\}")
# sclite's output does not escape quotes, so they travel as a character that no text holds.
_QUOTE = "\ue000"


@dataclass(frozen=True)
class Alignment:
    steps: Sequence[Step]
    """An omitted optional word is a C."""

    @property
    def counts(self) -> ErrorCounts:
        kinds = Counter(kind for kind, _, _ in self.steps)
        return ErrorCounts(len(self.steps) - kinds["I"], kinds["S"], kinds["D"], kinds["I"])


def find_sclite() -> tuple[str, ...] | None:
    """The command for an sclite on the PATH. Debian puts SCTK's programs behind `sctk`."""
    if program := shutil.which("sclite"):
        return (program,)
    if program := shutil.which("sctk"):
        return program, "sclite"
    return None


def require_sclite() -> tuple[str, ...]:
    """The command for sclite, which is installed on first use unless it is on the PATH."""
    from kaldi_bridge.install import check_installable, install_package

    if found := find_sclite():
        return found
    prefix = programs_folder() / "sctk-2.4.12"
    way_round = (
        "Put sclite on the PATH, as with `apt install sctk`, or score without NIST's rules: scoring=plain."
    )
    check_installable("NIST's SCTK", prefix, way_round)
    return (str(install_package(_PACKAGE, prefix) / "sclite"),)


def align_segments(
    segments: Sequence[StmSegment], words: Sequence[CtmWord], glm: Glm
) -> dict[int, Alignment]:
    """The alignment of each scored segment, by its place in `segments`. Words go to segments by midpoint."""
    numbers: dict[tuple[str, str], list[int]] = defaultdict(list)
    for number in sorted(range(len(segments)), key=lambda number: segments[number].start):
        numbers[side(segments[number])].append(number)
    heard: dict[tuple[str, str], list[CtmWord]] = defaultdict(list)
    for word in sorted(words, key=lambda word: word.start):
        heard[side(word)].append(word)
    if strays := [" ".join(key) for key in heard if key not in numbers]:
        raise EvalkitError(
            f"Recordings and channels with hypotheses but no reference: {abridge(strays)}. "
            f"The references have {abridge([' '.join(key) for key in numbers], 3) or 'none'}."
        )
    check_references(segments)
    refuse_problems("Hypotheses", [_unpaired(word) for word in words if not _brackets_pair(word.word)])

    # sclite walks both files in step, so sides get names that sort alike and none is left without a word.
    stm, ctm = [], []
    rewrite = functools.cache(glm.hypothesis)
    for index, (key, members) in enumerate(numbers.items()):
        name = f"r{index:08} a"
        for number in members:
            segment = segments[number]
            text = glm.reference(segment.text)
            stm.append(f"{name} speaker {segment.start} {segment.end} <{number}> {text}")
        lines = [line for word in heard[key] for line in _ctm_fields(word, rewrite)]
        ctm += [f"{name} {line}" for line in lines or ["0 0 @"]]
    scored = {number for number, segment in enumerate(segments) if not segment.ignored}
    return _run(stm, ctm, scored) if scored else {}


def check_references(segments: Sequence[StmSegment]) -> None:
    problems = [_unpaired(segment) for segment in segments if not _brackets_pair(segment.text)]
    problems += [
        f"{_place(segment)} has more than {MOST_SEGMENT_WORDS:,} words: split it"
        for segment in segments
        if segment.text.count(" ") >= MOST_SEGMENT_WORDS
    ]
    problems += [
        f"{_place(segment)} has a word of more than {MOST_WORD_BYTES} bytes"
        for segment in segments
        if any(len(word) > MOST_WORD_BYTES for word in segment.text.encode().split())
    ]
    refuse_problems("References", problems)


def _brackets_pair(text: str) -> bool:
    removed = 1
    while removed:
        text, removed = _BRACKETED.subn("", text)
    return not set(text) & set("(){}")


def _unpaired(item: StmSegment | CtmWord) -> str:
    return f"{_place(item)} has a parenthesis or brace without its partner"


def _place(item: StmSegment | CtmWord) -> str:
    return f"{item.recording} {item.channel} at {item.start:g} s"


def _ctm_fields(word: CtmWord, rewrite: Callable[[str], str]) -> Iterator[str]:
    """Start, duration and word for each word that the rules make of this one. They share its time."""
    text = rewrite(word.word)
    if " " not in text and "{" not in text:
        yield from [f"{word.start} {word.duration} {text}"] if text else []
        return
    choices = re.sub("[{}]", " ", text).split("/")
    for index, choice in enumerate(choices):
        if len(choices) > 1:
            yield "* * <ALT>" if index else "* * <ALT_BEGIN>"
        parts = choice.split() or ["@"]
        share = word.duration / len(parts)
        yield from (f"{word.start + share * i:.3f} {share:.3f} {part}" for i, part in enumerate(parts))
    if len(choices) > 1:
        yield "* * <ALT_END>"


def _run(stm: Sequence[str], ctm: Sequence[str], scored: set[int]) -> dict[int, Alignment]:
    arguments = ["-r", "stm", "stm", "-h", "ctm", "ctm", "-F", "-D", "-f", "0", "-o", "sgml", "stdout"]
    with tempfile.TemporaryDirectory(prefix="evalkit-sclite-") as folder:
        for name, lines in (("stm", stm), ("ctm", ctm)):
            Path(folder, name).write_text("\n".join([*lines, ""]).replace('"', _QUOTE), encoding="utf-8")
        result = subprocess.run(
            [*require_sclite(), *arguments],
            cwd=folder,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    alignments = {
        int(number): Alignment(
            [(kind, _word(said), _word(heard)) for kind, said, heard in _STEP.findall(steps)]
        )
        for number, steps in _SEGMENT.findall(result.stdout)
    }
    if result.returncode or alignments.keys() != scored:
        cause = result.stderr.strip()[-500:] or f"exit status {result.returncode}"
        raise EvalkitError(f"sclite scored {len(alignments)} of {len(scored)} segments: {cause}")
    return alignments


def _word(field: str) -> str | None:
    return field.replace(_QUOTE, '"') or None
