"""Worker processes, each of which runs one task at a time on one thread."""

import contextlib
import os
import pickle
import shutil
import tempfile
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from multiprocessing.connection import Connection
from pathlib import Path

import cloudpickle

from evalkit.errors import EvalkitError
from evalkit.execution.process import ProcessEndedError, SupervisedProcess
from evalkit.execution.template import Template
from evalkit.execution.workers import ExecutorError
from evalkit.storage.held_folders import abandoned_folders
from kaldi_bridge.errors import KaldiError

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_ATTEMPTS = 3


class Pool:
    """One process for each thread that is calling."""

    def __init__(self, first_task: bytes | None = None, environment: Mapping[str, str] = {}) -> None:
        """A new process runs `first_task`, which returns a reason not to use it, or None."""
        self._first_task, self._environment = first_task, ONE_THREAD | dict(environment)
        self._lock = threading.Lock()
        self._idle: list[SupervisedProcess] = []
        self._busy: set[SupervisedProcess] = set()
        self._template: Template | None = None
        self._closed = False
        for folder in abandoned_folders():
            shutil.rmtree(folder, ignore_errors=True)

    def preload(self, function: Callable[[], object]) -> None:
        """Load what tasks will need, once for all processes that start from now on."""
        with contextlib.suppress(ProcessEndedError):
            self._living_template().preload(function)

    def call(self, task: bytes, is_wanted: Callable[[], bool] = lambda: True) -> bytes:
        """As `Workers.submit`, but it waits. If the process dies, a new one tries again."""
        for _ in range(_ATTEMPTS):
            if self._closed or not is_wanted():
                break
            with contextlib.suppress(ProcessEndedError), self._borrowed(is_wanted) as process:
                return process.exchange(task, is_wanted=is_wanted)
        return pickle.dumps(
            EvalkitError("its worker process kept dying, perhaps for want of memory. Try fewer jobs.")
        )

    def close(self) -> None:
        """Calls in other threads end at once, and clear up after their own processes."""
        with self._lock:
            self._closed = True
            idle, self._idle = self._idle, []
            for process in (*self._busy, *idle):
                process.kill()
        for process in idle:
            process.close()
        if self._template:
            self._template.close()

    def _living_template(self) -> Template:
        with self._lock:
            if self._closed:
                raise ProcessEndedError
            if not self._template or self._template.has_ended:
                self._template = Template(os.environ | self._environment)
            return self._template

    @contextlib.contextmanager
    def _borrowed(self, is_wanted: Callable[[], bool]) -> Iterator[SupervisedProcess]:
        with self._lock:
            idle = self._idle.pop() if self._idle else None
        process, reusable = idle or self._living_template().fork(f"{__name__}:serve"), False
        try:
            with self._lock:
                self._busy.add(process)
                if self._closed:
                    raise ProcessEndedError
            first = None if idle else self._first_task
            if first and (unfit := pickle.loads(process.exchange(first, is_wanted=is_wanted))):
                raise ExecutorError(str(unfit))
            yield process
            reusable = True
        finally:
            with self._lock:
                self._busy.remove(process)
                if reusable := reusable and not self._closed:
                    self._idle.append(process)
            if not reusable:
                process.close()


def serve(connection: Connection, scratch: Path) -> None:
    """The life of a worker process."""
    tempfile.tempdir = str(scratch)
    while True:
        task = connection.recv_bytes()
        try:
            function, argument = pickle.loads(task)
            answer = cloudpickle.dumps(function(argument))
        except Exception as error:
            answer = pickle.dumps(portable(error))
        connection.send_bytes(answer)


def portable(error: Exception) -> Exception:
    """A worker's error in a form that any process can load, and whose logs outlive the worker."""
    message, scratch = str(error), Path(tempfile.gettempdir())
    if isinstance(error, KaldiError):
        for folder in (each for each in scratch.iterdir() if str(each) in message):
            with contextlib.suppress(OSError):
                message = message.replace(str(folder), str(folder.rename(scratch.with_name(folder.name))))
        return KaldiError(message)
    if isinstance(error, EvalkitError | OSError):
        return EvalkitError(message)
    # A fault of evalkit's own: whoever reports it needs the whole trace.
    return RuntimeError("".join(traceback.format_exception(error)))
