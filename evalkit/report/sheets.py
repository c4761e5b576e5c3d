"""CSV that a spreadsheet reads as numbers and text, and never as formulas."""

import csv
import io
import itertools
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TextIO

import pandas as pd

from evalkit.report.table import Table
from evalkit.report.wording import ABSENT

_FORMULA_STARTS = ("=", "+", "-", "@")
_MARKED_NUMBER = re.compile(r"([^\w<\[+−]*)([+−]?\d[\d,]*(?:\.\d+)?)")


def _write(file: TextIO, header: Sequence[str], blocks: Iterable[Mapping[str, object]]) -> None:
    """Each block has a list or a single value for each column. Only one need be in memory."""
    writer = csv.writer(file)
    writer.writerow(map(_field, header))
    for block in blocks:
        writer.writerows(zip(*(_column(block[column]) for column in header), strict=False))


def write_sheet(path: Path, header: Sequence[str], blocks: Iterable[Mapping[str, object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        _write(file, header, blocks)


def frame_to_csv(frame: pd.DataFrame) -> str:
    file = io.StringIO()
    _write(file, list(frame.columns), [{column: frame[column].tolist() for column in frame.columns}])
    return file.getvalue()


def table_to_csv(table: Table) -> str:
    """Rounded as shown. Marks and intervals get columns of their own, and so does the caption."""
    columns: list[tuple[str, Sequence[object]]] = []
    for place, (name, *texts) in enumerate(zip(table.flat_header, *table.filled_rows, strict=True)):
        if place < table.text_columns:
            columns.append((name, texts))
            continue
        marks, values = zip(*map(_split, texts), strict=True) if texts else ((), ())
        details = [table.details.get((row, place), "") for row in range(len(texts))]
        columns += [
            (name, values),
            *((f"{name} {kind}", own) for kind, own in (("mark", marks), ("interval", details)) if any(own)),
        ]
    columns.append(("About", [table.heading.caption] * len(table.rows)))
    file = io.StringIO()
    csv.writer(file).writerows(zip(*(map(_field, [name, *values]) for name, values in columns), strict=True))
    return file.getvalue()


def _split(text: str) -> tuple[str, object]:
    if not (found := _MARKED_NUMBER.fullmatch(text)):
        return "", None if text == ABSENT else text
    plain = found[2].replace(",", "").replace("−", "-")
    return found[1], float(plain) if "." in plain else int(plain)


def _column(values: object) -> Iterable[object]:
    if not isinstance(values, list):
        return itertools.repeat("" if (field := _field(values)) is None else str(field))
    if values and isinstance(values[0], int):
        return values
    if {*map(type, values)} == {str} and {each.lstrip()[:1] for each in values}.isdisjoint(_FORMULA_STARTS):
        return values
    return map(_field, values)


def _field(value: object) -> object:
    if isinstance(value, str):
        # A spreadsheet would run it as a formula.
        return f"'{value}" if value.lstrip().startswith(_FORMULA_STARTS) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value
