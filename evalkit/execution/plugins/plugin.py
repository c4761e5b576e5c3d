"""What users' enhancers, recognisers and measures share: where the code is, and how it is run."""

import atexit
import functools
import sys
import uuid
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from evalkit.errors import EvalkitError
from evalkit.execution.plugins.children import Child
from evalkit.execution.plugins.forgetting import Forgetful
from evalkit.execution.plugins.messages import Code, Product, Profile, Reply, Request
from evalkit.execution.plugins.pickling import PickledCallable
from evalkit.samples import Samples
from evalkit.storage.digests import content_digest, digest

_children: dict[str, Forgetful] = {}
"""This process's, by token."""


@dataclass(frozen=True)
class Plugin:
    """Each instance loads the code afresh, once in each process that it is sent to."""

    target: str | None = None
    """`file.py:name` or `module:name`: a function, or a class whose instances are called."""
    function: Callable[..., Any] | None = None
    command: str | tuple[str, ...] | None = None
    parameters: dict[str, Any] = field(default_factory=dict)
    """Keyword arguments of the function or the constructor, or `{placeholders}` of the command."""
    rate: Annotated[int, Field(ge=1000, le=384_000)] | None = None
    """The sample rate that it works at. Default: its attribute `sample_rate`, or else the run's."""
    timeout: Annotated[float, Field(gt=0, le=1e6)] = 300.0
    """Seconds for one utterance."""
    bits: Literal[16, 24, 32] = 16
    """Of the WAV file that a command is given. 32 means floats."""
    keeps_state: bool | None = None
    """True: a new process for each utterance. False: one for all, unchecked. None: found out by trial."""
    depends_on: tuple[Path, ...] | None = None
    """The files and folders that decide its results besides its code. With None, no result is reused."""

    _PRODUCT: ClassVar[Product]
    _SOURCES: ClassVar[tuple[str, ...]] = ("target", "function", "command")

    def __post_init__(self) -> None:
        given = [source for source in self._SOURCES if getattr(self, source) is not None]
        if len(given) != 1:
            raise EvalkitError(
                f"Give exactly one of {', '.join(self._SOURCES)}; found {' and '.join(given) or 'none'}."
            )
        # Pickled copies keep these, and so find this instance's child in a worker.
        vars(self).update(_token=uuid.uuid4().hex, _folder=Path.cwd(), _import_path=tuple(map(str, sys.path)))
        weakref.finalize(self, _close_child, self.token)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"function": self._pickled_function, "_pickled_function": self._pickled_function}

    def check(self) -> None:
        """Load the code now, so that a bad target or parameter is refused before any work."""
        _ = self.profile, self.fingerprint

    @functools.cached_property
    def fingerprint(self) -> str | None:
        """A digest of all that decides its results. None without `depends_on`."""
        if self.depends_on is None:
            return None
        paths = [*(self.working_folder / path.expanduser() for path in self.depends_on), *self.profile.files]
        for path in paths:
            if not path.exists():
                raise EvalkitError(f"depends_on names {path}, which does not exist.")
        function = self._pickled_function and self._pickled_function.data
        settings = self.parameters, self.rate, self.bits, self.keeps_state
        return digest(self.target, function, self.command, settings, content_digest(*paths))

    @property
    def token(self) -> str:
        """Shared by this instance and its pickled copies, and by nothing else."""
        return vars(self)["_token"]

    @property
    def working_folder(self) -> Path:
        """Where relative paths start, in every worker."""
        return vars(self)["_folder"]

    @functools.cached_property
    def profile(self) -> Profile:
        return self._child().describe()

    @functools.cached_property
    def _pickled_function(self) -> PickledCallable | None:
        return None if self.function is None else PickledCallable(self.function)

    def rate_for(self, rate: int) -> int:
        """The sample rate that the code works at in a run at `rate`."""
        return self.rate or self.profile.sample_rate or rate

    def call(self, samples: Samples, rate: int, noise: Samples | None, utterance: str) -> Reply:
        """Run the code in its child process, seeded by the utterance's id."""
        seed = int(digest("plugin", utterance)[:8], 16)
        return self._child().call(Request(samples, rate, noise, seed))

    def _code(self, function: Callable[..., Any] | None) -> Code:
        return Code(self._PRODUCT, self.target, function, self.command, self.parameters, self.bits)

    def _child(self) -> Forgetful:
        code = self._code(self._pickled_function)
        child = Child(code, self.working_folder, vars(self)["_import_path"], self.timeout)
        return _children.setdefault(self.token, Forgetful(child, self.keeps_state))


def _close_child(token: str) -> None:
    if child := _children.pop(token, None):
        child.close()


@atexit.register
def close_all() -> None:
    """End this process's children and free their models. Any later call loads its code again."""
    for token in list(_children):
        _close_child(token)
