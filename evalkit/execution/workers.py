"""Hand out tasks and collect their results, the same way wherever they run."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass

import cloudpickle

from evalkit.errors import EvalkitError
from kaldi_bridge.parallel import Mapper

_MOST_QUEUED = 16
_SECONDS_BETWEEN_LOOKS = 1.0


class ExecutorError(EvalkitError):
    """A fault of the workers and not of one task, so the run stops."""


@dataclass(frozen=True)
class Ready[R]:
    """In place of a task whose result is at hand."""

    result: R


@dataclass(frozen=True)
class Workers:
    capacity: Callable[[], int]
    """How many tasks can run at once now. It raises `ExecutorError` once there is no hope of any."""
    submit: Callable[[bytes], Future[bytes]]
    """From a pickled function and argument to a pickled result or error."""
    remote: bool = False

    @property
    def count(self) -> int:
        return max(1, self.capacity())

    @property
    def mapper(self) -> Mapper | None:
        """For training's parallel stages. None: threads of this process, each waiting for a Kaldi program."""
        return self.map if self.remote else None

    def results[K, T, R](
        self, function: Callable[[T], R], tasks: Iterable[tuple[K, T | Ready[R]]]
    ) -> Iterator[tuple[K, R | Exception]]:
        """Each task's result or error, as it finishes. Few tasks are in flight, so memory stays level."""
        waiting = iter(tasks)
        running: dict[Future[bytes], K] = {}
        while True:
            count = self.count
            while len(running) < count + min(count, _MOST_QUEUED) and (item := next(waiting, None)):
                key, task = item
                if isinstance(task, Ready):
                    yield key, task.result
                else:
                    running[self.submit(cloudpickle.dumps((function, task)))] = key
            if not running:
                return
            for future in wait(running, _SECONDS_BETWEEN_LOOKS, FIRST_COMPLETED).done:
                yield running.pop(future), _result(future)

    def map[T, R](self, function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        """In the order in which they finish."""
        for _, result in self.results(function, enumerate(items)):
            if isinstance(result, Exception):
                raise result
            yield result


def _result[R](future: Future[bytes]) -> R | Exception:
    if future.cancelled():
        raise ExecutorError("The cluster cancelled this run's tasks. The same command goes on from here.")
    if error := future.exception():
        raise ExecutorError(f"The workers could not run a task: {error}")
    return pickle.loads(future.result())
