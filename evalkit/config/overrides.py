"""Read Hydra's command-line overrides."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from evalkit.errors import EvalkitError

# Their values are taken as typed: Hydra's grammar has no room for much that a folder's name may hold.
_PATH_KEYS = {
    *("data", "out", "cache", "kaldi", "recipe"),
    *("root", "train", "lexicon", "lm", "lm_text", "rescore_lm"),
    *("clean", "text", "log", "audio_root", "choose"),
}
_MOST_RUNS = 10_000

type Settings = Mapping[str, Any]
"""Values by key, such as `corpus.root`."""


def parse_overrides(lines: Sequence[str], multirun: bool = False) -> list[dict[str, Any]]:
    """The settings of each run: one run, or with `multirun` one for each combination of swept values."""
    choices = [_choices(line, multirun) for line in lines]
    runs = list(itertools.islice(itertools.product(*choices), _MOST_RUNS + 1))
    if len(runs) > _MOST_RUNS:
        raise EvalkitError(f"--multirun would start more than {_MOST_RUNS} runs.")
    return list(map(dict, runs))


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _choices(line: str, multirun: bool) -> list[tuple[str, object]]:
    key, equals, value = line.partition("=")
    if equals and key.lstrip("+").startswith("search."):
        return [(key.lstrip("+"), value)]  # Its sweep is the search's to read.
    override = parse_line(_quote_path(line, multirun))
    if not override.is_sweep_override():
        return [_setting(override)]
    if not multirun:
        raise EvalkitError(f"{line}: write {key}=[{value}] for a list, or add --multirun for a run each.")
    if not override.is_discrete_sweep():
        raise EvalkitError(f"{line}: --multirun needs a list of values or a range.")
    swept = itertools.islice(override.sweep_string_iterator(), _MOST_RUNS + 1)
    return [_setting(parse_line(f"{key}={each}")) for each in swept]


def _quote_path(line: str, multirun: bool) -> str:
    key, _, value = line.partition("=")
    is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
    left_to_hydra = is_quoted or value in ("", "null") or "${" in value or (multirun and "," in value)
    if key.lstrip("+").rpartition(".")[2] not in _PATH_KEYS or left_to_hydra:
        return line
    return f"{key}={quoted(value)}"


def parse_line(line: str) -> Override:
    if "=" not in line and not line.startswith("~"):
        raise EvalkitError(f"'{line}' is not a key=value setting. A list has no spaces: snrs=[10,0].")
    try:
        return OverridesParser.create().parse_overrides([line])[0]
    except HydraException as error:
        cause = str(error).splitlines()[0]
        raise EvalkitError(
            f"Cannot read '{line}': {cause}. A list is written [a,b], and unusual text goes in inner "
            "quotes: \"key=['my file (2).py:denoise']\"."
        ) from None


def _setting(override: Override) -> tuple[str, object]:
    key = override.key_or_group + (f"@{override.package}" if override.package else "")
    return key, None if override.is_delete() else override.value()
