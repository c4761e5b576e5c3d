"""How the enhancers and front ends use Numba.

Nothing is compiled with `fastmath`, so results do not depend on what the optimiser does. Compiled code
allocates nothing, which spares it Numba's reference counting: callers pass their arrays in.
"""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, cast

import numba
from numba.extending import overload

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_INLINED: Any = {**_OPTIONS, "forceinline": True, "no_cpython_wrapper": True}


def inlined[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that only compiled code calls."""
    return cast(F, numba.njit(function, **_INLINED))


def kernel[F: Callable[..., Any]](function: F, *variant: type) -> F:
    """Compile a function that Python calls, always with the same types, and keep it on disk.

    Numba names the cache files after the function. With a digest of the sources in that name, an edit to a
    callee in another file is noticed. With the `variant` in it, a file holds one signature: processes that
    add different ones to a shared file at the same moment can end up with each other's code.
    """
    renamed = FunctionType(function.__code__, function.__globals__)
    renamed.__qualname__ = "_".join(
        [function.__name__, *(part.__name__ for part in variant), _source_digest()]
    )
    return cast(F, numba.njit(renamed, cache=True, nogil=True, **_OPTIONS))


def method(name: str, default: Callable[..., Any] | None = None) -> Callable[..., Any]:
    """A function `call(part, *arguments)` by which compiled code calls a method of a named tuple.

    The method is picked at compile time. Unlike a function passed as an argument, this can be cached.
    """

    def call(part: Any, *arguments: Any) -> None:
        raise NotImplementedError("for compiled code only")

    @overload(call, jit_options=_INLINED, strict=False)
    def _pick(part: Any, *arguments: Any) -> Any:
        return getattr(part.instance_class, name, default)

    return call


@functools.cache
def _source_digest() -> str:
    here = Path(__file__).parent
    sources = sorted([*here.glob("*.py"), *here.parent.glob("enhancers/spectral/**/*.py")])
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]
