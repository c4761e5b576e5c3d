"""Measure the cache and prune it. A file is removed only if its place and its name are evalkit's own."""

import contextlib
import fcntl
import logging
import math
import os
import re
import shutil
import time
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from evalkit.storage.held_folders import abandoned_folders

log = logging.getLogger(__name__)

PRUNABLE = ("cells", "figures", "decoded", "leftovers")
_KEPT = ("models", "downloads", "programs")
_NEEDED_BY_RUNS = ("decoded", "leftovers")
_DIGEST = "[0-9a-f]{32}"
_ENTRIES = {
    "cells": {"cells/*/*": rf"cells/[0-9a-f]{{2}}/{_DIGEST}\.(json|z)"},
    "figures": {"figures/*": rf"figures/{_DIGEST}\.(pdf|png)"},
    "decoded": {"decoded/*": rf"decoded/{_DIGEST}\.wav"},
    "leftovers": {
        "cells/*/.*": rf"cells/[0-9a-f]{{2}}/\.{_DIGEST}\.(json|z)",
        "*/.*": rf"(figures|decoded)/\.{_DIGEST}\.(pdf|png|wav)|(models|downloads)/\.{_DIGEST}\.damaged",
        "models/*/work/*.partial": r"models/\w+-[0-9a-f]{16}/work/.+\.[0-9a-f]{8}\.partial",
        "models/*/.ngram-*": r"models/ngram-[0-9a-f]{16}/\.ngram-\w{8}",
    },
}
_USERS = ".users"
_KEEP_AUDIO = ".keep-audio"


@dataclass
class Pruned:
    freed: dict[str, int] = field(default_factory=dict)
    """Bytes by part."""
    in_use: list[str] = field(default_factory=list)
    """Parts that were left for the sake of a running sweep."""


def sizes(cache: Path) -> dict[str, int]:
    """Bytes on disk by part."""
    leftovers = set(_entries(cache, "leftovers"))
    kept = {
        part: _size(cache / part) - sum(_size(path) for path in leftovers if cache / part in path.parents)
        for part in _KEPT
    }
    return kept | {part: sum(map(_size, _entries(cache, part))) for part in PRUNABLE}


def prune(cache: Path, parts: Collection[str] = PRUNABLE, unused_seconds: float | None = None) -> Pruned:
    """Remove what was last used more than `unused_seconds` ago, or by default all."""
    before = math.inf if unused_seconds is None else time.time() - unused_seconds
    pruned = Pruned()
    for part in parts:
        with _alone(cache) if part in _NEEDED_BY_RUNS else contextlib.nullcontext(True) as may_remove:
            if may_remove:
                pruned.freed[part] = _remove(_entries(cache, part), before)
            else:
                pruned.in_use.append(part)
    return pruned


@contextlib.contextmanager
def using(cache: Path) -> Iterator[None]:
    """Guard decoded audio and unfinished files. The last to leave removes the audio, unless it is kept."""
    cache.mkdir(parents=True, exist_ok=True)
    try:
        with (cache / _USERS).open("a+b") as users:
            # Where locks do not work, `_alone` never succeeds either.
            with contextlib.suppress(OSError):
                fcntl.flock(users, fcntl.LOCK_SH)
            yield
    finally:
        if not keeps_audio(cache) and prune(cache, ["decoded"]).freed.get("decoded"):
            log.info("The decoded audio was removed. `evalkit cache --keep-audio yes` keeps it between runs.")


def keeps_audio(cache: Path) -> bool:
    return (cache / _KEEP_AUDIO).exists()


def keep_audio(cache: Path, wanted: bool) -> None:
    if wanted:
        cache.mkdir(parents=True, exist_ok=True)
        (cache / _KEEP_AUDIO).touch()
    else:
        (cache / _KEEP_AUDIO).unlink(missing_ok=True)


@contextlib.contextmanager
def _alone(cache: Path) -> Iterator[bool]:
    """Whether nothing is using the cache. If so, whatever starts waits for the block to end."""
    with contextlib.ExitStack() as stack:
        try:
            fcntl.flock(stack.enter_context((cache / _USERS).open("a+b")), fcntl.LOCK_EX | fcntl.LOCK_NB)
            alone = True
        except OSError:
            alone = not cache.exists()
        yield alone


def _entries(cache: Path, part: str) -> Iterator[Path]:
    for places, own_name in _ENTRIES[part].items():
        for path in cache.glob(places):
            if re.fullmatch(own_name, path.relative_to(cache).as_posix()) and not path.is_symlink():
                yield path
    if part == "leftovers":
        yield from abandoned_folders(cache) + abandoned_folders()


def _remove(paths: Iterable[Path], before: float) -> int:
    """Emptied folders stay, since a running sweep may be about to write in one."""
    freed = 0
    for path in paths:
        with contextlib.suppress(FileNotFoundError):
            if path.stat().st_mtime < before:
                size = _size(path)
                shutil.rmtree(path) if path.is_dir() else path.unlink()
                freed += size
    return freed


def _size(path: Path) -> int:
    files = (Path(top, name) for top, _, names in os.walk(path) for name in names)
    total = 0
    for file in files if path.is_dir() else [path]:
        with contextlib.suppress(FileNotFoundError):
            total += file.lstat().st_blocks * 512
    return total
