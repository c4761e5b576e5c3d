"""What a Dask worker does for a run: it passes each task to a process that serves that run alone.

Tasks change their working folder, limit BLAS and capture logs, all for a whole process. They must be stopped
when a run is cancelled, and they load users' code. A shared, threaded, long-lived worker suits none of that.
"""

import contextlib
import pickle
import threading
from collections.abc import Iterator
from dataclasses import dataclass

from distributed import get_worker

from evalkit.execution.pool import Pool

_IDLE_SECONDS = 120
"""A run that was killed cannot say that it has ended."""


@dataclass
class _Run:
    processes: Pool
    calls: int = 0
    expiry: threading.Timer | None = None


_runs: dict[bytes, _Run] = {}
"""By their first task, which no two runs share."""
_lock = threading.RLock()


def admit(first_task: bytes) -> None:
    """Start a process for the run, or raise the reason why this worker is unfit."""
    with _serving(first_task) as processes:
        processes.call(pickle.dumps((bool, None)))


def run(first_task: bytes, task: bytes) -> bytes:
    worker = get_worker()
    # Dask cannot stop a running task, and only marks it.
    own = worker.state.tasks[worker.get_current_task()]
    with _serving(first_task) as processes:
        return processes.call(task, lambda: own.state != "cancelled")


def dismiss(first_task: bytes) -> None:
    with _lock:
        if served := _runs.pop(first_task, None):
            if served.expiry:
                served.expiry.cancel()
            served.processes.close()


@contextlib.contextmanager
def _serving(first_task: bytes) -> Iterator[Pool]:
    with _lock:
        served = _runs[first_task] = _runs.get(first_task) or _Run(Pool(first_task))
        served.calls += 1
        if served.expiry:
            served.expiry.cancel()
    try:
        yield served.processes
    finally:
        with _lock:
            served.calls -= 1
            if not served.calls and _runs.get(first_task) is served:
                served.expiry = threading.Timer(_IDLE_SECONDS, _expire, [first_task, served])
                served.expiry.daemon = True
                served.expiry.start()


def _expire(first_task: bytes, served: _Run) -> None:
    with _lock:
        if not served.calls:
            dismiss(first_task)
