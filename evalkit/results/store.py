"""Read and write a run's folder."""

import functools
import json
import lzma
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pydantic

from evalkit.errors import EvalkitError
from evalkit.results.records import FORMAT_VERSION, Cell, Run
from evalkit.storage.digests import digest
from evalkit.storage.files import atomic_path, read_text, write_text

RUN_FILE = "run.json"
_BUNDLE = "counts.jsonl.xz"


def write_run(folder: Path, run: Run) -> None:
    write_text(folder / RUN_FILE, _adapter(Run).dump_json(run, indent=1).decode())


def write_cell(folder: Path, cell: Cell) -> str:
    """Store a cell and return its entry for `Run.cells`. Its name is its content, so none is overwritten."""
    text = _adapter(Cell).dump_json(cell).decode()
    name = f"cells/{digest(text)}.json"
    write_text(folder / name, text)
    return name


def write_bundle(folder: Path, cells: Iterable[Cell]) -> str:
    """Store many cells in one compressed file, a line each, and return its entry for `Run.cells`."""
    with atomic_path(folder / _BUNDLE) as scratch, lzma.open(scratch, "wb") as file:
        file.writelines(_adapter(Cell).dump_json(cell) + b"\n" for cell in cells)
    return _BUNDLE


def read_run(folder: Path) -> Run:
    if not (folder / RUN_FILE).is_file():
        raise EvalkitError(f"{folder} is not the folder of a run: it has no {RUN_FILE}.")
    return _parse(Run, read_text(folder / RUN_FILE), folder / RUN_FILE)


def require_unchanged(folder: Path, run: Run) -> None:
    """Readers take no lock, since a run may be read-only. So they ask this once they have read it."""
    if read_run(folder) != run:
        raise EvalkitError(f"Another run replaced {folder} while it was being read. Try again.")


def read_cells(folder: Path, run: Run) -> Iterator[Cell]:
    """One at a time, since a large grid's transcripts need not fit in memory together."""
    for name in run.cells:
        path = inside(folder, name)
        yield from (
            _parse(Cell, text, path) for text in (_lines(path) if name == _BUNDLE else [read_text(path)])
        )


def _lines(path: Path) -> Iterator[bytes]:
    try:
        with lzma.open(path) as file:
            yield from file
    except (lzma.LZMAError, EOFError) as error:
        raise EvalkitError(f"{path} is damaged: {error}") from None


def inside(folder: Path, name: str) -> Path:
    """A file that a run refers to. Runs are passed around, so one may not point outside itself."""
    path = folder / name
    if not path.resolve().is_relative_to(folder.resolve()):
        raise EvalkitError(f"{folder / RUN_FILE} refers to {name}, which is outside the run.")
    return path


def _parse[T](record: type[T], text: str | bytes, path: Path) -> T:
    try:
        stored = json.loads(text)
        if stored.get("format_version", FORMAT_VERSION) > FORMAT_VERSION:
            raise EvalkitError(f"{path} was written by a newer evalkit. Upgrade to read it.")
        return _adapter(record).validate_python(stored)  # type: ignore[arg-type]
    except (ValueError, TypeError, AttributeError) as error:
        raise EvalkitError(f"{path} is damaged: {' '.join(str(error).splitlines()[:3])}") from None


@functools.cache
def _adapter(record: type) -> pydantic.TypeAdapter[Any]:
    return pydantic.TypeAdapter(record)
