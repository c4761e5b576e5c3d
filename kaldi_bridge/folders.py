"""Folders that are built in atomic stages, and read back."""

import functools
import json
import logging
import shutil
import struct
import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from kaldi_bridge.errors import KaldiError
from kaldi_bridge.install import SUMMARY
from kaldi_bridge.locate import Kaldi
from kaldi_bridge.recording import recorded
from kaldi_bridge.runner import Runner

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stages:
    """Finished stages are folders in `work`. A killed run starts again at the first that is missing."""

    kaldi: Kaldi
    work: Path
    title: str
    threads: int = 1
    """For each program that a stage runs alone."""

    def run(self, name: str, build: Callable[[Runner], object], **links: Path) -> Path:
        """Build stage `name` unless it is done, with each of `links` at hand under its keyword."""
        done = self.work / name
        if done.exists():
            return done
        log.info("%s: %s", self.title, name)
        for stale in self.work.glob("*.partial"):
            shutil.rmtree(stale, ignore_errors=True)
        # A fresh name, because programs of a killed run may still be writing to the last one.
        partial = self.work / f"{name}.{uuid.uuid4().hex[:8]}.partial"
        partial.mkdir(parents=True)
        runner = Runner(self.kaldi, partial, f"{self.title} ({name})", self.threads)
        for link, target in links.items():
            runner.link(link, target)
        build(runner)
        for link in links:
            (partial / link).unlink()
        partial.rename(done)
        for kept in self.work.glob(f"{name}.*.checkpoint"):
            shutil.rmtree(kept)
        return done


def build_folder(
    kaldi: Kaldi, folder: Path, title: str, settings: Any, build: Callable[[Stages], Path]
) -> Path:
    """Fill `folder` once, with the files of the stage that `build` returns, which has a `SUMMARY`.

    `settings` is a dataclass or a dictionary. A folder begun with other settings is refused.
    """
    folder = folder.absolute()
    record = json.loads(json.dumps(recorded(settings)))
    stamp = folder / "settings.json"
    try:
        if not (folder / SUMMARY).exists():
            folder.mkdir(parents=True, exist_ok=True)
            with FileLock(folder / ".lock"):
                _claim(stamp, record)
                if not (folder / SUMMARY).exists():
                    _publish(build(Stages(kaldi, folder / "work", title)), folder)
        _claim(stamp, record)
    except OSError as error:
        raise KaldiError(f"{title} failed in {folder}: {error}") from None
    return folder


def _claim(stamp: Path, record: object) -> None:
    if not stamp.exists():
        if any(not path.name.startswith(".") for path in stamp.parent.iterdir()):
            raise KaldiError(f"{stamp.parent} holds other files. Name a new or empty folder.")
        write_json(stamp.with_name(".settings"), record)
        stamp.with_name(".settings").rename(stamp)
    elif read_json(stamp) != record:
        raise KaldiError(
            f"{stamp.parent} was made with other settings (see {stamp.name}). Name a new folder."
        )


def _publish(last: Path, folder: Path) -> None:
    (folder / "log").mkdir(exist_ok=True)
    for logs in last.parent.glob("*/log"):
        logs.rename(folder / "log" / logs.parent.name)
    for path in sorted(last.iterdir(), key=lambda path: path.name == SUMMARY):
        path.rename(folder / path.name)
    shutil.rmtree(last.parent, ignore_errors=True)


def remove(folder: Path, *patterns: str) -> None:
    for pattern in patterns:
        for path in folder.glob(pattern):
            path.unlink()


def copy_files(source: Path, target: Path, *names: str) -> None:
    for name in names:
        (folder := (target / name).parent).mkdir(parents=True, exist_ok=True)
        (source / name).copy_into(folder)


def require_files(folder: Path, kind: str, names: Iterable[str]) -> None:
    if missing := [name for name in names if not (folder / name).exists()]:
        raise KaldiError(f"{folder} is not a complete {kind}: it lacks {', '.join(missing)}.")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def write_json(path: Path, content: object) -> None:
    path.write_text(json.dumps(content, indent=1) + "\n")


def cached_by_file[T](read: Callable[[Path], T]) -> Callable[[Path], T]:
    """Read a model file once a process, and again if it has been replaced."""

    @functools.lru_cache(maxsize=8)
    def read_version(path: Path, _version: object) -> T:
        return read(path)

    def cached(path: Path) -> T:
        try:
            status = path.stat()
            return read_version(path, (status.st_ino, status.st_mtime_ns, status.st_size))
        except (OSError, ValueError, IndexError, struct.error) as error:
            raise KaldiError(f"Cannot read {path}, which is missing or damaged: {error}") from None

    return cached
