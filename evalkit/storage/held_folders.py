"""Temporary folders that can be told apart from those of a process that was killed."""

import contextlib
import os
import shutil
import socket
import tempfile
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock

_PREFIX = "evalkit-held-"


@contextlib.contextmanager
def held_folder(parent: Path | None = None) -> Iterator[Path]:
    """A private folder in `parent` (default: the temporary folder), locked while the block lasts."""
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent)).absolute()
    try:
        with FileLock(folder / ".lock", thread_local=False):
            # Written last, so that a folder that is not yet locked never looks abandoned.
            (folder / _host_mark()).touch()
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def abandoned_folders(parent: Path | None = None) -> list[Path]:
    """Only this user's on this host, since some shared file systems keep each host's locks apart."""
    folders = (parent or Path(tempfile.gettempdir())).glob(f"{_PREFIX}*")
    return [folder for folder in folders if _is_abandoned(folder)]


def _is_abandoned(folder: Path) -> bool:
    try:
        if folder.is_symlink() or (folder / _host_mark()).stat().st_uid != os.getuid():
            return False
        with FileLock(folder / ".lock", blocking=False):
            return True
    except OSError:
        return False


def _host_mark() -> str:
    return f".on-{socket.gethostname()}"
