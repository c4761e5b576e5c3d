"""A progress bar on a terminal or in a notebook, and an occasional line in a log."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

from evalkit.logs import listening

type Progress = Callable[[float, int], None]
"""Called with the units done, parts of units included, and the units in all."""

type _Display = Callable[[float | None, str], None]
"""Called with the share that is done, if that is known, and a line of text."""

_SECONDS_BETWEEN_LINES = 30
_SECONDS_FOR_STORED_WORK = 1
"""What is done this soon says nothing of the pace."""


def silent(done: float, total: int) -> None:
    pass


@contextlib.contextmanager
def progress_bar(unit: str, with_stages: bool = False) -> Iterator[Progress]:
    """On standard error. The bar also follows any stage that reports its progress, such as training.

    `with_stages` shows the latest log message until the counting starts.
    """
    from kaldi_bridge.progress import duration, watchers

    is_live = sys.stderr.isatty() or "ipykernel" in sys.modules
    with (_bar if is_live else _lines)() as show, contextlib.ExitStack() as stages:
        start: float | None = None
        at_once = 0.0

        def update(done: float, total: int) -> None:
            nonlocal start, at_once
            if start is None or not done:
                start = time.monotonic()
            if (spent := time.monotonic() - start) < _SECONDS_FOR_STORED_WORK:
                at_once = done
            left = (
                f", about {duration(spent * (total - done) / (done - at_once))} left"
                if total > done > at_once
                else ""
            )
            show(done / total if total else None, f"{int(done)}/{total} {unit}{left}")

        def watch(title: str, share: float, seconds: float) -> None:
            show(share, f"{title}, about {duration(seconds)} left")

        if is_live:
            watchers.append(watch)
            stages.callback(watchers.remove, watch)
        if with_stages:
            stages.enter_context(listening(lambda _, text: start or show(None, text.partition("\n")[0])))
        yield update


@contextlib.contextmanager
def _bar() -> Iterator[_Display]:
    from rich import progress
    from rich.console import Console
    from rich.table import Column

    text = progress.TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True))
    columns = progress.BarColumn(20), progress.TimeElapsedColumn(), text
    bar = progress.Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=2)
    task = bar.add_task("", total=None)

    def show(share: float | None, line: str) -> None:
        # A task that reached its total would stop its clock for the stages that follow.
        bar.update(
            task, completed=min(share or 0, 0.999), total=None if share is None else 1, description=line
        )
        bar.start()

    try:
        yield show
    finally:
        if bar.live.is_started:
            bar.stop()


@contextlib.contextmanager
def _lines() -> Iterator[_Display]:
    last = time.monotonic()

    def show(share: float | None, line: str) -> None:
        nonlocal last
        if time.monotonic() - last > _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            print(line, file=sys.stderr)

    yield show
