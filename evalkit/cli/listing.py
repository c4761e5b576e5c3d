"""`evalkit list`."""

import argparse
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from evalkit.errors import unknown_name


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=f"any of: {', '.join(_KINDS)}")
    parser.add_argument("-cd", "--config-dir", type=Path, metavar="DIR", help="a folder of your own configs")


def main(arguments: argparse.Namespace) -> int:
    for kind in arguments.kinds:
        if kind not in _KINDS:
            raise unknown_name("kind", kind, _KINDS)
    folders = [arguments.config_dir] if arguments.config_dir else []
    for index, kind in enumerate(arguments.kinds or _KINDS):
        entries = _KINDS[kind](folders)
        print("\n" * bool(index) + kind)
        for name, summary in entries.items():
            print(f"  {name:{max(map(len, entries))}}  {summary}".rstrip())
    return 0


def _group(group: str, folders: list[Path]) -> dict[str, str]:
    from evalkit.config.presets import preset_files

    return _described(preset_files(group, folders))


def _recipes(folders: list[Path]) -> dict[str, str]:
    from evalkit.config.recipes import recipe_files

    return _described(recipe_files())


def _described(files: Mapping[str, Path]) -> dict[str, str]:
    """A config file's opening comment describes it."""
    from evalkit.storage.files import read_text

    openings = {name: read_text(path).partition("\n")[0] for name, path in files.items()}
    return {name: line.lstrip("# ") if line.startswith("#") else "" for name, line in openings.items()}


def _enhancers(folders: list[Path]) -> dict[str, str]:
    from evalkit.enhancers.external.adapter import entry_points

    return _group("enhancer", folders) | {name: f"Installed: {to}" for name, to in entry_points().items()}


def _noises(folders: list[Path]) -> dict[str, str]:
    from evalkit.downloads.open_sets import NOISEX_BLOBS
    from evalkit.mixing.generated import GENERATED_NOISES

    names = {"generated": GENERATED_NOISES, "noisex92": NOISEX_BLOBS}
    return {key: ", ".join(names.get(key, ())) or text for key, text in _group("noise", folders).items()}


def _measures(folders: list[Path]) -> dict[str, str]:
    from evalkit.measures.signal_quality import FAMILIES, MEASURES

    families = {name: ", ".join(members) for name, members in FAMILIES.items()}
    return {name: measure.info.label for name, measure in MEASURES.items()} | families


_KINDS: Mapping[str, Callable[[list[Path]], Mapping[str, str]]] = {
    "enhancers": _enhancers,
    "recognizers": partial(_group, "recognizer"),
    "corpora": partial(_group, "corpus"),
    "noises": _noises,
    "measures": _measures,
    "recipes": _recipes,
    "models": partial(_group, "models"),
    "executors": partial(_group, "executor"),
}
