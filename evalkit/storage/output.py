"""A command's output folder.

    with writing_to(path, "results") as folder:      # takes the lock
        (folder.stage / "wer.csv").write_text(...)
        folder.publish()                             # without this, the folder stays as it was

A file is removed or replaced only if the folder's record lists it with the digest that it still has.
"""

import contextlib
import itertools
import logging
import os
import shutil
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout

from evalkit.errors import EvalkitError, abridge
from evalkit.storage.digests import file_digest
from evalkit.storage.record import RECORD, Digests, Record, read_record
from evalkit.storage.switch import WORK, settle, switch
from evalkit.storage.trees import file_names, is_ordinary_file, obstacle, parents, preserve
from evalkit.storage.unlisted import unlisted_files

log = logging.getLogger(__name__)

SET_ASIDE = "set-aside"
"""Gets, in numbered folders, whatever was in the way and may be someone's work."""
_LOCK = ".lock"


class OutputFolder:
    """A locked folder. What is written below `stage` replaces its earlier output at `publish`."""

    def __init__(self, path: Path, purpose: str, earlier: Digests, keys: dict[str, str]) -> None:
        self.path = path
        # It has the folder's name, which reports show.
        self.stage = path / WORK / "stage" / path.resolve().name
        self._purpose, self._earlier, self._earlier_keys = purpose, earlier, keys
        self._keys: dict[str, str] = {}

    def reuse(self, name: str, key: str) -> bool:
        """Stage the earlier file again if it was made from `key`. If not, the caller makes it from `key`."""
        self._keys[name] = key
        if self._earlier_keys.get(name) != key or not self._has(name, self._earlier.get(name)):
            return False
        shutil.copyfile(self.path / name, self.stage / name)
        return True

    def refuse_input(self, path: Path) -> None:
        """Refuse to read a file or folder of the output that is about to be replaced."""
        if path.resolve() in self._earlier_paths:
            raise EvalkitError(f"{self.path} holds the input {path}. Name another folder for the output.")

    def publish(self, replaces: Callable[[str], object] = lambda name: True) -> None:
        """Put the staged files in place of the earlier ones, or of those whose name `replaces` accepts."""
        staged = {name: file_digest(self.stage / name) for name in file_names(self.stage)}
        staying = {name: digest for name, digest in self._earlier.items() if not replaces(name)}
        _write_record(self.stage, Record(self._purpose, staying | staged, self._keys))
        if self._earlier:
            _flush(self.stage)  # Or a power failure could leave empty files in place of good ones.

        self.set_aside({each for name in staged if (each := self._blocking(name))})
        leaving = sorted(filter(self._is_file, self._earlier.keys() - staying.keys() - staged.keys()))
        unproven = [name for name in leaving if self._earlier[name] is None]
        edited = [
            name for name in leaving if self._earlier[name] and not self._has(name, self._earlier[name])
        ]
        taken = [
            name
            for name, digest in staged.items()
            if self._is_file(name) and not self._has(name, digest, self._earlier.get(name))
        ]
        self.set_aside([*taken, *unproven], preserve)
        switch(self.path, self.stage, sorted({*leaving} - {*edited}))
        if edited:
            log.warning(
                "These are outdated, but stay in %s since they were edited: %s.", self.path, abridge(edited)
            )

    def set_aside(self, names: Collection[str], how: Callable[[Path, Path], object] = Path.rename) -> None:
        """Move files or folders below SET_ASIDE, and say so."""
        if not names:
            return
        log.warning("These may hold your work, so they go to %s: %s.", self._aside, abridge(sorted(names)))
        for name in names:
            (self._aside / name).parent.mkdir(parents=True, exist_ok=True)
            how(self.path / name, self._aside / name)

    @cached_property
    def _aside(self) -> Path:
        if obstacle(self.path, f"{SET_ASIDE}/"):
            raise EvalkitError(f"{self.path / SET_ASIDE} is in the way of a folder of that name. Rename it.")
        places = (self.path / SET_ASIDE / str(number) for number in itertools.count(1))
        return next(place for place in places if not os.path.lexists(place))

    def _blocking(self, name: str) -> str | None:
        """What is of the wrong kind on the way to a file: a link, a file for a folder, or the reverse."""
        path = self.path / name
        is_odd = os.path.lexists(path) and not is_ordinary_file(path)
        return obstacle(self.path, name) or (name if is_odd else None)

    def _is_file(self, name: str) -> bool:
        return is_ordinary_file(self.path / name) and not obstacle(self.path, name)

    def _has(self, name: str, *digests: str | None) -> bool:
        return self._is_file(name) and file_digest(self.path / name) in digests

    @cached_property
    def _earlier_paths(self) -> set[Path]:
        root = self.path.resolve()
        return {root / each for name in self._earlier for each in ("", *parents(name), name)}


