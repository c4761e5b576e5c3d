"""A progress bar on a terminal, and an occasional line in a log."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

_SECONDS_BETWEEN_LINES = 30


@contextlib.contextmanager
def progress_bar(unit: str) -> Iterator[Callable[[float, int], None]]:
    with _bar(unit) if sys.stderr.isatty() else contextlib.nullcontext(_lines(unit)) as update:
        yield update


@contextlib.contextmanager
def _bar(unit: str) -> Iterator[Callable[[float, int], None]]:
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


def _lines(unit: str) -> Callable[[float, int], None]:
    last = time.monotonic()

    def update(done: float, total: int) -> None:
        nonlocal last
        if time.monotonic() - last > _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            print(f"{int(done)}/{total} {unit}", file=sys.stderr)

    return update
