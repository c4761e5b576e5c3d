"""Words for how a process ended."""

import signal

_MOST_LINES = 8
_MOST_CHARACTERS = 300


def describe_ending(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    hint = "; memory may have run out" if -status == signal.SIGKILL else ""
    return f"crashed with signal {-status} ({signal.strsignal(-status)}{hint})"


def last_lines(output: str) -> str:
    """The end of what a process printed, indented to follow a message."""
    lines = [line[:_MOST_CHARACTERS] for line in output.splitlines() if line.strip()]
    return "".join(f"\n    {line}" for line in lines[-_MOST_LINES:])
