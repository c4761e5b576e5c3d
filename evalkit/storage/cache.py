"""The folder that holds programs, downloads, models and finished cells."""

import contextlib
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
from evalkit.storage.record import CACHED, RECORD, Digests, Record, read_record

log = logging.getLogger(__name__)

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
    return (record := read_record(folder)) is not None and _damaged_file(folder, record) is None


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
        if record := read_record(folder):
            if (damaged := _damaged_file(folder, record)) is None:
                return folder
            log.warning("%s is damaged or missing, so its folder is made again.", damaged)
            # In one step: what a killed removal left could pass for a build to go on with.
            folder.rename(folder.with_name(f".{uuid.uuid4().hex}.damaged"))
        folder.mkdir(exist_ok=True)
        build(folder)
        _record_contents(folder)
    return folder


def _record_contents(folder: Path) -> None:
    digests: Digests = {}
    stamps = {}
    for path in folder.rglob("*"):
        name = path.relative_to(folder).as_posix()
        if path.is_file() and not name.startswith(("log/", ".")):
            with path.open("rb") as file:
                os.fsync(file.fileno())  # Or a power failure could leave zeros of the right size and time.
            digests[name], stamps[name] = file_digest(path), _stamp(path)
    write_text(folder / RECORD, Record(CACHED, digests, stamps=stamps).to_json())


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _damaged_file(folder: Path, record: Record) -> Path | None:
    """Only files with a new time are read, since a model's folder may hold gigabytes of features."""
    if record.files is None:
        return folder / RECORD
    for name, digest in record.files.items():
        path = folder / name
        if not path.is_file() or (_stamp(path) != record.stamps.get(name) and file_digest(path) != digest):
            return path
    return None
