"""What a worker on another host must share with the run."""

import os
import platform
import tempfile
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from evalkit import __version__
from evalkit.errors import abridge
from evalkit.storage.stored_work import code_digest

_LIBRARIES = ("numpy", "scipy", "numba", "soundfile", "soxr")


@dataclass(frozen=True)
class Needs:
    cache: Path
    files: Mapping[str, Collection[Path]]
    """By what they are, in words."""


@dataclass(frozen=True)
class Origin:
    """How things look from where the run was started."""

    software: Mapping[str, str]
    working_folder: Path
    token: Path
    """A folder that this run made in the cache. A namesake of the cache on another host lacks it."""
    sizes: Mapping[str, Mapping[Path, int | None]]

    @classmethod
    def here(cls, needs: Needs, token: Path) -> Origin:
        sizes = {kind: {path: _size(path) for path in paths} for kind, paths in needs.files.items()}
        return cls(_software(), Path.cwd(), token, sizes)


def settle(origin: Origin) -> str | None:
    """Move this process to the run's working folder. Returns why it cannot work for the run, if it cannot."""
    here = _software()
    problems = [
        f"it has {name} {here.get(name)}, but this run has {wanted}"
        for name, wanted in origin.software.items()
        if here.get(name) != wanted
    ]
    try:
        os.chdir(origin.working_folder)
    except OSError:
        problems.append(f"it does not see the working folder, {origin.working_folder}")
    try:
        origin.token.stat()
        tempfile.TemporaryFile(dir=origin.token.parent).close()
    except OSError:
        problems.append(f"it does not see the cache, {origin.token.parent}, or cannot write there")
    for kind, sizes in origin.sizes.items():
        if other := [str(path) for path, size in sizes.items() if _size(path) != size]:
            problems.append(f"it does not see the same {kind}: {abridge(other, 2)}")
    return f"on {platform.node()}, {'; '.join(problems)}" if problems else None


def _software() -> dict[str, str]:
    return {
        "evalkit": f"{__version__} (code {code_digest('evalkit', 'kaldi_bridge')[:8]})",
        "Python": ".".join(platform.python_version_tuple()[:2]),
        **{name: version(name) for name in _LIBRARIES},
    }


def _size(path: Path) -> int | None:
    return path.stat().st_size if os.access(path, os.R_OK) else None
