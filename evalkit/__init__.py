"""Does this speech enhancer help recognition, by how much, and why?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evalkit.api import add, load, run
    from evalkit.enhancers.enhance import enhance
    from evalkit.errors import EvalkitError
    from evalkit.features.kaldi import mfcc
    from evalkit.measures.word_errors import score
    from evalkit.mixing.mixture import mix

__version__ = "0.3.0"
__all__ = ["EvalkitError", "add", "enhance", "load", "mfcc", "mix", "run", "score"]

# Loaded on first use, so that a command pays only for what it needs.
_HOMES = {
    "EvalkitError": "evalkit.errors",
    "add": "evalkit.api",
    "enhance": "evalkit.enhancers.enhance",
    "load": "evalkit.api",
    "mfcc": "evalkit.features.kaldi",
    "mix": "evalkit.mixing.mixture",
    "run": "evalkit.api",
    "score": "evalkit.measures.word_errors",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'evalkit' has no attribute {name!r}")
    globals()[name] = getattr(import_module(_HOMES[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
