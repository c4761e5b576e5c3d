"""Finished work, kept in the cache under a digest of all that went into it."""

import functools
import json
import pkgutil
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalkit.storage.cache import read_entry, write_entry
from evalkit.storage.digests import digest, file_digest


class NotStoredError(Exception):
    """Work is missing from a store that was told to do none."""


@dataclass(frozen=True)
class StoredWork:
    cache: Path
    read_only: bool = False

    def fill(
        self, keys: Mapping[str, str], compute: Callable[[list[str]], Mapping[str, Any]]
    ) -> dict[str, Any]:
        """The JSON value of each name in `keys`. `compute` is given the names that are missing."""
        values = {name: self._read(key) for name, key in keys.items()}
        missing = [name for name, value in values.items() if value is None]
        if missing and self.read_only:
            raise NotStoredError
        for name, value in compute(missing).items() if missing else ():
            values[name] = self._write(keys[name], value)
        return values

    def remember[T](self, key: str, compute: Callable[[], T]) -> T:
        return self.fill({key: key}, lambda _: {key: compute()})[key]

    def extend(
        self, key: str, names: Sequence[str], compute: Callable[[list[str]], Mapping[str, Any]]
    ) -> dict[str, Any]:
        """As `fill`, for names that share one entry. `compute` may leave some of them out."""
        values = self._read(key) or {}
        if missing := [name for name in names if name not in values]:
            if self.read_only:
                raise NotStoredError
            values = self._write(key, values | dict(compute(missing)))
        return values

    def _read(self, key: str) -> Any:
        """A damaged entry is simply made again."""
        return json.loads(zlib.decompress(entry)) if (entry := read_entry(self._path(key))) else None

    def _write(self, key: str, value: Any) -> Any:
        write_entry(self._path(key), zlib.compress(text := json.dumps(value).encode(), level=1))
        return json.loads(text)

    def _path(self, key: str) -> Path:
        return self.cache / "cells" / key[:2] / f"{key}.z"


@functools.cache
def code_digest(*packages: str) -> str:
    """Part of a key, so that an evalkit whose code differs never reuses these results.

    A package or module that has moved is an `ImportError`, since it must not drop out of the key unnoticed.
    """
    files = []
    for source in (Path(pkgutil.resolve_name(f"{name}:__file__")) for name in packages):
        found = source.parent.rglob("*") if source.stem == "__init__" else [source]
        files += sorted(path for path in found if path.suffix in (".py", ".txt", ".typ"))
    return digest(list(map(file_digest, files)))
