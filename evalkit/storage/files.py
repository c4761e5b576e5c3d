"""Read users' text files, and write files so that a killed run leaves no half of one."""

import contextlib
import uuid
from collections.abc import Iterator
from pathlib import Path

from evalkit.errors import EvalkitError


def read_text(path: Path) -> str:
    """The text of a UTF-8 file, with or without a byte-order mark, with every line end as `\\n`."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise EvalkitError(f"{path} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from None
    except OSError as error:
        raise EvalkitError(f"Cannot read {path}: {error.strerror}.") from None


@contextlib.contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A scratch path with the same suffix, which replaces `path` once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
