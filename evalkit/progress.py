"""A progress bar on a terminal or in a notebook, and an occasional line in a log."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

from evalkit.logs import listening

type Progress = Callable[[float, int], None]
"""Called with the units done, parts of units included, and the units in all."""

type _Display = Callable[[float, int | None, str], None]

_SECONDS_BETWEEN_LINES = 30


def silent(done: float, total: int) -> None:
    pass


@contextlib.contextmanager
def progress_bar(unit: str, with_stages: bool = False) -> Iterator[Progress]:
    """On standard error. `with_stages` shows the latest log message until the counting starts."""
    is_live = sys.stderr.isatty() or "ipykernel" in sys.modules
    with (_bar if is_live else _lines)() as show, contextlib.ExitStack() as stages:
        counting = False

        def update(done: float, total: int) -> None:
            nonlocal counting
            counting = True
            show(done, total, unit)

        if with_stages:
            stages.enter_context(listening(lambda _, text: counting or show(0, None, text)))
        yield update


@contextlib.contextmanager
def _bar() -> Iterator[_Display]:
    from rich import progress
    from rich.console import Console
    from rich.table import Column

    text = progress.TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True))
    times = progress.TimeElapsedColumn(), progress.TimeRemainingColumn()
    bar = progress.Progress(
        progress.BarColumn(20),
        *times,
        text,
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=2,
    )
    task = bar.add_task("", total=None)

    def show(done: float, total: int | None, text: str) -> None:
        bar.update(task, completed=done, total=total, description=_line(done, total, text))
        bar.start()

    try:
        yield show
    finally:
        if bar.live.is_started:
            bar.stop()


@contextlib.contextmanager
def _lines() -> Iterator[_Display]:
    last = time.monotonic()

    def show(done: float, total: int | None, text: str) -> None:
        nonlocal last
        if time.monotonic() - last > _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            print(_line(done, total, text), file=sys.stderr)

    yield show


def _line(done: float, total: int | None, text: str) -> str:
    return text.partition("\n")[0] if total is None else f"{int(done)}/{total} {text}"
