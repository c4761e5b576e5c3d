"""The folder that holds programs, downloads, models and finished cells."""

import contextlib
import json
import logging
import os
import uuid
import zlib
from collections.abc import Callable
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from evalkit.storage.digests import file_digest
from evalkit.storage.files import atomic_path, write_text

log = logging.getLogger(__name__)

CONTENTS = ".contents"
"""In a finished folder: the size, time and digest of each file."""
_CHECKSUM_BYTES = 4


def default_cache() -> Path:
    return Path(os.environ.get("EVALKIT_CACHE") or platformdirs.user_cache_dir("evalkit"))


def programs_folder() -> Path:
    """Where Kaldi and SCTK are installed: once a user, whichever `cache` a run names."""
    return default_cache() / "programs"


def write_entry(path: Path, content: bytes) -> None:
    with atomic_path(path) as scratch:
        scratch.write_bytes(content + _checksum(content))


def read_entry(path: Path) -> bytes | None:
    """None if it is missing or damaged. Its time becomes that of this use, which pruning goes by."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    with contextlib.suppress(OSError):
        os.utime(path)
    content = stored[:-_CHECKSUM_BYTES]
    return content if content and stored[-_CHECKSUM_BYTES:] == _checksum(content) else None


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECKSUM_BYTES)


def is_built(folder: Path) -> bool:
    """Whether it was finished, and its files are still as they were then."""
    return (folder / CONTENTS).exists() and _damaged_file(folder) is None


def build_once(folder: Path, build: Callable[[Path], object]) -> Path:
    """Fill `folder` unless that is done. Others wait for it; a killed build finds what it had written."""
    if is_built(folder):
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.with_name(f"{folder.name}.lock"))
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        log.info("Waiting for another run, which is making %s.", folder)
        held = lock.acquire()
    with held:
        if (folder / CONTENTS).exists():
            if (damaged := _damaged_file(folder)) is None:
                return folder
            log.warning("%s is damaged or missing, so its folder is made again.", damaged)
            # In one step: what a killed removal left could pass for a build to go on with.
            folder.rename(folder.with_name(f".{uuid.uuid4().hex}.damaged"))
        folder.mkdir(exist_ok=True)
        build(folder)
        _record_contents(folder)
    return folder


def _record_contents(folder: Path) -> None:
    contents = {}
    for path in folder.rglob("*"):
        name = path.relative_to(folder)
        if path.is_file() and name.parts[0] != "log" and not name.parts[0].startswith("."):
            with path.open("rb") as file:
                os.fsync(file.fileno())  # Or a power failure could leave zeros of the right size and time.
            status = path.stat()
            contents[name.as_posix()] = status.st_size, status.st_mtime_ns, file_digest(path)
    write_text(folder / CONTENTS, json.dumps(contents))


def _damaged_file(folder: Path) -> Path | None:
    """Only files with a new time are read, since a model's folder may hold gigabytes of features."""
    path = folder / CONTENTS
    try:
        for name, (size, time, digest) in json.loads(path.read_bytes()).items():
            status = (path := folder / name).stat()
            if status.st_size != size or (status.st_mtime_ns != time and file_digest(path) != digest):
                return path
    except FileNotFoundError, ValueError:
        return path
    return None
