"""How far long work has got: an occasional line in the log, and a call to whoever watches."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator

log = logging.getLogger(__name__)

_FIRST_AFTER_SECONDS = 15
_MOST_SECONDS_BETWEEN = 600
_WATCHED_AFTER_SECONDS, _SECONDS_BETWEEN_CALLS = 1.0, 0.3

watchers: list[Callable[[str, float, float], object]] = []
"""Each gets the title of some work, the share that is done and the seconds left."""


class Meter:
    """Of `count` steps, with `earlier` ones done already. Lines come at growing intervals."""

    def __init__(self, title: str, count: int, earlier: int = 0) -> None:
        self._title, self._count, self._earlier = title, count, earlier
        self._start = time.monotonic()
        self._line_due, self._call_due = float(_FIRST_AFTER_SECONDS), _WATCHED_AFTER_SECONDS

    def reach(self, done: int) -> None:
        """`done` does not count the earlier steps."""
        if not done or (spent := time.monotonic() - self._start) < min(self._line_due, self._call_due):
            return
        reached = min(self._earlier + done, self._count)
        left, self._call_due = spent * (self._count - reached) / done, spent + _SECONDS_BETWEEN_CALLS
        for watcher in watchers:
            watcher(self._title, reached / self._count, left)
        if spent >= self._line_due:
            self._line_due = spent + min(spent / 2 + 2 * _FIRST_AFTER_SECONDS, _MOST_SECONDS_BETWEEN)
            log.info(
                "%s: %d%% done, about %s left", self._title, 100 * reached // self._count, duration(left)
            )


def reporting[T](title: str, steps: Iterable[T], count: int, earlier: int = 0) -> Iterator[T]:
    """The steps, which with those done `earlier` are `count`."""
    meter = Meter(title, count, earlier)
    for done, step in enumerate(steps):
        meter.reach(done)
        yield step


def duration(seconds: float) -> str:
    """Roughly, such as `40 s`, `12 min` or `3.5 h`."""
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"
