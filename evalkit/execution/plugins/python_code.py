"""Load and call a user's function or class."""

import contextlib
import functools
import importlib
import importlib.util
import inspect
import math
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterator, Mapping
from numbers import Real
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from evalkit.errors import EvalkitError, unknown_name
from evalkit.execution.plugins.messages import Code, Profile, Reply, Request
from evalkit.execution.plugins.pickling import PickledCallable
from evalkit.samples import Samples

_LIBRARIES = (
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    f"{Path(__file__).parents[2]}/",
    "<frozen",
)
# Some libraries add an epsilon in place, which no one can hear.
_NEGLIGIBLE_CHANGE = 1e-9


class PythonCode:
    """`before_building` runs after the import and before a class is constructed."""

    def __init__(self, code: Code, before_building: Callable[[], object] = tuple) -> None:
        self._product = code.product
        with _explained():
            found = code.function if code.target is None else _find(code.target)
            found = found.load() if isinstance(found, PickledCallable) else found
            self._module = getattr(found, "__module__", None)
            self._keywords = dict(code.parameters)
            if inspect.isclass(found):
                _check_arguments(found, (), self._keywords)
                before_building()
                found, self._keywords = found(**self._keywords), {}
            if not callable(found):
                raise EvalkitError(
                    f"a {type(found).__name__} cannot be called. Define __call__(samples, rate)."
                )
            self._function = found
            # A PyTorch module's __call__ hides the signature of its forward().
            shown = found.forward if hasattr(found, "forward") and hasattr(found, "state_dict") else found
            hears_noise = code.product == "audio" and "noise" in _parameter_names(shown)[2:]
            self._hears_noise = hears_noise and "noise" not in self._keywords
            signals = ("estimate", "reference") if code.product == "number" else ("samples",)
            _check_arguments(shown, (*signals, "rate"), self._keywords | self._noise_argument(None))
            self.profile = Profile(self._hears_noise, _declared_rate(found))

    def source_files(self) -> tuple[Path, ...]:
        """Its own module, and every loaded one that is not an installed library's."""
        files = {
            name: getattr(module, "__dict__", {}).get("__file__")
            for name, module in sys.modules.copy().items()
        }
        own = {
            Path(f)
            for name, f in files.items()
            if isinstance(f, str) and (name == self._module or is_users(f))
        }
        return tuple(sorted(filter(Path.is_file, own)))

    def __call__(self, request: Request) -> Reply:
        samples = request.samples.copy()
        noise = None if request.noise is None else request.noise.copy()
        blind = self._hears_noise and noise is None
        hint = " It was given noise=None: the true noise needs noise_estimate=oracle." if blind else ""
        with _explained(hint):
            signals = (samples, noise) if self._product == "number" else (samples,)
            output = self._function(*signals, request.rate, **self._keywords, **self._noise_argument(noise))
            output = {"audio": _as_array, "text": _as_text, "number": _as_number}[self._product](output)
            return Reply(output, _differ(samples, request.samples) or _differ(noise, request.noise))

    def _noise_argument(self, noise: Samples | None) -> dict[str, Any]:
        return {"noise": noise} if self._hears_noise else {}


def is_users(file: str) -> bool:
    """Whether a source file is one that users edit, and not part of an installed library."""
    return not file.startswith(_LIBRARIES) and "-packages/" not in file


@contextlib.contextmanager
def _explained(hint: str = "") -> Iterator[None]:
    """Turn whatever the user's code raises into one line that says where."""
    try:
        # Leaving errstate undoes any np.seterr.
        with np.errstate():
            yield
    except EvalkitError:
        raise
    except (Exception, SystemExit) as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if is_users(frame.filename)]
        place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
        if isinstance(error, SystemExit):
            raise EvalkitError(f"called sys.exit({error.code!r}){place}.") from error
        raise EvalkitError(f"raised {type(error).__name__}: {error}{place}.{hint}") from error


def _find(target: str) -> Any:
    home, _, name = target.rpartition(":")
    if not home or not name:
        raise EvalkitError(f"'{target}' must have the form file.py:name or module:name.")
    is_file = home.endswith(".py") or "/" in home
    module = _import_file(Path(home).expanduser().absolute()) if is_file else importlib.import_module(home)

    def attribute(owner: Any, part: str) -> Any:
        if not hasattr(owner, part):
            names = [name for name in dir(owner) if callable(getattr(owner, name)) and name[0] != "_"]
            raise unknown_name(f"name in {home}:", part, names)
        return getattr(owner, part)

    return functools.reduce(attribute, name.split("."), module)


def _import_file(path: Path) -> ModuleType:
    name = path.stem if path.stem not in sys.modules else f"users_{path.stem}"
    spec = importlib.util.spec_from_file_location(name, path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise EvalkitError(f"there is no Python file {path}.")
    # As under `python file.py`, it can import its neighbours.
    sys.path.insert(0, str(path.parent))
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _signature(function: Callable[..., Any]) -> inspect.Signature | None:
    try:
        return inspect.signature(function)
    except ValueError:  # Compiled functions often have none.
        return None


def _parameter_names(function: Callable[..., Any]) -> list[str]:
    signature = _signature(function)
    return list(signature.parameters) if signature else []


def _check_arguments(
    function: Callable[..., Any], positional: tuple[str, ...], keywords: Mapping[str, Any]
) -> None:
    if (signature := _signature(function)) is None:
        return
    try:
        signature.bind(*positional, **keywords)
    except TypeError as error:
        open_ended = any(
            parameter.kind is parameter.VAR_KEYWORD for parameter in signature.parameters.values()
        )
        for key in keywords:
            if key not in signature.parameters and not open_ended:
                raise unknown_name("parameter", key, list(signature.parameters)[len(positional) :]) from None
        call = ", ".join([*positional, *(f"{key}=..." for key in keywords)])
        raise EvalkitError(f"takes {signature}, and cannot be called with ({call}): {error}.") from None


def _declared_rate(function: object) -> int | None:
    rate = getattr(function, "sample_rate", None)
    if rate is not None and not (isinstance(rate, Real) and float(rate) >= 1000 and rate % 1 == 0):
        raise EvalkitError(f"its sample_rate must be a whole number of hertz, such as 16000, not {rate!r}.")
    return None if rate is None else int(float(rate))


def _as_array(output: Any) -> np.ndarray:
    if hasattr(output, "detach"):
        output = output.detach().cpu().numpy()
    if isinstance(output, tuple | dict | str) or np.asarray(output).dtype.kind not in "biufc":
        kind = "None" if output is None else f"a {type(output).__name__}"
        raise EvalkitError(f"returned {kind}. Return only the samples, as an array of floats.")
    # A copy, since a model may reuse its buffer.
    return np.array(output)


def _as_text(output: Any) -> str:
    if isinstance(output, list | tuple) and all(isinstance(word, str) for word in output):
        return " ".join(output)
    if not isinstance(output, str):
        kind = "None" if output is None else f"a {type(output).__name__}"
        raise EvalkitError(f"returned {kind}. Return the words as a string, which may be empty.")
    return "".join(output)


def _as_number(output: Any) -> np.ndarray:
    """One value, or none."""
    value = output.item() if hasattr(output, "item") and math.prod(output.shape) == 1 else output
    if value is not None and not isinstance(value, Real):
        raise EvalkitError(f"returned a {type(output).__name__}. Return one number.")
    return np.array([] if value is None else [value], np.float64)


def _differ(given: Samples | None, original: Samples | None) -> bool:
    if given is None or original is None:
        return False
    return given.shape != original.shape or not (np.abs(given - original) <= _NEGLIGIBLE_CHANGE).all()
