"""What passes between evalkit and the child process that runs a user's code."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Any, Literal

from evalkit.samples import Samples

Product = Literal["audio", "text", "number"]


@dataclass(frozen=True)
class Code:
    """One of `target`, `function` and `command` is set."""

    product: Product
    target: str | None = None
    function: Callable[..., Any] | None = None
    command: str | Sequence[str] | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)
    bits: int = 16
    forks: bool = False
    """Whether the child may save its state, by forking."""


class Order(Enum):
    SAVE = auto()
    RESTORE = auto()


@dataclass(frozen=True)
class Profile:
    """What loading the code has shown."""

    hears_noise: bool
    sample_rate: int | None
    files: tuple[Path, ...] = ()
    """Its source files or program, as far as a child process can see them."""


@dataclass(frozen=True)
class Request:
    samples: Samples
    rate: int
    noise: Samples | None = None
    """The second signal: the true noise for an enhancer, and the reference for a measure."""
    seed: int = 0


@dataclass(frozen=True)
class Reply:
    output: Any
    """An array or a string. The child converts it, so that the parent never unpickles a user's type."""
    changed_input: bool = False
    seconds: float = 0.0
    """Of the child's CPU time."""


@dataclass(frozen=True)
class Failure:
    message: str
