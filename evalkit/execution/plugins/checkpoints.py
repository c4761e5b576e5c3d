"""Put a whole process back as it was: its objects, closures, globals and the memory of compiled code."""

import mmap
import os
import resource
import signal
from pathlib import Path
from typing import NoReturn


class Checkpoints:
    """`save` forks. The original waits, and the copy goes on until `restore` trades it for a new one."""

    def __init__(self, enabled: bool) -> None:
        self._enabled = enabled
        # Shared with the copies, whose exit status the user's code could imitate.
        self._restoring = mmap.mmap(-1, 1)

    def save(self) -> bool:
        """Whether that was possible. If so, it returns again after each `restore`."""
        if not self._enabled or _has_other_threads():
            return False
        while copy := os.fork():
            status = os.waitstatus_to_exitcode(os.waitpid(copy, 0)[1])
            if not self._restoring[0]:
                _end_with(status)
            self._restoring[0] = False
        return True

    def restore(self) -> NoReturn:
        self._restoring[0] = True
        os._exit(0)


def _has_other_threads() -> bool:
    """A copy would lack them, and wait for them for ever. GPU drivers have some too."""
    # OpenBLAS puts its own away for a fork, so they are counted after one.
    if not (trial := os.fork()):
        os._exit(0)
    os.waitpid(trial, 0)
    return len(list(Path("/proc/self/task").iterdir())) > 1


def _end_with(status: int) -> NoReturn:
    """End as the copy did, so that the parent can say how."""
    if status < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    os._exit(status)
