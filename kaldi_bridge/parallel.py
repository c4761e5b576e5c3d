"""Run one piece of work for each shard of the training data."""

import functools
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from dataclasses import replace
from typing import Any

from kaldi_bridge import runner as running_programs
from kaldi_bridge.errors import KaldiError
from kaldi_bridge.runner import Runner

Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]
"""Like `map`, in any order. The function and the items can be pickled; workers must see the same files."""

_FEWEST_UNITS_FOR_THREADS = 512


def choose_mapper(jobs: int, mapper: Mapper | None) -> Mapper:
    if jobs < 1:
        raise KaldiError(f"jobs must be at least 1, not {jobs}.")
    return mapper or (map if jobs == 1 else functools.partial(_map_in_threads, jobs))


def threads_for(units: int, jobs: int) -> int:
    """For training a network whose layers are this wide. Narrow ones gain nothing by threads."""
    return jobs if units >= _FEWEST_UNITS_FOR_THREADS else 1


def run_shards(runner: Runner, mapper: Mapper, shards: Sequence[int], log: str, *pipeline: str) -> None:
    """Run a pipeline once a shard, with the shard's number in place of `JOB`."""
    list(mapper(functools.partial(run_shard, runner, log, pipeline), shards))


def run_shard(runner: Runner, log: str, pipeline: Sequence[str], shard: int) -> None:
    replace(runner, threads=1).run(f"{log}.{shard}", *(each.replace("JOB", str(shard)) for each in pipeline))


def _map_in_threads(jobs: int, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
    threads: list[int] = []
    with ThreadPoolExecutor(jobs, initializer=lambda: threads.append(threading.get_ident())) as pool:
        futures = {pool.submit(function, item) for item in items}
        try:
            for future in as_completed(futures):
                futures.remove(future)  # Or every shard's statistics would stay in memory.
                yield future.result()
        finally:
            # After a failure or Ctrl-C, do not wait for programs that may run for hours.
            unfinished = {future for future in futures if not (future.cancel() or future.done())}
            while unfinished:
                for thread in threads:
                    for process in running_programs.running.get(thread, []):
                        process.kill()
                unfinished = wait(unfinished, timeout=0.05).not_done
