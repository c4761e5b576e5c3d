"""Where a command's output goes."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path

from evalkit.errors import EvalkitError
from evalkit.results.records import Run
from evalkit.results.store import RUN_FILE, read_run
from evalkit.storage.output import OutputFolder, check_folder, remove_output, writing_to
from evalkit.storage.record import read_record

RESULTS = "results"
FAILED_RERUN = "failed-rerun"
_MULTIRUN = "multirun"


def check_output(path: Path, purpose: str, cache: Path) -> None:
    """As `check_folder`. If the cache lies in the folder, it is claimed now, before the cache fills it."""
    check_folder(path, purpose)
    if cache.is_relative_to(path) and read_record(path) is None:
        with writing_to(path, purpose):
            pass


@contextlib.contextmanager
def publishing_run(folder: OutputFolder, run: Run) -> Iterator[OutputFolder]:
    """Publish a staged run once the block has added to it. It goes to FAILED_RERUN if it may not replace."""
    if _may_replace(folder.path, run):
        yield folder
        folder.publish()
        remove_output(folder.path / FAILED_RERUN, RESULTS)
    else:
        with writing_to(folder.path / FAILED_RERUN, RESULTS) as beside:
            folder.stage.replace(beside.stage)
            yield beside
            beside.publish()


def _may_replace(path: Path, run: Run) -> bool:
    """A run with failed cells replaces only one that had some too, and none of whose numbers it lacks."""
    if not run.failures or not (path / RUN_FILE).exists():
        return True
    try:
        earlier = read_run(path)
    except EvalkitError:
        return False
    return bool(earlier.failures) and set(earlier.cells) <= set(run.cells)


@contextlib.contextmanager
def holding_multirun(numbered: Iterable[Path]) -> Iterator[None]:
    """Lock the parents of these folders, and in the end set aside the further runs of an earlier multirun."""
    numbered = [path.parent.resolve() / path.name for path in numbered]
    with contextlib.ExitStack() as stack:
        paths = sorted({path.parent for path in numbered})
        for path in paths:
            check_folder(path, _MULTIRUN)
        parents = [stack.enter_context(writing_to(path, _MULTIRUN)) for path in paths]
        yield
        for parent in parents:
            others = (
                path for path in parent.path.iterdir() if path.name.isdecimal() and path not in numbered
            )
            parent.set_aside([path.name for path in others if read_record(path)])


def new_folder(parent: Path, name: str) -> Path:
    """A folder named for the time, which no other run gets, even within the same second."""
    stem = f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{name}"
    for attempt in itertools.count(1):
        path = parent / (stem if attempt == 1 else f"{stem}_{attempt}")
        try:
            path.mkdir(parents=True)
        except FileExistsError:
            continue
        break
    return path
