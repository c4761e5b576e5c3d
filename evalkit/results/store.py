"""Read and write a run's folder."""

import functools
import json
import lzma
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pydantic

from evalkit.errors import EvalkitError
from evalkit.results.first_format import defined_for_any, upgrade, upgrade_object
from evalkit.results.records import FORMAT_VERSION, Cell, Run
from evalkit.storage.digests import digest
from evalkit.storage.files import atomic_path, read_text, write_text
from kaldi_bridge.progress import reporting

RUN_FILE = "run.json"
BUNDLE = "counts.jsonl.xz"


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
    with atomic_path(folder / BUNDLE) as scratch, lzma.open(scratch, "wb") as file:
        file.writelines(_adapter(Cell).dump_json(cell) + b"\n" for cell in cells)
    return BUNDLE


def read_run(folder: Path) -> Run:
    if not (folder / RUN_FILE).is_file():
        raise EvalkitError(f"{folder} is not the folder of a run: it has no {RUN_FILE}.")
    return _parse(Run, read_text(folder / RUN_FILE), folder / RUN_FILE)


def require_unchanged(folder: Path, run: Run) -> None:
    """Readers take no lock, since a run may be read-only. So they ask this once they have read it."""
    if read_run(folder) != run:
        raise EvalkitError(f"Another run replaced {folder} while it was being read. Try again.")


def read_cells(folder: Path, run: Run) -> Iterator[Cell]:
    """In today's format, and one at a time: a large grid's transcripts need not fit in memory together."""
    return (cell for _, _, cell in read_all_cells({folder: run}))


def read_all_cells(runs: Mapping[Path, Run]) -> Iterator[tuple[Path, str, Cell]]:
    """As `read_cells`, for runs that are to be joined, with each cell's folder and file."""

    def stored() -> Iterator[tuple[Path, str, Cell]]:
        for folder, run in runs.items():
            for name in reporting("Reading the results", run.cells, len(run.cells)):
                yield from ((folder, name, cell) for cell in read_file(folder, run, name))

    # Format 1 needs a look at every system's cells before any of its own can be read rightly.
    is_old = any(run.format_version == 1 for run in runs.values())
    defined = defined_for_any(cell for _, _, cell in stored()) if is_old else {}
    for folder, name, cell in stored():
        yield folder, name, upgrade(cell, defined) if runs[folder].format_version == 1 else cell


def read_file(folder: Path, run: Run, name: str) -> Iterator[Cell]:
    """The cells of an entry of `Run.cells`, with their measures as they were stored."""
    path = inside(folder, name)
    for text in _lines(path) if name == BUNDLE else [read_text(path)]:
        cell = _parse(Cell, text, path, run.format_version)
        columns: list[Sequence[object] | None] = [cell.speakers, cell.references, cell.seconds]
        columns += [
            *cell.measures.values(),
            *cell.weights.values(),
            *cell.groups.values(),
            *cell.symptoms.values(),
        ]
        columns += [column for found in cell.recognitions.values() for column in vars(found).values()]
        damaged = f"{folder} is damaged: a cell of '{cell.enhancer.name}'"
        if any(column is not None and len(column) != len(cell.utterances) for column in columns):
            raise EvalkitError(f"{damaged} does not have one entry for each of its utterances.")
        if not cell.recognitions.keys() <= {info.name for info in run.recognizers}:
            raise EvalkitError(f"{damaged} has results of a recogniser that the run does not list.")
        yield cell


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


def _parse[T](record: type[T], text: str | bytes, path: Path, version: int | None = None) -> T:
    """A run states its own version."""
    try:
        version = version or json.loads(text).get("format_version", FORMAT_VERSION)
        if version > FORMAT_VERSION:
            raise EvalkitError(f"{path} was written by a newer evalkit. Upgrade to read it.")
        adapter = _adapter(record)  # type: ignore[arg-type]
        if version == 1:
            return adapter.validate_python(json.loads(text, object_hook=upgrade_object))
        return adapter.validate_json(text)
    except (ValueError, TypeError, AttributeError) as error:
        raise EvalkitError(f"{path} is damaged: {' '.join(str(error).splitlines()[:3])}") from None


@functools.cache
def _adapter(record: type) -> pydantic.TypeAdapter[Any]:
    return pydantic.TypeAdapter(record)
