"""The rows of a manifest, as CSV, TSV or JSON Lines, however a spreadsheet or a script saved them."""

import csv
import difflib
import itertools
import json
import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from evalkit.corpora.lines import stream_lines
from evalkit.errors import EvalkitError

log = logging.getLogger(__name__)

Row = dict[str, str]

REQUIRED = ("id", "audio", "text")
_OPTIONAL = ("speaker", "start", "end", "channel", "noise", "snr_db", "clean", "offset", "duration")
_USED = (*REQUIRED, *_OPTIONAL)
_KNOWN = (*_USED, "gain", "")  # `evalkit mix` writes the gain, for the record.
_SYNONYMS = {
    "speaker_id": "speaker",
    "spk": "speaker",
    "spk_id": "speaker",
    "begin": "start",
    "onset": "start",
    "stop": "end",
    "snr": "snr_db",
    "dur": "duration",
}
_TIME_UNIT = re.compile(r"^(start|begin|offset|end|stop|dur|duration)_?(?:time|s|secs?|seconds)$")
_QUALIFIER = re.compile("_?(ms|msec|samples?|frames?|name|id|idx|index|type|path|file|filepath|audio|wav)$")
_SEPARATORS = "\t,;|"
_MOST_TITLE_LINES = 50
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


class ManifestRows:
    """Iterates over line numbers and rows. Cells are stripped strings, never numbers or missing values."""

    def __init__(self, path: Path, problems: list[str]) -> None:
        self.decimal_comma = False
        self._path = path
        self._problems = problems
        self._columns: dict[str, str] = {}

    def __iter__(self) -> Iterator[tuple[int, Row]]:
        lines = stream_lines(self._path)
        head = list(itertools.islice(lines, _MOST_TITLE_LINES))
        if self._path.suffix.lower() in (".json", ".jsonl") or "".join(head).lstrip().startswith("{"):
            yield from self._json_rows(itertools.chain(head, lines))
        else:
            number, separator, header = self._find_header(head)
            yield from self._table_rows(itertools.chain(head[number:], lines), number, separator, header)
        unused = [name for name, column in self._columns.items() if column not in _KNOWN]
        absent = [column for column in _OPTIONAL if column not in self._columns.values()]
        for name in unused:
            if meant := _meant(self._columns[name], absent):
                self._problems.append(
                    f"The column '{name}' is unknown. Rename it, to '{meant}' if it is that."
                )
        if unused:
            log.info("%s: these columns are not used: %s.", self._path, ", ".join(unused))

    def _column(self, name: str) -> str:
        if name not in self._columns:
            self._columns[name] = _canonical(name)
        return self._columns[name]

    def _json_rows(self, lines: Iterable[str]) -> Iterator[tuple[int, Row]]:
        decoder = json.JSONDecoder(
            object_pairs_hook=tuple,  # A dict would hide a repeated key.
            parse_int=str,
            parse_float=str,
            parse_constant=lambda name: None if name == "NaN" else name,
            strict=False,
        )
        for number, line in enumerate(lines, 1):
            if line.isspace():
                continue
            try:
                record = decoder.decode(line.strip())
            except json.JSONDecodeError, RecursionError:
                record = None
            if not isinstance(record, tuple):
                self._problems.append(f"Line {number} is not a JSON object. Write one object a line.")
                continue
            pairs = [(self._column(key), value) for key, value in record if value is not None]
            cells = dict(pairs)
            row = {column: cell.strip() for column, cell in cells.items() if isinstance(cell, str)}
            unread = [c for c in _USED if c not in row and (c in REQUIRED or c in cells)]
            if unread:
                self._problems.append(f"Line {number} needs a string or a number as '{unread[0]}'.")
            elif repeated := [
                column for column, value in pairs if column in _USED and value != cells[column]
            ]:
                self._problems.append(f"Line {number} has more than one '{repeated[0]}'.")
            else:
                yield number, row

    def _find_header(self, head: list[str]) -> tuple[int, str, list[str]]:
        candidates = [
            (number, separator, [name.strip().strip('"') for name in line.split(separator)])
            for number, line in enumerate(head, 1)
            for separator in _SEPARATORS
        ]
        if not candidates:
            raise EvalkitError(f"{self._path} is empty.")
        number, separator, names = min(candidates, key=lambda c: (len(_missing(c[2])), c[0], -len(c[2])))
        if missing := _missing(names):
            raise EvalkitError(
                f"{self._path} has no column {' or '.join(map(repr, missing))}. A manifest's header names "
                f"id, audio and text, but line {number} has: {', '.join(names)[:200]}"
            )
        header = [self._column(name) for name in names]
        for column in _USED:
            if header.count(column) > 1:
                raise EvalkitError(f"{self._path} has more than one column '{column}'.")
        self.decimal_comma = separator == ";"
        return number, separator, header

    def _table_rows(
        self, lines: Iterable[str], offset: int, separator: str, header: list[str]
    ) -> Iterator[tuple[int, Row]]:
        while not header[-1]:
            header.pop()
        for number, cells in self._split(lines, offset, separator):
            row = dict(zip(header, map(str.strip, cells), strict=False))
            if len(cells) > len(header) and "".join(cells[len(header) :]).strip():
                self._problems.append(
                    f"Line {number} has {len(cells)} cells, but the header has {len(header)}. "
                    f"Put text that contains {separator!r} in double quotes."
                )
            elif not any(row.values()) or _repeats_header(row):
                continue
            elif lacking := [column for column in header[len(cells) :] if column in _USED]:
                self._problems.append(
                    f"Line {number} ends before its '{lacking[0]}'. If that is meant to be empty, "
                    f"end the line with a {separator!r} for each empty cell."
                )
            else:
                yield number, row

    def _split(self, lines: Iterable[str], offset: int, separator: str) -> Iterator[tuple[int, list[str]]]:
        if separator == "\t":
            # Scripts write TSV without quoting, so a lone quotation mark must not swallow the next rows.
            for number, line in enumerate(lines, offset + 1):
                cells = line.split("\t")
                yield number, [_unquote(cell) for cell in cells] if '"' in line else cells
            return
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        number = offset + 1
        try:
            for cells in reader:
                yield number, cells
                number = offset + reader.line_num + 1
        except csv.Error as error:
            raise EvalkitError(
                f"{self._path}, line {number}: a quoted cell is malformed ({error})."
            ) from None


def _canonical(name: str) -> str:
    column = _TIME_UNIT.sub(r"\1", re.sub(r"[\W_]+", "_", name.lower()).strip("_"))
    return _SYNONYMS.get(column, column)


def _meant(column: str, absent: list[str]) -> str | None:
    """The optional column that an unknown one may stand for. To ignore `start_ms` would score whole files."""
    if column == "channels":
        return None
    stem = _canonical(_QUALIFIER.sub("", column))
    alike = (known for known in absent if sorted(known) == sorted(stem))
    guesses = [*difflib.get_close_matches(column, absent, 1, 0.85), *alike]
    # A length says nothing new unless the row starts within its file and has no end.
    is_needed = "end" in absent and not {"start", "offset"} <= set(absent)
    return next((known for known in guesses if known != "duration" or is_needed), None)


def _repeats_header(row: Row) -> bool:
    """Joined manifests repeat their header."""
    return row.get("audio", "").lower() == "audio"


def _missing(names: list[str]) -> list[str]:
    columns = set(map(_canonical, names))
    return [column for column in REQUIRED if column not in columns]


def _unquote(cell: str) -> str:
    match = _QUOTED.fullmatch(cell.strip())
    return match[1].replace('""', '"') if match else cell
