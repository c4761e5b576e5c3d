"""Files below a folder, by their relative names. No link is followed."""

import contextlib
import os
from pathlib import Path, PurePosixPath


def file_names(folder: Path) -> list[str]:
    """Everything below `folder` that is not itself a folder."""
    return sorted(
        (parent / name).relative_to(folder).as_posix() for parent, _, names in folder.walk() for name in names
    )


def parents(name: str) -> list[str]:
    """The folders that lead to it, outermost first: `a` and `a/b` for `a/b/c`."""
    parts = name.split("/")
    return ["/".join(parts[:count]) for count in range(1, len(parts))]


def is_inside(name: str) -> bool:
    """Whether a name that was read from a file stays below its folder."""
    path = PurePosixPath(name)
    return bool(path.parts) and str(path) == name and not path.is_absolute() and ".." not in path.parts


def obstacle(folder: Path, name: str) -> str | None:
    """The file or link, if any, that stands where `name` needs a folder."""
    for parent in parents(name):
        path = folder / parent
        if path.is_symlink() or (path.exists() and not path.is_dir()):
            return parent
    return None


def is_ordinary_file(path: Path) -> bool:
    return path.is_file(follow_symlinks=False)


def preserve(path: Path, copy: Path) -> None:
    """Give `path` a second name, so that it may be replaced. What cannot have two names is moved."""
    copy.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(path, copy, follow_symlinks=False)
    except OSError:
        path.rename(copy)


def remove_file(folder: Path, name: str) -> None:
    """Also remove the folders that this leaves empty."""
    (folder / name).unlink(missing_ok=True)
    with contextlib.suppress(OSError):
        for parent in reversed(parents(name)):
            (folder / parent).rmdir()
