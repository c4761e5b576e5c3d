"""The one place that lets a worker use a GPU. Workers take turns, and hold none of its memory in between."""

import contextlib
import os
import pickle
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cloudpickle
from filelock import FileLock, Timeout

from evalkit.errors import EvalkitError
from evalkit.execution.pool import Pool

_SECONDS_BETWEEN_TRIES = 0.2


def visible_gpus() -> list[str]:
    """As `CUDA_VISIBLE_DEVICES` names them. Asking takes nothing of them."""
    if (allowed := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [name for name in allowed.replace(" ", "").split(",") if name and not name.startswith("-")]
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    found = subprocess.run(query, capture_output=True, text=True, check=False)
    return [] if found.returncode else found.stdout.split()


def on_gpu[T, R](function: Callable[[T], R], argument: T, cache: Path) -> R:
    """Call it in a new process that sees one GPU, which no other worker of this cache is using."""
    with _turn(cache) as gpu, contextlib.closing(Pool(environment={"CUDA_VISIBLE_DEVICES": gpu})) as pool:
        result = pickle.loads(pool.call(cloudpickle.dumps((function, argument))))
    if isinstance(result, Exception):
        raise result
    return result


@contextlib.contextmanager
def _turn(cache: Path) -> Iterator[str]:
    if not (gpus := visible_gpus()):
        raise EvalkitError(f"{socket.gethostname()} has no GPU. Give the recogniser device:cpu.")
    while True:
        for gpu in gpus:
            try:
                held = FileLock(cache / "gpus" / f"{socket.gethostname()}-{gpu}.lock").acquire(blocking=False)
            except Timeout:
                continue
            with held:
                yield gpu
                return
        time.sleep(_SECONDS_BETWEEN_TRIES)
