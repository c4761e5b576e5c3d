"""Worker processes that end, with all that they started and wrote, when the process that owns them does.

A pool from `multiprocessing` would not do: Dask's workers are daemons, which may not have one, and it leaves
Kaldi's programs running when a worker is killed.
"""

import contextlib
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

import cloudpickle

from evalkit.errors import EvalkitError
from evalkit.execution.workers import ExecutorError
from evalkit.storage.held_folders import abandoned_folders, held_folder
from kaldi_bridge.errors import KaldiError

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_BOOT = f"import sys; sys.path[:] = sys.argv[3:]; from {__name__} import serve; serve(*sys.argv[1:3])"
# It reads a line when the owner says so, and the end of its input when the owner dies.
_REAPER = (
    "/bin/sh",
    "-c",
    'trap "" HUP INT TERM; read line; kill -s KILL -- "-$1"; rm -rf -- "$2"',
    "reaper",
)
_ATTEMPTS = 3
_POLL_SECONDS = 0.5


class _DiedError(Exception):
    pass


class _Process:
    def __init__(self) -> None:
        with contextlib.ExitStack() as cleanup:
            scratch = cleanup.enter_context(held_folder())
            self._connection, theirs = map(cleanup.enter_context, Pipe())
            import_path = [Path(entry).absolute() for entry in sys.path]
            # A group of its own holds Kaldi's programs too, and spares them all the terminal's Ctrl-C.
            self._worker = subprocess.Popen(
                [sys.executable, "-c", _BOOT, str(theirs.fileno()), scratch, *import_path],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | _ONE_THREAD,
                process_group=0,
            )
            theirs.close()
            self._reaper = subprocess.Popen(
                [*_REAPER, str(self._worker.pid), scratch],
                stdin=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                process_group=0,
            )
            self._cleanup = cleanup.pop_all()

    def call(self, task: bytes, is_wanted: Callable[[], bool]) -> bytes:
        try:
            self._connection.send_bytes(task)
            while not self._connection.poll(_POLL_SECONDS):
                if not is_wanted():
                    raise _DiedError
            return self._connection.recv_bytes()
        except EOFError, OSError:
            raise _DiedError from None

    def kill(self) -> None:
        self._worker.kill()

    def close(self) -> None:
        self._reaper.communicate(b"\n")
        self._worker.kill()
        self._worker.wait()
        self._cleanup.close()


class Processes:
    """One process for each thread that is calling. Each runs one task at a time, on one thread."""

    def __init__(self, first_task: bytes | None = None) -> None:
        """A new process runs `first_task`, which returns a reason not to use it, or None."""
        self._first_task = first_task
        self._lock = threading.Lock()
        self._idle: list[_Process] = []
        self._busy: set[_Process] = set()
        self._closed = False
        for folder in abandoned_folders():
            shutil.rmtree(folder, ignore_errors=True)

    def call(self, task: bytes, is_wanted: Callable[[], bool] = lambda: True) -> bytes:
        """As `Workers.submit`, but it waits. If the process dies, a new one tries again."""
        for _ in range(_ATTEMPTS):
            if self._closed or not is_wanted():
                break
            with contextlib.suppress(_DiedError), self._borrowed(is_wanted) as process:
                return process.call(task, is_wanted)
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

    @contextlib.contextmanager
    def _borrowed(self, is_wanted: Callable[[], bool]) -> Iterator[_Process]:
        with self._lock:
            if self._closed:
                raise _DiedError
            is_new = not self._idle
            process = _Process() if is_new else self._idle.pop()
            self._busy.add(process)
        reusable = False
        try:
            if (
                is_new
                and self._first_task
                and (unfit := pickle.loads(process.call(self._first_task, is_wanted)))
            ):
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


def serve(descriptor: str, scratch: str) -> None:
    """The life of a worker process."""
    tempfile.tempdir = scratch
    with Connection(int(descriptor)) as connection, contextlib.suppress(EOFError, ConnectionError):
        while True:
            connection.send_bytes(_answer(connection.recv_bytes(), Path(scratch)))


def _answer(task: bytes, scratch: Path) -> bytes:
    try:
        function, argument = pickle.loads(task)
        return cloudpickle.dumps(function(argument))
    except KaldiError as error:
        return pickle.dumps(KaldiError(_keeping_logs(str(error), scratch)))
    except (EvalkitError, OSError) as error:
        return pickle.dumps(EvalkitError(str(error)))
    except Exception:
        return pickle.dumps(RuntimeError(traceback.format_exc()))


def _keeping_logs(message: str, scratch: Path) -> str:
    """Move a folder that the message points to out of `scratch`, which goes when the worker does."""
    for folder in scratch.iterdir():
        if str(folder) in message:
            with contextlib.suppress(OSError):
                message = message.replace(str(folder), str(folder.rename(scratch.with_name(folder.name))))
    return message
