"""Run tasks through a Dask scheduler, whoever started it."""

import asyncio
import contextlib
import functools
import logging
import pickle
import pkgutil
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import dask
from distributed import Client
from distributed.versions import VersionMismatchWarning

from evalkit.errors import EvalkitError, refuse_problems
from evalkit.execution.needs import Needs, Origin, settle
from evalkit.execution.workers import ExecutorError, Workers
from evalkit.storage.held_folders import held_folder

log = logging.getLogger(__name__)

_ON_WORKER = "evalkit.execution.on_worker"
_SECONDS_BETWEEN_COUNTS = 1.0
_FAREWELL_SECONDS = 10


@contextlib.contextmanager
def connect(where: object, **options: Any) -> Iterator[Client]:
    """`options` are those of `Client`, and `where` names the scheduler in an error."""
    # A task carries its noise, and versions that matter are checked more strictly than Dask does.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"}):
        try:
            with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):
                client = Client(**options, set_as_default=False, name="evalkit")
        except (OSError, RuntimeError, TypeError, ValueError) as error:
            cause = f" ({error.__cause__})" if error.__cause__ else ""
            raise EvalkitError(f"Cannot connect to the Dask scheduler of {where}: {error}{cause}") from None
        try:
            yield client
        finally:
            client.close()


@contextlib.contextmanager
def cluster_workers(
    client: Client,
    needs: Needs,
    wait: float,
    tend: Callable[[], None] = lambda: None,
    advice: Callable[[], str] = lambda: "Start some, or raise executor.wait.",
) -> Iterator[Workers]:
    """`tend` is called whenever workers are counted. `advice` follows `wait` seconds without any."""
    census = _Census(client, wait, tend, advice)
    if not census.count():
        log.info("Waiting for workers, for at most %g s.", wait)
        while not census.count():
            time.sleep(_SECONDS_BETWEEN_COUNTS / 10)

    # Local functions travel by value, so the scheduler needs no evalkit, and a worker without it can say so.
    def evalkit_task(first_task: bytes, task: bytes) -> bytes:
        return pkgutil.resolve_name(_ON_WORKER).run(first_task, task)

    async def tell(action: str, first_task: bytes) -> str | None:
        try:
            await asyncio.to_thread(lambda: pkgutil.resolve_name(f"{_ON_WORKER}:{action}")(first_task))
        except ImportError as error:
            return f"it lacks this version of evalkit ({error})"
        except Exception as error:
            return str(error)
        return None

    with contextlib.ExitStack() as stack:
        ending = stack.enter_context(contextlib.ExitStack())
        # The token goes before the processes do, so that a task still on its way can start no new one.
        first_task = pickle.dumps((settle, Origin.here(needs, stack.enter_context(held_folder(needs.cache)))))
        ending.callback(_farewell, client, functools.partial(tell, "dismiss", first_task))
        answers = client.run(tell, "admit", first_task, on_error="return")
        refuse_problems(
            "Some workers cannot run this sweep",
            # One that has just left gives an OSError. Newcomers are checked before their first task.
            [f"{worker}: {why}" for worker, why in answers.items() if why and not isinstance(why, OSError)],
        )
        log.info("Workers so far: %d, with %d threads in all.", len(answers), census.count())
        executor = client.get_executor(pure=False)

        def submit(task: bytes) -> Future[bytes]:
            census.require_scheduler()
            return executor.submit(evalkit_task, first_task, task)

        yield Workers(census.count, submit, remote=True)


def _farewell(client: Client, dismiss: Callable[[], object]) -> None:
    if client.status == "running":
        with contextlib.suppress(OSError):
            everywhere = functools.partial(client.run, dismiss, on_error="ignore")
            client.sync(everywhere, callback_timeout=_FAREWELL_SECONDS)


@dataclass
class _Census:
    """Counts the workers' threads, which come and go."""

    client: Client
    wait: float
    tend: Callable[[], None]
    advice: Callable[[], str]
    _threads: int = 0
    _counted: float | None = None
    _empty_since: float | None = None

    def count(self) -> int:
        now = time.monotonic()
        if self._counted is None or now - self._counted >= _SECONDS_BETWEEN_COUNTS:
            self.require_scheduler()
            self.tend()
            # If the connection broke just now, the next count finds that out.
            with contextlib.suppress(OSError):
                self._threads = sum(self.client.nthreads().values())
            self._counted = now
            self._empty_since = None if self._threads else self._empty_since or now
        if self._empty_since and now - self._empty_since > self.wait:
            raise ExecutorError(f"The cluster has had no worker for {self.wait:g} s. {self.advice()}")
        return self._threads

    def require_scheduler(self) -> None:
        if self.client.status != "running":
            raise ExecutorError(
                "The Dask scheduler has gone. With a new one, the same run goes on from here."
            )
