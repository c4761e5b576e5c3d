"""Let a long stage go on from the step at which it was killed."""

import shutil
import time
import uuid
from collections.abc import Iterator

from kaldi_bridge.progress import reporting
from kaldi_bridge.runner import Runner

_SECONDS_BETWEEN = 60


class Checkpoints:
    """The state of a stage of `Stages` is its files that match `patterns`. This brings back the last kept."""

    def __init__(self, runner: Runner, *patterns: str) -> None:
        self._runner, self._patterns = runner, patterns
        self._name = runner.folder.name.split(".")[0]
        kept = runner.folder.parent.glob(f"{self._name}.*.checkpoint")
        self.done = max((int(path.suffixes[0][1:]) for path in kept), default=0)
        """The steps that an earlier run finished."""
        if self.done:
            last = runner.folder.with_name(f"{self._name}.{self.done}.checkpoint")
            shutil.copytree(last, runner.folder, dirs_exist_ok=True)

    def steps(self, count: int) -> Iterator[int]:
        """The numbers below `count` that remain. Progress is logged, and the state kept now and then."""
        saved = time.monotonic()
        for step in reporting(self._runner.stage, range(self.done, count), count, self.done):
            yield step
            if step + 1 < count and time.monotonic() - saved >= _SECONDS_BETWEEN:
                self._save(step + 1)
                saved = time.monotonic()

    def _save(self, done: int) -> None:
        folder = self._runner.folder
        earlier = list(folder.parent.glob(f"{self._name}.*.checkpoint"))
        (partial := folder.with_name(f"{self._name}.{uuid.uuid4().hex[:8]}.partial")).mkdir()
        for pattern in self._patterns:
            for path in folder.glob(pattern):
                path.copy_into(partial)
        partial.rename(folder.with_name(f"{self._name}.{done}.checkpoint"))
        for path in earlier:
            shutil.rmtree(path)
