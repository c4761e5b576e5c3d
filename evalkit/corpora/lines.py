"""Corpora's text files: lines, tables of `key value`, and times."""

import gzip
import math
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from evalkit.errors import EvalkitError

_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")


def stream_lines(path: Path) -> Iterator[str]:
    """The lines of a UTF-8 file, which may be gzipped and larger than memory."""
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            yield from file
    except UnicodeDecodeError:
        raise EvalkitError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise EvalkitError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None


def tidy(text: str) -> str:
    """Words with one space between them, whatever whitespace they had."""
    return " ".join(text.split())


def read_sentences(path: Path) -> Iterator[str]:
    return filter(None, map(tidy, stream_lines(path)))


def read_keyed(path: Path, problems: list[str], table: dict[str, str] | None = None) -> dict[str, str]:
    """Add each line's first field, and the rest of the line, to `table`. A repeated key is a problem."""
    table = {} if table is None else table
    for number, line in enumerate(stream_lines(path), 1):
        if fields := line.split(maxsplit=1):
            if fields[0] in table:
                problems.append(f"Duplicate id '{fields[0]}' in {path.name}, line {number}.")
            table[fields[0]] = fields[1].rstrip() if len(fields) > 1 else ""
    return table


def parse_number(text: str, what: str, *, decimal_comma: bool = False) -> float:
    """A finite number. Unless the file is known to have decimal commas, `1,250` is ambiguous."""
    if "," in text and not decimal_comma and _THOUSANDS.fullmatch(text):
        raise EvalkitError(f"{what} '{text}' is ambiguous. Write it with a decimal point and no comma.")
    try:
        value = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise EvalkitError(f"{what} '{text}' is not a number.")
    return value
