"""Send a lambda or a notebook's function to another process."""

import pickle
import sys
from collections.abc import Callable
from typing import Any

import cloudpickle

from evalkit.errors import EvalkitError


class PickledCallable:
    """Stays bytes while it passes through workers, so that only the child imports what it needs."""

    def __init__(self, function: Callable[..., Any]) -> None:
        module = sys.modules.get(getattr(function, "__module__", None) or "")
        # cloudpickle names any module that is loaded here, even one that no other process can import.
        by_value = module is not None and not _is_importable(module.__name__)
        if by_value:
            cloudpickle.register_pickle_by_value(module)
        try:
            self.data: bytes = cloudpickle.dumps(function)
        except Exception as error:
            raise EvalkitError(
                f"cannot be sent to another process ({error}). Put it in a file and name it as file.py:name."
            ) from None
        finally:
            if by_value:
                cloudpickle.unregister_pickle_by_value(module)

    def load(self) -> Callable[..., Any]:
        return pickle.loads(self.data)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.load()(*arguments, **keywords)


def _is_importable(module: str) -> bool:
    package = module.partition(".")[0]
    return any(finder.find_spec(package, None) for finder in sys.meta_path if hasattr(finder, "find_spec"))
