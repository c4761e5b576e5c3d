"""Finished work, kept in the cache under a digest of all that went into it."""

import functools
import json
import pkgutil
import zlib
from collections.abc import Callable, Mapping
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
        # A damaged entry is simply made again.
        entries = {name: read_entry(self._path(key)) for name, key in keys.items()}
        values = {
            name: json.loads(zlib.decompress(entry)) if entry else None for name, entry in entries.items()
        }
        missing = [name for name, value in values.items() if value is None]
        if missing and self.read_only:
            raise NotStoredError
        for name, value in compute(missing).items() if missing else ():
            write_entry(self._path(keys[name]), zlib.compress(text := json.dumps(value).encode(), level=1))
            values[name] = json.loads(text)
        return values

    def remember[T](self, key: str, compute: Callable[[], T]) -> T:
        return self.fill({key: key}, lambda _: {key: compute()})[key]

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
        files += sorted(path for path in found if path.suffix in (".py", ".txt"))
    return digest(list(map(file_digest, files)))
