"""`evalkit cache`."""

import argparse
import re
from pathlib import Path

from evalkit.errors import EvalkitError, unknown_name

_HOLDS = {
    "models": "trained models and graphs; never pruned",
    "downloads": "open corpora and noises; never pruned",
    "programs": "Kaldi and SCTK; never pruned",
    "cells": "hypotheses and measures, which spare decoding again",
    "figures": "drawn figures",
    "decoded": "copies of piped and compressed audio",
    "leftovers": "half-written files of killed runs, and damaged models",
}
_SECONDS = {"h": 3600, "d": 24 * 3600, "w": 7 * 24 * 3600}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", default="show", help="show (the default) or prune")
    parser.add_argument(
        "parts", nargs="*", help="what to prune: cells, figures, decoded, leftovers (all four)"
    )
    amount = parser.add_mutually_exclusive_group()
    amount.add_argument("--older-than", metavar="AGE", help="prune what was last used before: 12h, 30d, 8w")
    amount.add_argument("--all", action="store_true", help="prune whatever its age")
    parser.add_argument("--cache", type=Path, metavar="DIR", help="the cache (default: the user's)")
    parser.add_argument(
        "--keep-audio", choices=["yes", "no"], help="from now on, keep decoded audio between runs, or not"
    )


def main(arguments: argparse.Namespace) -> int:
    from evalkit.locations import existing
    from evalkit.storage.cache import default_cache
    from evalkit.storage.pruning import keep_audio

    for word in (arguments.action, *arguments.parts):
        if word.startswith("cache="):
            raise EvalkitError(f"Name the folder as --cache {word.removeprefix('cache=')}.")
    if arguments.action not in ("show", "prune"):
        raise unknown_name("action", arguments.action, ["show", "prune"])
    if arguments.action == "show" and (arguments.parts or arguments.all or arguments.older_than):
        raise EvalkitError("Parts, --all and --older-than go with `evalkit cache prune`.")
    cache = (arguments.cache or default_cache()).expanduser().absolute()
    if arguments.keep_audio:
        keep_audio(cache, arguments.keep_audio == "yes")
    if arguments.cache:
        existing(cache, "--cache")
    if arguments.action == "prune":
        _prune(cache, arguments)
    else:
        _show(cache)
    return 0


def _show(cache: Path) -> None:
    from rich.filesize import decimal

    from evalkit.storage.pruning import keeps_audio, sizes

    by_part = sizes(cache)
    print(cache)
    for part, size in by_part.items():
        print(f"  {part:10}{decimal(size):>10}  {_HOLDS[part]}")
    print(f"  {'total':10}{decimal(sum(by_part.values())):>10}")
    print(f"Decoded audio is {'kept between runs' if keeps_audio(cache) else 'removed when a run ends'}.")


def _prune(cache: Path, arguments: argparse.Namespace) -> None:
    from rich.filesize import decimal

    from evalkit.storage.pruning import PRUNABLE, prune

    for part in arguments.parts:
        if part not in _HOLDS:
            raise unknown_name("part", part, PRUNABLE)
        if part not in PRUNABLE:
            raise EvalkitError(
                f"evalkit never prunes {part}. Delete what you no longer need in {cache / part}."
            )
    if not (arguments.all or arguments.older_than):
        raise EvalkitError("Say how much to prune: --older-than AGE, such as 30d, or --all.")
    age = None if arguments.all else _seconds(arguments.older_than)
    pruned = prune(cache, list(dict.fromkeys(arguments.parts)) or PRUNABLE, age)
    for part, size in pruned.freed.items():
        print(f"{part:10}{decimal(size):>10} freed")
    for part in pruned.in_use:
        print(f"{part:10}left alone, since a run is using this cache")


def _seconds(age: str) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(h|d|w)(?:ours?|ays?|eeks?)?", age.strip().lower())
    if not match:
        raise EvalkitError(f"--older-than {age}: give hours, days or weeks, such as 12h, 30d or 8w.")
    return float(match[1]) * _SECONDS[match[2]]
