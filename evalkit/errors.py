"""The error that users see, and the wording that its messages share."""

import contextlib
import difflib
from collections.abc import Iterable, Iterator, Sequence

_MOST_LISTED = 20

MOST_TO_MEND = 100
"""Files that a message names, where the user must mend each."""


class EvalkitError(Exception):
    """Bad input or a failed step. The message names the cause and is shown without a traceback."""


@contextlib.contextmanager
def naming(subject: object) -> Iterator[None]:
    """Open the message of any `EvalkitError` in the block with `subject`."""
    try:
        yield
    except EvalkitError as error:
        raise EvalkitError(f"{subject}: {error}") from None


def unknown_name(kind: str, name: object, valid: Iterable[str]) -> EvalkitError:
    """The error for a mistyped name, with the nearest valid one."""
    choices = {choice.lower(): choice for choice in valid}
    nearest = difflib.get_close_matches(str(name).lower(), choices, n=1, cutoff=0.5)
    hint = f" Did you mean '{choices[nearest[0]]}'?" if nearest else ""
    listed = f" Choices: {abridge(sorted(choices.values()), 40)}." if choices else ""
    return EvalkitError(f"Unknown {kind} '{name}'.{hint}{listed}")


def abridge(items: Sequence[str], most: int = 5) -> str:
    """The first few items, and how many more there are."""
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest


def refuse_problems(subject: object, problems: Sequence[str]) -> None:
    """Report every problem at once, so that one round of fixes is enough."""
    if not problems:
        return
    lines = [f"  - {problem}" for problem in problems[:_MOST_LISTED]]
    if len(problems) > _MOST_LISTED:
        lines.append(f"  ... and {len(problems) - _MOST_LISTED} more")
    count = "1 problem" if len(problems) == 1 else f"{len(problems)} problems"
    raise EvalkitError("\n".join([f"{subject}: {count}", *lines]))