def check_folder(path: Path, purpose: str) -> None:
    """Refuse, before any work, a folder that is neither empty nor evalkit's earlier output of this kind."""
    if _check_purpose(path, purpose) or not path.is_dir():
        return
    # A writer was killed before its record was in place.
    if _entries(path) <= {_LOCK} or (path / WORK).is_dir():
        return
    place = path.resolve()
    for parent in place.parents:
        record, name = read_record(parent), place.relative_to(parent).as_posix()
        if record and any(each.startswith(f"{name}/") for each in record.files or ()):
            raise EvalkitError(
                f"{path} is part of evalkit's {record.purpose} in {parent}. Name another folder."
            )
    raise EvalkitError(f"{path} holds files that evalkit did not write. Name a new or empty folder.")


@contextlib.contextmanager
def writing_to(path: Path, purpose: str) -> Iterator[OutputFolder]:
    """Lock the folder, which is made if need be, and clear up after a writer that was killed.

    `check_folder` comes first, before any work.
    """
    _check_purpose(path, purpose)
    with _locked(path):
        settle(path)
        try:
            record = _check_purpose(path, purpose) or Record(purpose)
            earlier = unlisted_files(path, purpose) if record.files is None else record.files
            folder = OutputFolder(path, purpose, earlier, record.keys)
            folder.stage.mkdir(parents=True)
            if not (path / RECORD).exists():
                # At once, so that a folder with only the log of a killed run is known as evalkit's.
                _write_record(path / WORK, Record(purpose, earlier)).replace(path / RECORD)
            yield folder
        finally:
            settle(path)


def remove_output(path: Path, purpose: str) -> None:
    """Remove what evalkit wrote in a folder, and the folder if nothing else is in it."""
    if (record := read_record(path)) and record.purpose == purpose and not path.is_symlink():
        with writing_to(path, purpose) as folder:
            folder.publish()
        if _entries(path) == {RECORD, _LOCK}:
            shutil.rmtree(path)


def is_current(path: Path, top: Path) -> bool:
    """For a file found by searching `top`: whether it is neither unfinished output nor set aside."""
    return path.exists() and {WORK, SET_ASIDE}.isdisjoint(path.relative_to(top).parts)


def _check_purpose(path: Path, purpose: str) -> Record | None:
    if path.exists() and not path.is_dir():
        raise EvalkitError(f"{path} is a file. Name a folder for the {purpose}.")
    record = read_record(path)
    if record and record.purpose not in (purpose, None):
        raise EvalkitError(f"{path} holds evalkit's {record.purpose}. Name another folder for the {purpose}.")
    return record


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[None]:
    try:
        path.mkdir(parents=True, exist_ok=True)
        held = FileLock(path / _LOCK).acquire(blocking=False)
    except Timeout:
        raise EvalkitError(
            f"Another run is writing to {path}. Wait for it, or name another folder."
        ) from None
    except OSError as error:
        raise EvalkitError(f"Cannot write to {path}: {error.strerror}.") from None
    with held:
        yield


def _entries(folder: Path) -> set[str]:
    return {path.name for path in folder.iterdir()}


def _write_record(folder: Path, record: Record) -> Path:
    (folder / RECORD).write_text(record.to_json(), encoding="utf-8")
    return folder / RECORD


def _flush(folder: Path) -> None:
    for name in file_names(folder):
        with (folder / name).open("rb") as file:
            os.fsync(file.fileno())
