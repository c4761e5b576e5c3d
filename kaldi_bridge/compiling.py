"""Keep Numba's code on disk for as long as all its sources stand. Numba itself checks only one file."""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, cast

import numba


def cached[F: Callable[..., Any]](function: F, *marks: str, **options: Any) -> F:
    """Numba names its files after the function, so with other `marks` in that name it compiles afresh."""
    renamed = FunctionType(function.__code__, function.__globals__)
    renamed.__qualname__ = "_".join([function.__name__, *marks])
    return cast(F, numba.njit(renamed, cache=True, nogil=True, **options))


@functools.cache
def source_digest(folder: Path, *patterns: str) -> str:
    sources = sorted(path for pattern in patterns for path in folder.glob(pattern))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


def search_kernel[F: Callable[..., Any]](function: F) -> F:
    """For the fast search, whose files share constants."""
    return cached(function, source_digest(Path(__file__).parent, "fast/*.py"), error_model="numpy")
