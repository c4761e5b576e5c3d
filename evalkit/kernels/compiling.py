"""How the enhancers and front ends use Numba.

Nothing is compiled with `fastmath`, so results do not depend on what the optimiser does. Compiled code
allocates nothing, which spares it Numba's reference counting: callers pass their arrays in.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
from numba.extending import overload

from kaldi_bridge.compiling import cached, source_digest

_PACKAGE = Path(__file__).parents[1]
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_INLINED: Any = {**_OPTIONS, "forceinline": True, "no_cpython_wrapper": True}


def inlined[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that only compiled code calls."""
    return cast(F, numba.njit(function, **_INLINED))


def kernel[F: Callable[..., Any]](function: F, *variant: type) -> F:
    """Compile a function that Python calls, always with the same types, and keep it on disk.

    With the `variant` in its name, a file holds one signature: processes that add different ones to a shared
    file at the same moment can end up with each other's code.
    """
    sources = source_digest(_PACKAGE, "kernels/*.py", "enhancers/spectral/**/*.py")
    return cached(function, *(part.__name__ for part in variant), sources, **_OPTIONS)


def feature_kernel[F: Callable[..., Any]](function: F) -> F:
    """For a function of the front ends that calls into other files. It may allocate."""
    return cached(function, source_digest(_PACKAGE, "kernels/*.py", "features/**/*.py"), error_model="numpy")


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
