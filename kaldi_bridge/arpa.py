"""Read language models in the ARPA format."""

import gzip
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from kaldi_bridge.errors import KaldiError


def arpa_lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The fields of each line from `\\data\\` on, with the order of its n-gram, or else with 0."""
    order = None
    for number, line in enumerate(_text_lines(path), 1):
        fields = line.split()
        if not fields or (order is None and fields != ["\\data\\"]):
            continue
        if fields[0].startswith("\\"):
            section = re.fullmatch(r"\\(\d+)-grams:", fields[0])
            order = int(section[1]) if section else 0
            yield 0, fields
        elif order and not _is_ngram(fields, order):
            raise KaldiError(f"{path}, line {number}: this is no {order}-gram: {line.strip()}")
        else:
            yield order or 0, fields
    if order is None:
        raise KaldiError(f"{path} is not an ARPA language model: it has no \\data\\ line.")


def ngram_count(path: Path) -> int:
    """Of all orders, as the header states it."""
    header = itertools.takewhile(lambda line: not line[0], arpa_lines(path))
    return sum(int(count) for _, fields in header for count in re.findall(r"=(\d+)$", "".join(fields)))


def _is_ngram(fields: list[str], order: int) -> bool:
    try:
        float(fields[0])
    except ValueError:
        return False
    return len(fields) > order


def _text_lines(path: Path) -> Iterable[str]:
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            yield from file
    except (OSError, EOFError, UnicodeDecodeError) as error:
        raise KaldiError(f"Cannot read the language model {path}: {error}") from None
