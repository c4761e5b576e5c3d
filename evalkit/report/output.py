"""A report's files in a folder: replaced together, with none left over from an earlier report."""

import contextlib
import json
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from evalkit.digests import file_digest
from evalkit.errors import EvalkitError
from evalkit.files import read_text, write_text

_LEDGER = ".report.json"
_LONGEST_NAME = 80
_OWN_NAME = re.compile(r"((tables|figures)/)?[a-z0-9_-]+\.(csv|html|md|tex|pdf|png)")


class Output:
    """Files are staged, then moved in. A ledger says which are the report's own, and made from what."""

    def __init__(self, folder: Path, stage: Path) -> None:
        self._folder, self._stage = folder, stage
        self._earlier = _read_ledger(folder)
        self._keys: dict[str, str] = {}
        self._stems: set[str] = set()

    def stem(self, subfolder: str, name: str) -> str:
        """A file name that is safe on any system and in LaTeX, and that nothing else in this report has."""
        safe = re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")[:_LONGEST_NAME]
        stem, number = f"{subfolder}/{safe}", 1
        while stem in self._stems:
            number += 1
            stem = f"{subfolder}/{safe}-{number}"
        self._stems.add(stem)
        return stem

    def keep(self, name: str, key: str) -> bool:
        """Keep the earlier file, if it was made from `key` and is as it was written."""
        if self._earlier.get(name, {}).get("key") != key or not self._untouched(name):
            return False
        self._keys[name] = key
        return True

    def create(self, name: str, key: str = "") -> Path:
        """Where to write a file."""
        self._keys[name] = key
        (self._stage / name).parent.mkdir(exist_ok=True)
        return self._stage / name

    def commit(self) -> None:
        staged = [name for name in self._keys if (self._stage / name).exists()]
        ledger = {name: self._earlier[name] for name in self._keys if name not in staged}
        ledger |= {
            name: {"key": self._keys[name], "digest": file_digest(self._stage / name)} for name in staged
        }
        # In this order, a run killed at any step leaves no file that the ledger does not know.
        for name in self._earlier.keys() - ledger.keys():
            if self._untouched(name):
                (self._folder / name).unlink()
        write_text(self._folder / _LEDGER, json.dumps(ledger, indent=1))
        for name in staged:
            (self._folder / name).parent.mkdir(exist_ok=True)
            (self._stage / name).replace(self._folder / name)

    def _untouched(self, name: str) -> bool:
        path = self._folder / name
        return path.is_file() and file_digest(path) == self._earlier[name].get("digest")


@contextlib.contextmanager
def replacing(folder: Path) -> Iterator[Output]:
    """If the block fails, the earlier report stays as it was."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".report-") as stage:
        output = Output(folder, Path(stage))
        yield output
        output.commit()


def _read_ledger(folder: Path) -> dict[str, dict[str, str]]:
    """Folders are passed around, so only names that a report could have written are believed."""
    try:
        entries = json.loads(read_text(folder / _LEDGER)).items()
        return {name: dict(entry) for name, entry in entries if _OWN_NAME.fullmatch(name)}
    except EvalkitError, ValueError, TypeError, AttributeError:
        return {}
