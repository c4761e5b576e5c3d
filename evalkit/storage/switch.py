"""Replace many files of a folder in one step.

No system call does that, and exchanging the whole folder fails on NFS, on a mount point and for a shell that
stands in it. So for a moment each file is a link through `shown`, which one rename turns from old to new:

    wer.csv -> WORK/switch/shown/wer.csv        shown -> old, then shown -> new

`settle` then puts the files that are shown in place of the links. Wherever a kill falls, the folder shows all
the old files or all the new ones. On a file system without links, such as exFAT, it may show only some of
them until it is settled, but never some of each.
"""

import os
import shutil
from collections.abc import Collection
from pathlib import Path

from evalkit.storage.trees import file_names, obstacle, preserve, remove_file

WORK = ".evalkit-work"
"""Holds all that is unfinished. Only the holder of the folder's lock may touch it."""
_SWITCH = f"{WORK}/switch"


def switch(folder: Path, stage: Path, obsolete: Collection[str]) -> None:
    """Move the files of `stage`, which lies in WORK, into `folder`, and remove those named in `obsolete`."""
    place = folder / _SWITCH
    names = [*obsolete, *file_names(stage)]
    try:
        (place / "old").mkdir(parents=True)
        # The switch has happened once `next` is gone, so it comes first.
        if not _link(place / "next", "new"):
            (place / "next").touch()
        has_links = _link(place / "shown", "old")
        stage.rename(place / "new")
        for name in names:
            path = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if os.path.lexists(path):
                preserve(path, place / "old" / name)
            if has_links:
                (place / "link").symlink_to(_target(name))
                (place / "link").replace(path)
            else:
                path.unlink(missing_ok=True)
        (place / "next").replace(place / "shown")
    finally:
        settle(folder)


def settle(folder: Path) -> None:
    """Finish a switch that has happened, undo one that has not, and remove WORK. It is safe to repeat."""
    place = folder / _SWITCH
    sides = [place / side for side in ("old", "new") if not obstacle(folder, f"{_SWITCH}/{side}/")]
    if len(sides) == 2:
        shown = sides[0] if os.path.lexists(place / "next") else sides[1]
        wanted = set(file_names(shown))
        for name in sorted({name for side in sides for name in file_names(side)}):
            path = folder / name
            is_ours = path.is_symlink() and str(path.readlink()) == _target(name)
            # Anything else was not yet replaced, or was saved there since a kill.
            if (is_ours or not os.path.lexists(path)) and not obstacle(folder, name):
                if name in wanted:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    (shown / name).replace(path)
                else:
                    remove_file(folder, name)
        if place.exists():
            # In one step: half a switch could be read the wrong way round.
            place.rename(folder / WORK / "settled")
    if (folder / WORK).exists():
        shutil.rmtree(folder / WORK)


def _target(name: str) -> str:
    return f"{'../' * name.count('/')}{_SWITCH}/shown/{name}"


def _link(path: Path, target: str) -> bool:
    try:
        path.symlink_to(target)
    except OSError:
        return False
    return True
