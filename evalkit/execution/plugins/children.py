"""Persistent child processes for users' code, which may crash, hang, print or change global state."""

import logging
import os
import pickle
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from evalkit.errors import EvalkitError
from evalkit.execution.plugins.messages import Code, Failure, Order, Profile, Reply, Request
from evalkit.execution.process import ProcessEndedError, SupervisedProcess, new_python

LEAST_LOADING_TIMEOUT = 30.0
"""Importing a framework takes seconds, however quick each utterance is."""
_SERVER = "evalkit.execution.plugins.server:serve"

_log = logging.getLogger(__name__)


class Child:
    """Starts on first use, and again after a crash or a hang."""

    def __init__(self, code: Code, folder: Path, import_path: Sequence[str], timeout: float) -> None:
        self._code, self._folder, self._import_path, self._timeout = code, folder, import_path, timeout
        self._process: SupervisedProcess | None = None
        self._profile: Profile | None = None
        self._has_printed = self._has_heard = False
        self.name = code.target or "Your code"
        self.can_fork = code.command is None and sys.platform == "linux"

    @property
    def is_loaded(self) -> bool:
        return self._profile is not None

    def describe(self) -> Profile:
        if self._profile is None:
            try:
                self._profile = self._exchange(self._code)
            except BaseException:
                self.close()
                raise
        return self._profile

    def call(self, request: Request) -> Reply:
        self.describe()
        self._has_heard = True
        return self._exchange(request)

    def reload(self, *, forks: bool) -> None:
        """Have the next call go to code that has heard nothing."""
        if self._has_heard or forks != self._code.forks:
            self.close()
        self._code = replace(self._code, forks=forks)

    def save(self) -> bool:
        """Make the present state the one that `restore` goes back to, if that is possible."""
        self.describe()
        return self._exchange(Order.SAVE)

    def restore(self) -> None:
        """Go back to the saved state, or else load the code again."""
        if self._code.forks and self.is_loaded:
            try:
                self._exchange(Order.RESTORE)
            except EvalkitError:
                self.close()
                raise
        else:
            self.reload(forks=self._code.forks)

    def close(self) -> None:
        process, self._process, self._profile, self._has_heard = self._process, None, None, False
        if process:
            process.close()

    def _exchange(self, message: Code | Order | Request) -> Any:
        environment = {"PYTHONHASHSEED": "0", **os.environ}
        process = self._process = self._process or SupervisedProcess(
            new_python(_SERVER, environment, folder=self._folder, import_path=self._import_path, quiet=True)
        )
        doing = "" if isinstance(message, Request) else " while loading"
        timeout = max(self._timeout, LEAST_LOADING_TIMEOUT) if doing else self._timeout
        try:
            answer = pickle.loads(process.exchange(pickle.dumps(message), timeout))
        except BaseException as error:
            # Its late answer must never be taken for that to the next request.
            printed = process.take_output()
            self.close()
            if isinstance(error, TimeoutError):
                raise EvalkitError(
                    f"timed out{doing} after {timeout:g} s and was stopped. "
                    f"If it is only slow, raise its timeout.{printed}"
                ) from None
            if isinstance(error, ProcessEndedError):
                raise EvalkitError(f"{error}{doing}.{printed}") from None
            raise
        if (printed := process.take_output()) and not self._has_printed:
            self._has_printed = True
            _log.info("%s printed this, and later output is not shown:%s", self.name, printed)
        if isinstance(answer, Failure):
            raise EvalkitError(answer.message)
        return answer
