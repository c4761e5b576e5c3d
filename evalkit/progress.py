"""A progress bar on a terminal or in a notebook, and an occasional line in a log."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

type Progress = Callable[[float, int], None]
"""Called with the units done, parts of units included, and the units in all."""

_SECONDS_BETWEEN_LINES = 30


def silent(done: float, total: int) -> None:
    pass


@contextlib.contextmanager
def progress_bar(unit: str) -> Iterator[Progress]:
    with (
        _bar(unit)
        if sys.stderr.isatty() or "ipykernel" in sys.modules
        else contextlib.nullcontext(_lines(unit)) as update
    ):
        yield update


@contextlib.contextmanager
def _bar(unit: str) -> Iterator[Progress]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn, TimeRemainingColumn

    columns = (BarColumn(), MofNCompleteColumn(), unit, TimeElapsedColumn(), TimeRemainingColumn())
    bar = Progress(*columns, console=Console(stderr=True), transient=True)

    def update(done: float, total: int) -> None:
        if not bar.tasks:
            bar.add_task(unit)
            bar.start()
        bar.update(bar.task_ids[0], completed=done, total=total)

    try:
        yield update
    finally:
        bar.stop()


def _lines(unit: str) -> Progress:
    last = time.monotonic()

    def update(done: float, total: int) -> None:
        nonlocal last
        if time.monotonic() - last > _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            print(f"{int(done)}/{total} {unit}", file=sys.stderr)

    return update
