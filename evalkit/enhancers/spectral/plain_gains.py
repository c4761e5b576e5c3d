"""Gains that are a function of the two SNRs alone. Each is a module of `gains/`, named as in a config.

Such a module has `gain(xi, gamma)`, which takes one bin's a priori and a posteriori SNR as power ratios and
returns the factor of its amplitude. It may use whatever Numba compiles. One marked `@inlined` gets sixteen
bins at once, which is faster and limits it to the operations of `kernels.lanes`. `XI_FLOOR_DB` is its default
floor of ξ. An inlined `squared_gain` spares P3 a root.
"""

import functools
import pkgutil
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

from numba.extending import is_jitted

from evalkit.enhancers.spectral import gains
from evalkit.enhancers.spectral.estimator import Bin, Gain, scaled, squared
from evalkit.kernels.compiling import inlined
from evalkit.kernels.fft import Complex
from evalkit.kernels.lanes import Lanes, lane_by_lane

_CLASS_PREFIX = "Gain_"


@functools.cache
def gain_modules() -> dict[str, ModuleType]:
    """By name."""
    names = (found.name for found in pkgutil.iter_modules(gains.__path__))
    modules = {name: import_module(f"{gains.__name__}.{name}") for name in names}
    return {name: module for name, module in modules.items() if hasattr(module, "gain")}


@functools.cache
def plain_gain(name: str) -> Gain:
    """The module's function as a part of the compiled recursion."""
    function = gain_modules()[name].gain
    factor = function if is_jitted(function) else lane_by_lane(inlined(function))

    square = getattr(gain_modules()[name], "squared_gain", None) or inlined(
        lambda xi, gamma: _square(factor(xi, gamma))
    )

    class Plain(NamedTuple):
        def estimate(self, at: Bin, noisy: Complex, xi: Lanes, gamma: Lanes) -> Complex:
            return scaled(noisy, factor(xi, gamma))

        def power(self, at: Bin, noisy: Complex, xi: Lanes, gamma: Lanes) -> Lanes:
            return squared(noisy) * square(xi, gamma)

    Plain.__name__ = Plain.__qualname__ = _CLASS_PREFIX + name
    return Plain()


@inlined
def _square(value: Lanes) -> Lanes:
    return value * value


def __getattr__(name: str) -> type:
    """Numba's cache on disk finds a part's class by its name."""
    if not name.startswith(_CLASS_PREFIX):
        raise AttributeError(name)
    return type(plain_gain(name.removeprefix(_CLASS_PREFIX)))
