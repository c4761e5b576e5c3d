"""Give every utterance a user's code as it was loaded, so that no result depends on what came before.

A new process for each utterance would do, but loading can take far longer than a call. Trial clips
show which cheaper way gives the same output.
"""

import logging
import threading

from evalkit.errors import EvalkitError
from evalkit.execution.plugins.children import Child
from evalkit.execution.plugins.messages import Profile, Reply, Request
from evalkit.execution.plugins.trials import agree, trial_clips

_LAZY_SECONDS = 0.05
_AUDIT_EVERY = 16
_UNREPEATABLE = (
    "gives different output for the same audio, even in a new process, so its results would depend on the "
    "order of the work. It keeps state outside itself, as in a file or a server, or draws random numbers "
    "without a seed (a command can take {seed}). If it is only random, declare keeps_state: false."
)
_LATE_STATE = (
    "keeps state: it heard an utterance again and gave different output, so its results in this run depend "
    "on the order of the work. Declare keeps_state: true to give each utterance a new process."
)

_log = logging.getLogger(__name__)


class Forgetful:
    """`keeps_state` is the user's word, and None has it found out."""

    def __init__(self, child: Child, keeps_state: bool | None) -> None:
        self._child, self._keeps_state = child, keeps_state
        self._lock = threading.RLock()
        self._tried_on: object = None
        self._restores = bool(keeps_state)
        self._refusal: str | None = None
        self._first: tuple[Request, Reply] | None = None
        self._calls = 0

    def describe(self) -> Profile:
        with self._lock:
            return self._child.describe()

    def close(self) -> None:
        self._child.close()

    def call(self, request: Request) -> Reply:
        with self._lock:
            if self._keeps_state is None and not self._refusal:
                self._prepare(request)
            if self._refusal:
                raise EvalkitError(self._refusal)
            if self._restores:
                return self._call_afresh(request)
            reply = self._child.call(request)
            if self._keeps_state is None:
                self._audit(request, reply)
            return reply

    def _call_afresh(self, request: Request) -> Reply:
        self._child.restore()
        return self._child.call(request)

    def _prepare(self, request: Request) -> None:
        """Try the code on its first call, for another kind of audio, and after a crash."""
        kind = request.rate, request.samples.dtype, request.noise is None
        if kind != self._tried_on or not self._child.is_loaded:
            self._tried_on, self._first, self._calls = None, None, 0
            self._child.reload(forks=False)
            self._child.describe()
            try:
                self._restores = self._choose(*trial_clips(request))
            except EvalkitError as error:
                raise EvalkitError(f"on a trial clip, it {error}") from None
            self._tried_on = kind

    def _choose(self, one: Request, two: Request) -> bool:
        """Leave the child ready, and say whether it is to be restored before each call."""
        try:
            expected = self._child.call(one), self._child.call(two)
        except EvalkitError as error:
            if not self._child.is_loaded:
                raise
            self._say(f"gets a new process for each utterance, since on a trial clip it {error}")
            return True
        if self._child.can_fork:
            try:
                if (restores := self._try(one, two, expected, forks=True)) is not None:
                    return restores
            except EvalkitError as error:
                _log.debug("%s does not run in a fork: %s", self._child.name, error)
        if (restores := self._try(one, two, expected, forks=False)) is None:
            self._refusal = _UNREPEATABLE
        return bool(restores)

    def _try(self, one: Request, two: Request, expected: tuple[Reply, Reply], *, forks: bool) -> bool | None:
        """As `_choose`, or None if what it has heard still shows."""
        self._child.reload(forks=forks)
        saved = self._child.save()
        second, first = self._child.call(two), self._child.call(one)
        remembers = not (agree(first, expected[0]) and agree(second, expected[1]))
        # A model that is loaded or compiled on first use must not be so for every utterance.
        lazy = expected[0].seconds > 1.5 * first.seconds + _LAZY_SECONDS
        if not remembers and (lazy or not saved) and not self._child.save():
            return False
        after_one, _, after_two = (self._call_afresh(clip) for clip in (one, two, one))
        if not (agree(after_one, expected[0]) and agree(after_two, expected[0])):
            return None
        if remembers:
            self._say(f"keeps state, so it is {'reset' if saved else 'loaded again'} for each utterance.")
        return True

    def _audit(self, request: Request, reply: Reply) -> None:
        """Code that cannot be restored hears its first utterance again at times, in case state builds up."""
        self._first = self._first or (request, reply)
        self._calls += 1
        due = self._calls in (2, 4, 8) or self._calls % _AUDIT_EVERY == 0
        if due and not agree(self._child.call(self._first[0]), self._first[1]):
            self._refusal = _LATE_STATE
            raise EvalkitError(self._refusal)

    def _say(self, news: str) -> None:
        _log.info("%s %s", self._child.name, news)
