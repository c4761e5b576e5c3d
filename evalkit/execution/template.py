"""A process that loads the libraries once and forks the workers, which would each take a second over them.

The run's own process cannot fork: it has threads, and may be a user's program.
"""

import contextlib
import gc
import math
import os
import pickle
import signal
import threading
import time
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle
from pathlib import Path
from typing import IO, Any, NoReturn

from evalkit.execution.process import Child, ProcessEndedError, SupervisedProcess, boot, new_python

_POLL_SECONDS = 0.002


class Template:
    """Any thread may use it."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._process = SupervisedProcess(new_python(f"{__name__}:serve", environment))
        self._lock = threading.Lock()
        self.has_ended = False

    def preload(self, function: Callable[[], object]) -> None:
        """It may start no thread. Its faults are left for the tasks to meet and report."""
        with contextlib.suppress(ProcessEndedError):
            self.ask("preload", pickle.dumps(function))

    def fork(self, server: str) -> SupervisedProcess:
        def start(connection: Connection, scratch: Path, _: IO[bytes]) -> Child:
            return _Fork(self, self.ask("fork", server, str(scratch), attached=connection))

        return SupervisedProcess(start)

    def ask(self, *request: object, attached: Connection | None = None) -> Any:
        with self._lock:
            if self.has_ended:
                raise ProcessEndedError
            try:
                return pickle.loads(self._process.exchange(pickle.dumps(request), attached=attached))
            except BaseException:
                self._end()
                raise

    def close(self) -> None:
        self._process.kill()
        with self._lock:
            self._end()

    def _end(self) -> None:
        if not self.has_ended:
            self.has_ended = True
            self._process.close()


@dataclass
class _Fork:
    """The template waits for it, so that its CPU time counts as the run's. It outlives a lost template."""

    template: Template
    pid: int
    returncode: int | None = None

    def poll(self) -> int | None:
        if self.returncode is None:
            with contextlib.suppress(ProcessEndedError):
                self.returncode = self.template.ask("poll", self.pid)
        return self.returncode

    def wait(self, timeout: float | None = None) -> None:
        deadline = time.monotonic() + (timeout or math.inf)
        while self.poll() is None and not self.template.has_ended and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)

    def kill(self) -> None:
        if self.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)


def serve(connection: Connection, _: Path) -> None:
    """The life of a template."""
    while True:
        answer = None
        match pickle.loads(connection.recv_bytes()):
            case "preload", function:
                gc.disable()  # Nearly all that libraries make as they load is there to stay.
                with contextlib.suppress(Exception):
                    pickle.loads(function)()
                gc.freeze()
                gc.enable()
            case "fork", server, scratch:
                theirs = recv_handle(connection)
                if not (answer := os.fork()):
                    connection.close()
                    _live(server, theirs, scratch)
                os.setpgid(answer, answer)
                os.close(theirs)
            case "poll", pid:
                ended, status = os.waitpid(pid, os.WNOHANG)
                answer = os.waitstatus_to_exitcode(status) if ended else None
        connection.send_bytes(pickle.dumps(answer))


def _live(server: str, descriptor: int, scratch: str) -> NoReturn:
    try:
        boot(server, str(descriptor), scratch)
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)
