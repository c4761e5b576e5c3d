"""Persistent child processes for users' code, which may crash, hang, print or change global state."""

import contextlib
import logging
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

from evalkit.errors import EvalkitError
from evalkit.execution.plugins.endings import describe_ending, last_lines
from evalkit.execution.plugins.messages import Code, Failure, Order, Profile, Reply, Request

LEAST_LOADING_TIMEOUT = 30.0
"""Importing a framework takes seconds, however quick each utterance is."""

_BOOT = "import sys; sys.path[:] = sys.argv[3:]; from evalkit.execution.plugins.server import serve; serve()"
# Its input ends when this process does, however that happens, and it then removes the scratch folder and
# kills its process group. A thread in the child could not: compiled code that hangs holds the GIL.
_WATCHDOG = ("/bin/sh", "-c", 'read line; rm -rf -- "$1"; kill -s KILL 0', "watchdog")
_POLL_SECONDS = 0.2
_TAIL_BYTES = 4000

_log = logging.getLogger(__name__)


class Child:
    """Starts on first use, and again after a crash or a hang."""

    def __init__(self, code: Code, folder: Path, import_path: Sequence[str], timeout: float) -> None:
        self._code, self._folder, self._import_path, self._timeout = code, folder, import_path, timeout
        self._cleanup = contextlib.ExitStack()
        self._profile: Profile | None = None
        self._has_printed = self._has_heard = False
        self.name = code.target or "Your code"
        self.can_fork = code.command is None and sys.platform == "linux"

    @property
    def is_loaded(self) -> bool:
        return self._profile is not None

    def describe(self) -> Profile:
        if self._profile is None:
            try:
                self._start()
                self._profile = self._exchange(self._code)
            except BaseException:
                self.close()
                raise
        return self._profile

    def call(self, request: Request) -> Reply:
        self.describe()
        self._has_heard = True
        return self._exchange(request)

    def reload(self, *, forks: bool) -> None:
        """Have the next call go to code that has heard nothing."""
        if self._has_heard or forks != self._code.forks:
            self.close()
        self._code = replace(self._code, forks=forks)

    def save(self) -> bool:
        """Make the present state the one that `restore` goes back to, if that is possible."""
        self.describe()
        return self._exchange(Order.SAVE)

    def restore(self) -> None:
        """Go back to the saved state, or else load the code again."""
        if self._code.forks and self.is_loaded:
            try:
                self._exchange(Order.RESTORE)
            except EvalkitError:
                self.close()
                raise
        else:
            self.reload(forks=self._code.forks)

    def close(self) -> None:
        self._profile, self._has_heard = None, False
        self._cleanup.close()

    def _start(self) -> None:
        enter = self._cleanup.enter_context
        scratch = Path(enter(tempfile.TemporaryDirectory(prefix="evalkit-", ignore_cleanup_errors=True)))
        self._output = enter((scratch / "output").open("a+b", buffering=0))
        self._connection, theirs = map(enter, Pipe())
        watchdog = enter(subprocess.Popen([*_WATCHDOG, scratch], stdin=subprocess.PIPE, process_group=0))
        self._process = enter(
            subprocess.Popen(
                [sys.executable, "-u", "-c", _BOOT, str(theirs.fileno()), scratch, *self._import_path],
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=subprocess.STDOUT,
                pass_fds=[theirs.fileno()],
                cwd=self._folder,
                env={"PYTHONHASHSEED": "0", **os.environ},
                process_group=watchdog.pid,
            )
        )
        self._cleanup.callback(os.killpg, watchdog.pid, signal.SIGKILL)
        theirs.close()

    def _exchange(self, message: Code | Order | Request) -> Any:
        doing = "" if isinstance(message, Request) else "while loading "
        timeout = max(self._timeout, LEAST_LOADING_TIMEOUT) if doing else self._timeout
        try:
            self._connection.send(message)
            self._await_answer(timeout)
            answer = self._connection.recv()
        except TimeoutError:
            raise self._ended(
                f"timed out {doing}after {timeout:g} s and was stopped. If it is only slow, raise its timeout"
            ) from None
        except EOFError, ConnectionError:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(timeout)
            raise self._ended(f"{describe_ending(self._process.returncode or 0)} {doing}".strip()) from None
        except BaseException:
            # Its late answer must never be taken for that to the next request.
            self.close()
            raise
        if (printed := self._take_output()) and not self._has_printed:
            self._has_printed = True
            _log.info("%s printed this, and later output is not shown:%s", self.name, printed)
        if isinstance(answer, Failure):
            raise EvalkitError(answer.message)
        return answer

    def _await_answer(self, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        while not self._connection.poll(_POLL_SECONDS):
            # Processes that the child forked keep the connection open after its death.
            if self._process.poll() is not None and not self._connection.poll():
                raise EOFError
            if time.monotonic() > deadline:
                raise TimeoutError

    def _ended(self, cause: str) -> EvalkitError:
        printed = self._take_output()
        self.close()
        return EvalkitError(f"{cause}.{printed}")

    def _take_output(self) -> str:
        self._output.seek(max(0, self._output.seek(0, os.SEEK_END) - _TAIL_BYTES))
        printed = self._output.read(_TAIL_BYTES)
        self._output.truncate(0)
        return last_lines(printed.decode(errors="replace"))
