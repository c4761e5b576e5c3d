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


def reporting[T](title: str, steps: Iterable[T], count: int, earlier: int = 0) -> Iterator[T]:
    """The steps, which with those done `earlier` are `count`. Lines come at growing intervals."""
    start, line_due, call_due = time.monotonic(), float(_FIRST_AFTER_SECONDS), _WATCHED_AFTER_SECONDS
    for done, step in enumerate(steps):
        if done and (spent := time.monotonic() - start) >= min(line_due, call_due):
            reached = min(earlier + done, count)
            left, call_due = spent * (count - reached) / done, spent + _SECONDS_BETWEEN_CALLS
            for watcher in watchers:
                watcher(title, reached / count, left)
            if spent >= line_due:
                line_due = spent + min(spent / 2 + 2 * _FIRST_AFTER_SECONDS, _MOST_SECONDS_BETWEEN)
                log.info("%s: %d%% done, about %s left", title, 100 * reached // count, duration(left))
        yield step


def duration(seconds: float) -> str:
    """Roughly, such as `40 s`, `12 min` or `3.5 h`."""
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"
