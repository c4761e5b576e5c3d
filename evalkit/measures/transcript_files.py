"""Tell transcript files apart, and read those with an utterance a line: Kaldi's `text` and NIST's trn."""

import re
from collections import Counter
from pathlib import Path
from typing import Literal, get_args

from evalkit.corpora.nist import read_records
from evalkit.errors import EvalkitError, refuse_problems
from evalkit.storage.files import read_text

Format = Literal["text", "trn", "stm", "ctm"]

_TIME = r"\d+\.\d*"
# Sphinx writes a score after the id.
_TRN_ID = re.compile(r"\(\s*([^\s()]+)(?:\s+-?\d+)?\s*\)$")
_SIGNS: dict[Format, re.Pattern[str]] = {
    "ctm": re.compile(rf"^(\S+\s+){{2}}{_TIME}\s+{_TIME}\s+\S"),
    "stm": re.compile(rf"^(\S+\s+){{3}}{_TIME}\s+{_TIME}(\s|$)"),
    "trn": _TRN_ID,
}
_HEADER = re.compile(r"(utt(erance)?_?)?id\s+(text|transcript(ion)?)", re.IGNORECASE)
_TABLES = (".csv", ".json", ".jsonl")


def detect_format(path: Path) -> Format:
    """From the name, as in `stm` or `hyp.ctm.filt`; otherwise from what most lines look like."""
    if path.suffix.lower() in _TABLES:
        raise EvalkitError(f"{path}: give lines of 'id word word ...' (Kaldi text), or trn, STM or CTM.")
    for part in reversed(path.name.lower().split(".")):
        for name in get_args(Format):
            if part == name:
                return name
    lines = [line.strip() for line in read_text(path).split("\n") if not line.startswith(";;")]
    lines = [line for line in lines if line][:1000]
    for name, sign in _SIGNS.items():
        if sum(sign.search(line) is not None for line in lines) > len(lines) / 2:
            return name
    return "text"


def read_kaldi_text(path: Path) -> dict[str, str]:
    """Lines of `id words`. An id alone is an empty transcript."""
    lines = read_records(path, str)
    if lines and _HEADER.fullmatch(lines[0]):
        del lines[0]
    return _by_id(path, [(id, " ".join(words)) for id, *words in map(str.split, lines)])


def read_trn(path: Path) -> dict[str, str]:
    """Lines of `words (id)`."""
    return _by_id(path, read_records(path, _trn_line))


def _trn_line(line: str) -> tuple[str, str]:
    if not (id := _TRN_ID.search(line)):
        raise ValueError(f"expected 'words (id)', found {line[-60:]!r}")
    return id[1], " ".join(line[: id.start()].split())


def _by_id(path: Path, rows: list[tuple[str, str]]) -> dict[str, str]:
    counts = Counter(id for id, _ in rows)
    refuse_problems(path, [f"the id {id} occurs {count} times" for id, count in counts.items() if count > 1])
    return dict(rows)
