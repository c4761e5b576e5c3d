"""An occasional line in the log, for work that may take hours."""

import logging
import time
from collections.abc import Iterable, Iterator

log = logging.getLogger(__name__)

_FIRST_AFTER_SECONDS = 30
_MOST_SECONDS_BETWEEN = 600


def reporting[T](title: str, steps: Iterable[T], count: int, earlier: int = 0) -> Iterator[T]:
    """The steps, which with those done `earlier` are `count`. Lines come at growing intervals."""
    start, due = time.monotonic(), float(_FIRST_AFTER_SECONDS)
    for done, step in enumerate(steps):
        if done and (spent := time.monotonic() - start) >= due:
            due = spent + min(spent / 2 + _FIRST_AFTER_SECONDS, _MOST_SECONDS_BETWEEN)
            left = duration(spent * max(0, count - earlier - done) / done)
            log.info("%s: %d%% done, about %s left", title, 100 * min(earlier + done, count) // count, left)
        yield step


def duration(seconds: float) -> str:
    """Roughly, such as `40 s`, `12 min` or `3.5 h`."""
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"
