"""Digests that key stored work, and random generators that depend on their keys alone."""

import dataclasses
import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pydantic_core


def digest(*parts: object) -> str:
    """A stable digest of plain values, dataclasses, paths (by name) and arrays (by content)."""
    plain = pydantic_core.to_jsonable_python(parts, fallback=_array_digest, bytes_mode="hex")
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:32]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def folder_digest(folder: Path) -> str:
    """A digest of the names and contents of a model's files. Hidden files and bytecode do not count."""
    names = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    kept = (name for name in names if not any(part.startswith((".", "__pycache__")) for part in name.parts))
    return digest([(name, file_digest(folder / name)) for name in kept])


def content_digest(*parts: object) -> str:
    """As `digest`, but a path, also within a dataclass, stands for what its file or folder holds."""
    return digest(_contents(parts))


def _contents(value: object) -> object:
    match value:
        case Path():
            return (folder_digest if (path := value.expanduser()).is_dir() else file_digest)(path)
        case tuple() | list():
            return [_contents(item) for item in value]
        case _ if dataclasses.is_dataclass(value):
            return {field.name: _contents(getattr(value, field.name)) for field in dataclasses.fields(value)}
    return value


def stream_digest(lines: Iterable[str]) -> str:
    """For a text that need not fit in memory."""
    running = hashlib.sha256()
    for line in lines:
        running.update(f"{line}\n".encode())
    return running.hexdigest()[:32]


def generator(*keys: object) -> np.random.Generator:
    """A generator for these keys, such as a purpose, the seed and an utterance id."""
    return np.random.default_rng(int(digest(*keys), 16))


def _array_digest(value: Any) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, np.ndarray):
        raise TypeError(f"cannot digest a {type(value).__name__}")
    return [value.dtype.str, value.shape, hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()]
