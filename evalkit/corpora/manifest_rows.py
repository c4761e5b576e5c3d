"""The rows of a manifest, as CSV, TSV or JSON, however a spreadsheet or a script saved them."""

import csv
import itertools
import json
import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from evalkit.corpora.lines import stream_lines
from evalkit.corpora.manifest_columns import REQUIRED, USED, Columns
from evalkit.errors import EvalkitError, naming

log = logging.getLogger(__name__)

Row = dict[str, str]

FIRST_SAMPLE, LAST_SAMPLE = "first sample", "last sample"
"""Cells for a span in SpeechBrain's JSON. No column can have these names."""
_JSON = json.JSONDecoder(
    object_pairs_hook=tuple,  # A dict would hide a repeated key.
    parse_int=str,
    parse_float=str,
    parse_constant=lambda name: None if name == "NaN" else name,
    strict=False,
)
_SEPARATORS = "\t,;|"
_MOST_TITLE_LINES = 50
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


class ManifestRows:
    """Iterates over places and rows. Cells are stripped strings, never numbers or missing values."""

    def __init__(self, path: Path, problems: list[str], columns: Mapping[str, str] = {}) -> None:
        self.decimal_comma = False
        self._path = path
        self._problems = problems
        self._columns, self._audio_heading = Columns(columns), ""

    def __iter__(self) -> Iterator[tuple[str, Row]]:
        lines = stream_lines(self._path)
        head = list(itertools.islice(lines, _MOST_TITLE_LINES))
        if self._path.suffix.lower() in (".json", ".jsonl") or "".join(head).lstrip().startswith("{"):
            records = self._entries(head) or _json_lines(itertools.chain(head, lines))
            yield from ((where, row) for where, each in records if (row := self._json_row(where, each)))
        else:
            number, separator, header = self._find_header(head)
            rows = self._table_rows(itertools.chain(head[number:], lines), number, separator, header)
            yield from ((f"Line {number}", row) for number, row in rows)
        self._problems += self._columns.doubts()
        if unused := self._columns.unused():
            log.info(
                "%s: these columns are not used, unless `by` names them: %s.", self._path, ", ".join(unused)
            )

    def _entries(self, head: list[str]) -> list[tuple[str, Any]]:
        """Of SpeechBrain's JSON, which is one object with an object for each id. Otherwise empty."""
        if not re.match(r'\s*\{\s*"(?:[^"\\]|\\.)*"\s*:\s*\{', "".join(head)):
            return []
        whole = _decoded("".join(stream_lines(self._path))) or ()
        if not all(isinstance(entry, tuple) for _, entry in whole):
            return []
        return [
            (f"Entry '{id}'", (*(each for each in own if each[0] != "id"), ("id", id))) for id, own in whole
        ]

    def _json_row(self, where: str, record: Any) -> Row | None:
        if not isinstance(record, tuple):
            self._problems.append(f"{where} is not a JSON object. Write one object a line.")
            return None
        with naming(self._path):
            columns = self._columns.of(tuple(key for key, _ in record))
        pairs = [
            (column, value) for column, (_, value) in zip(columns, record, strict=True) if value is not None
        ]
        cells = dict(pairs)
        if repeated := [column for column, value in pairs if column in USED and value != cells[column]]:
            self._problems.append(f"{where} has more than one '{repeated[0]}'.")
            return None
        if isinstance(cells.get("audio"), tuple):
            part = dict(cells["audio"])
            cells |= {
                "audio": part.get("file"),
                FIRST_SAMPLE: part.get("start"),
                LAST_SAMPLE: part.get("stop"),
            }
        row = {column: cell.strip() for column, cell in cells.items() if isinstance(cell, str)}
        if unread := [each for each in USED if each not in row and (each in REQUIRED or each in cells)]:
            advice = (
                "" if unread[0] in columns else f" For another key, add corpus.columns={{{unread[0]}:KEY}}."
            )
            self._problems.append(f"{where} needs a string or a number as '{unread[0]}'.{advice}")
            return None
        return row

    def _find_header(self, head: list[str]) -> tuple[int, str, list[str]]:
        candidates = [
            (number, separator, [name.strip().strip('"') for name in line.split(separator)])
            for number, line in enumerate(head, 1)
            for separator in _SEPARATORS
        ]
        if not candidates:
            raise EvalkitError(f"{self._path} is empty.")
        lacking = self._columns.lacking
        number, separator, names = min(candidates, key=lambda c: (len(lacking(c[2])), c[0], -len(c[2])))
        if missing := lacking(names):
            raise EvalkitError(
                f"{self._path} has no column {' or '.join(map(repr, missing))}. A manifest's header names "
                f"id, audio and text, but line {number} has: {', '.join(names)[:200]}\n"
                f"For other names, add corpus.columns={{{','.join(f'{each}:NAME' for each in missing)}}}."
            )
        with naming(self._path):
            header = list(self._columns.of(tuple(names)))
        self._audio_heading = names[header.index("audio")].lower()
        for column in USED:
            if header.count(column) > 1:
                raise EvalkitError(f"{self._path} has more than one column '{column}'.")
        self.decimal_comma = separator == ";"
        while not names[len(header) - 1]:
            header.pop()
        return number, separator, header

    def _table_rows(
        self, lines: Iterable[str], offset: int, separator: str, header: list[str]
    ) -> Iterator[tuple[int, Row]]:
        for number, cells in self._split(lines, offset, separator):
            row = dict(zip(header, map(str.strip, cells), strict=False))
            if len(cells) > len(header) and "".join(cells[len(header) :]).strip():
                self._problems.append(
                    f"Line {number} has {len(cells)} cells, but the header has {len(header)}. "
                    f"Put text that contains {separator!r} in double quotes."
                )
            elif not any(row.values()) or row.get("audio", "").lower() == self._audio_heading:
                continue  # Joined manifests repeat their header.
            elif lacking := [column for column in header[len(cells) :] if column in USED]:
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


def _json_lines(lines: Iterable[str]) -> Iterator[tuple[str, Any]]:
    return ((f"Line {number}", _decoded(line)) for number, line in enumerate(lines, 1) if not line.isspace())


def _decoded(text: str) -> Any:
    try:
        return _JSON.decode(text.strip())
    except json.JSONDecodeError, RecursionError:
        return None


def _unquote(cell: str) -> str:
    match = _QUOTED.fullmatch(cell.strip())
    return match[1].replace('""', '"') if match else cell
