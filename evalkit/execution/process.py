"""A child process that ends, with all that it started and wrote, when the process that owns it does.

`multiprocessing` would not do: Dask's workers are daemons, which may not use it, and it leaves Kaldi's
programs running when a worker is killed.
"""

import contextlib
import math
import os
import pkgutil
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from multiprocessing.connection import Connection, Pipe
from multiprocessing.reduction import send_handle
from pathlib import Path
from typing import IO, Protocol

from evalkit.execution.endings import describe_ending, last_lines
from evalkit.storage.held_folders import held_folder

type Server = Callable[[Connection, Path], None]
"""The life of a child: it answers each message on the connection, and may write in the folder."""

_BOOT = f"import sys; sys.path[:] = sys.argv[4:]; from {__name__} import boot; boot(*sys.argv[1:4])"
# It reads a line when the owner says so, and the end of its input when the owner dies. A thread in the child
# could not do this: compiled code that hangs holds the GIL.
_REAPER = (
    "/bin/sh",
    "-c",
    'trap "" HUP INT TERM; read line; kill -s KILL -- "-$1"; rm -rf -- "$2"',
    "reaper",
)
_POLL_SECONDS = 0.2
_SECONDS_TO_EXIT = 5
_TAIL_BYTES = 4000


class ProcessEndedError(Exception):
    """The child gave no answer. The message says how it ended."""


class Child(Protocol):
    """As `subprocess.Popen`. It leads a process group, which holds the programs that it starts and spares
    them all the terminal's Ctrl-C."""

    pid: int
    returncode: int | None

    def poll(self) -> int | None: ...
    def wait(self, timeout: float | None = None) -> object: ...
    def kill(self) -> None: ...


type Starter = Callable[[Connection, Path, IO[bytes]], Child]
"""From the child's end of the connection, its folder, and a file that may take what it prints."""


def new_python(
    server: str,
    environment: Mapping[str, str],
    *,
    folder: Path | None = None,
    import_path: Sequence[str] = sys.path,
    quiet: bool = False,
) -> Starter:
    """It runs `server`, a `module:function` of the type `Server`.

    With `quiet`, what it prints is kept for `take_output`.
    """

    def start(connection: Connection, scratch: Path, output: IO[bytes]) -> Child:
        paths = [str((folder or Path.cwd()) / each) for each in import_path]
        return subprocess.Popen(
            [sys.executable, "-u", "-c", _BOOT, server, str(connection.fileno()), str(scratch), *paths],
            stdin=subprocess.DEVNULL,
            stdout=output if quiet else None,
            stderr=output if quiet else None,
            pass_fds=[connection.fileno()],
            cwd=folder,
            env=environment,
            process_group=0,
        )

    return start


class SupervisedProcess:
    def __init__(self, start: Starter) -> None:
        with contextlib.ExitStack() as cleanup:
            scratch = cleanup.enter_context(held_folder())
            self._output = cleanup.enter_context((scratch / "output").open("a+b", buffering=0))
            self._connection, theirs = map(cleanup.enter_context, Pipe())
            self._child = start(theirs, scratch, self._output)
            theirs.close()
            self._reaper = subprocess.Popen(
                [*_REAPER, str(self._child.pid), scratch],
                stdin=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                process_group=0,
            )
            self._cleanup = cleanup.pop_all()

    def exchange(
        self,
        message: bytes,
        timeout: float = math.inf,
        is_wanted: Callable[[], bool] = lambda: True,
        attached: Connection | None = None,
    ) -> bytes:
        """The child's answer. After a `TimeoutError` or `ProcessEndedError`, only `close` is of use."""
        deadline = time.monotonic() + timeout
        try:
            self._connection.send_bytes(message)
            if attached:
                send_handle(self._connection, attached.fileno(), self._child.pid)
            while not self._connection.poll(_POLL_SECONDS):
                if not is_wanted():
                    raise ProcessEndedError("was stopped")
                # Processes that the child forked keep the connection open after its death.
                if self._child.poll() is not None and not self._connection.poll():
                    raise EOFError
                if time.monotonic() > deadline:
                    raise TimeoutError
            return self._connection.recv_bytes()
        except TimeoutError:
            raise
        except EOFError, OSError:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._child.wait(_SECONDS_TO_EXIT)
            raise ProcessEndedError(describe_ending(self._child.returncode or 0)) from None

    def take_output(self) -> str:
        """The end of what it has printed since the last call, indented to follow a message."""
        self._output.seek(max(0, self._output.seek(0, os.SEEK_END) - _TAIL_BYTES))
        printed = self._output.read(_TAIL_BYTES)
        self._output.truncate(0)
        return last_lines(printed.decode(errors="replace"))

    def kill(self) -> None:
        """Safe from any thread. An `exchange` in another ends at once."""
        self._child.kill()

    def close(self) -> None:
        self._reaper.communicate(b"\n")
        self._child.kill()
        self._child.wait()
        self._cleanup.close()


def boot(server: str, descriptor: str, scratch: str) -> None:
    del sys.argv[1:]
    with Connection(int(descriptor)) as connection, contextlib.suppress(EOFError, ConnectionError):
        pkgutil.resolve_name(server)(connection, Path(scratch))
