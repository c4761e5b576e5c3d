"""Run Kaldi's programs: no shell, one thread each unless told, with a log."""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from kaldi_bridge.errors import KaldiError
from kaldi_bridge.locate import Kaldi

Command = str | Sequence[str]
"""A program and its arguments. A string is split at white space."""

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
# Huge pages and a deep cache of free blocks speed a large search by a sixth, and slow a small one as much.
_FOR_LARGE_GRAPHS = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1:glibc.malloc.tcache_count=60000"}
_LARGE_GRAPH_BYTES = 20_000_000
_SPARE_BYTES = 2**16
_ERROR_LINE = re.compile(r"^(?:ERROR|ASSERTION_FAILED|FATAL)\b.*", re.MULTILINE)

running: dict[int, list[subprocess.Popen[bytes]]] = {}
"""Live programs by the thread that started them, so that an interrupted caller can end them."""


@dataclass(frozen=True)
class Runner:
    """Runs programs in `folder`.

    Kaldi gives commas, colons and bars in a file name meanings of their own, and passes some names to a
    shell. So commands name only fixed relative paths, and `link` brings other files within their reach.
    """

    kaldi: Kaldi
    folder: Path
    stage: str
    """What a failure calls this work."""
    threads: int = 1
    """For each program's matrix products."""

    def link(self, name: str, target: Path) -> None:
        """Make `target` available to commands as `name`."""
        if not target.exists():
            raise KaldiError(f"{self.stage}: {target} is missing.")
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / name).unlink(missing_ok=True)
        (self.folder / name).symlink_to(target.absolute())

    def log_path(self, log: str) -> Path:
        return self.folder / "log" / f"{log}.log"

    def read_log(self, log: str) -> str:
        return self.log_path(log).read_text(errors="replace")

    def run(
        self,
        log: str,
        *pipeline: Command,
        stdin: bytes | Iterable[bytes] = b"",
        may_skip_all: bool = False,
        reader: Callable[[IO[bytes]], object] | None = None,
    ) -> bytes:
        """Run commands, each piped into the next, and return the last one's output.

        Kaldi exits with 1 when it has skipped every utterance. With `may_skip_all`, that is no failure.
        A `reader` takes an output too large to hold, as it comes. It excludes `stdin`.
        """
        commands = [command.split() if isinstance(command, str) else list(command) for command in pipeline]
        path = self.log_path(log)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"# {' | '.join(map(shlex.join, commands))}\n")
            with path.open("ab") as errors, tempfile.TemporaryFile(dir=self.folder) as output:
                chunks = [stdin] if isinstance(stdin, bytes) else stdin
                statuses = self._execute(commands, chunks, reader or output, errors)
                output.seek(0)
                result = output.read()
                # On a full disk some programs exit with 0 and cut their output short, and the rest do not
                # say why they failed. This write does.
                output.write(bytes(_SPARE_BYTES))
                output.flush()
                if set(statuses) - {0, int(may_skip_all)}:
                    raise self._failure(log, commands, statuses)
                return result
        except OSError as error:
            raise KaldiError(f"{self.stage} failed in {self.folder}: {error}") from None

    def _execute(
        self,
        commands: list[list[str]],
        chunks: Iterable[bytes],
        output: IO[bytes] | Callable[[IO[bytes]], object],
        errors: IO[bytes],
    ) -> list[int]:
        processes = running[threading.get_ident()] = []
        try:
            for command in commands:
                upstream = processes[-1].stdout if processes else None
                process = subprocess.Popen(
                    command,
                    executable=self.kaldi.program(command[0]),
                    cwd=self.folder,
                    env=self._environment(),
                    stdin=upstream or subprocess.PIPE,
                    stdout=output if command is commands[-1] and not callable(output) else subprocess.PIPE,
                    stderr=errors,
                )
                processes.append(process)
                if upstream:
                    upstream.close()  # Or the writer would never learn that its reader has died.
            if intake := processes[0].stdin:
                # If the program stops reading, its exit status says why.
                with contextlib.suppress(BrokenPipeError), intake:
                    intake.writelines(chunks)
            if callable(output) and (outflow := processes[-1].stdout):
                output(outflow)
            return [process.wait() for process in processes]
        finally:
            for process in running.pop(threading.get_ident()):
                with process:
                    process.kill()

    def _environment(self) -> dict[str, str]:
        """OpenFst loads its look-ahead and n-gram types from a folder that conda's build does not search."""
        plugins = [str(each) for folder in self.kaldi.folders if (each := folder.parent / "lib/fst").is_dir()]
        path = os.pathsep.join(filter(None, [os.environ.get("LD_LIBRARY_PATH"), *plugins]))
        threads = dict.fromkeys(_THREAD_VARIABLES, str(self.threads))
        graph = self.folder / "graph/HCLG.fst"
        allocator = _FOR_LARGE_GRAPHS if graph.exists() and graph.stat().st_size > _LARGE_GRAPH_BYTES else {}
        return allocator | os.environ | threads | {"LC_ALL": "C", "LD_LIBRARY_PATH": path}

    def _failure(self, log: str, commands: list[list[str]], statuses: list[int]) -> KaldiError:
        failed = [(command[0], status) for command, status in zip(commands, statuses, strict=True) if status]
        # A broken pipe is the effect of a later program's failure.
        program, status = min(failed, key=lambda failure: failure[1] == -signal.SIGPIPE)
        ending = f"exited with status {status}"
        if status < 0:
            ending = f"was ended by signal {-status} ({signal.strsignal(-status)})"
        text = self.read_log(log)
        own = _ERROR_LINE.search(text)
        line = own[0] if own else text.strip().splitlines()[-1]
        return KaldiError(f"{self.stage} failed: {program} {ending}.\n  {line}\n  Log: {self.log_path(log)}")
