"""Options from a user's files.

Some of Kaldi's options name a file or a command. Only listed options with plain values get through, so
nothing in these files can make Kaldi run, read or write anything.
"""

import difflib
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from kaldi_bridge.errors import KaldiError

CMVN = ("norm-means", "norm-vars", "skip-dims")
ONLINE_CMVN = (*CMVN, "cmn-window", "global-frames", "speaker-frames")
SPLICE = ("left-context", "right-context")
DELTAS = ("delta-order", "delta-window")

_OPTION = re.compile(r"--([\w-]+)(?:=([\w.:+-]*))?", re.ASCII)
_TRUTH = {"true": True, "t": True, "1": True, "": True, "false": False, "f": False, "0": False}
_MOST_BYTES = 1_000_000


@dataclass(frozen=True)
class Options:
    source: str
    values: tuple[tuple[str, str], ...] = ()

    def __str__(self) -> str:
        return " ".join(self.arguments)

    @property
    def arguments(self) -> list[str]:
        return [f"--{name}={value or 'true'}" for name, value in self.values]

    def number(self, name: str, default: float) -> float:
        value = dict(self.values).get(name, str(default))
        if not re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,2})?", value):
            raise KaldiError(f"{self.source}: --{name} must be a number, not '{value}'.")
        return float(value)

    def flag(self, name: str, default: bool) -> bool:
        value = dict(self.values).get(name, str(default).lower())
        if value not in _TRUTH:
            raise KaldiError(f"{self.source}: --{name} must be true or false, not '{value}'.")
        return _TRUTH[value]


def read_options(path: Path, allowed: Collection[str], find: Callable[[str], Path] | None = None) -> Options:
    """From a config file or a file like `cmvn_opts`. A file that does not exist sets nothing.

    With `find`, which gives the file of a name, `--config=NAME` brings in that file's options.
    """
    values: dict[str, str] = {}
    for number, word in option_words(path):
        if find and word.startswith("--config="):
            # As in Kaldi, the other options override it wherever they stand.
            values = dict(read_options(find(word.partition("=")[2]), allowed).values) | values
        else:
            where = f"{path}, line {number}"
            match = _OPTION.fullmatch(word)
            if not match:
                raise KaldiError(
                    f"{where}: {word[:80]!r} is not of the form --name=value, with a plain value."
                )
            name = match[1].lower().replace("_", "-")
            if name not in allowed:
                nearest = "".join(
                    f" Did you mean --{x}?" for x in difflib.get_close_matches(name, allowed, 1)
                )
                raise KaldiError(f"{where}: --{name} is not supported here.{nearest}")
            values[name] = (match[2] or "").lower()
    return Options(str(path), tuple(sorted(values.items())))


def option_words(path: Path) -> Iterator[tuple[int, str]]:
    """Each option as it is written, with the number of its line."""
    for number, line in enumerate(read_small_file(path).splitlines() if path.exists() else (), 1):
        for word in re.sub(r"=\s+(?!--)", "=", line.partition("#")[0]).split():
            yield number, word


def read_small_file(path: Path) -> str:
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise KaldiError(f"{path} is too large to be a file of options.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise KaldiError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise KaldiError(f"Cannot read {path}: {error.strerror}.") from None


def read_count(path: Path) -> int:
    """The number in a file like `num_pdfs`."""
    text = read_small_file(path).strip()
    if not re.fullmatch(r"0*[1-9][0-9]{0,8}", text):
        raise KaldiError(f"{path} must hold one positive whole number, not {text[:40]!r}.")
    return int(text)


def share_out(dimension: int, copies: int, context: Options) -> int:
    """The dimension of features that `context` multiplies by `copies` to give `dimension`."""
    if copies < 1 or dimension % copies:
        raise KaldiError(
            f"The model takes {dimension} dimensions, which is no multiple of the {copies} frames or orders "
            f"of deltas that {context.source} asks for. Is that file, or final.mat, missing or wrong?"
        )
    return dimension // copies


def cmvn_name(cmvn: Options) -> list[str]:
    """What these options do to the features, if anything."""
    return ["CMVN"] if cmvn.flag("norm-vars", False) else ["CMN"] * cmvn.flag("norm-means", True)
