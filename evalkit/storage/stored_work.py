"""Finished work, kept in the cache under a digest of all that went into it."""

import functools
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from evalkit.storage.cache import read_entry, write_entry
from evalkit.storage.digests import digest, file_digest


@dataclass(frozen=True)
class StoredWork:
    cache: Path

    def fill(
        self, keys: Mapping[str, str], compute: Callable[[list[str]], Mapping[str, Any]]
    ) -> tuple[dict[str, Any], int]:
        """The JSON value of each name in `keys`, and how many of them `compute` had to make."""
        values = {name: self._read(key) for name, key in keys.items()}
        missing = [name for name, value in values.items() if value is None]
        if missing:
            for name, value in compute(missing).items():
                write_entry(self._path(keys[name]), text := json.dumps(value).encode())
                values[name] = json.loads(text)
        return values, len(missing)

    def remember(self, key: str, compute: Callable[[], str]) -> str:
        return str(self.fill({key: key}, lambda _: {key: compute()})[0][key])

    def holds(self, key: str) -> bool:
        return self._read(key) is not None

    def _read(self, key: str) -> Any:
        # A damaged entry is simply made again.
        return json.loads(read_entry(self._path(key)) or "null")

    def _path(self, key: str) -> Path:
        return self.cache / "cells" / key[:2] / f"{key}.json"


@functools.cache
def code_digest(*packages: str) -> str:
    """Part of a key, so that an evalkit whose code differs never reuses these results."""
    folders: Sequence[str] = [
        folder for name in packages for folder in getattr(find_spec(name), "submodule_search_locations", [])
    ]
    return digest([file_digest(path) for folder in folders for path in sorted(Path(folder).rglob("*.py"))])
