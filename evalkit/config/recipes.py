"""Stored experiments: a YAML file of a run's keys, under the user's own changes."""

from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from evalkit.config.presets import names_yaml, read_yaml
from evalkit.errors import EvalkitError, unknown_name
from evalkit.locations import child

RECIPES = Path(str(files("evalkit.recipes").joinpath("__init__.py"))).parent
_SHARED = "shared.yaml"


def recipe_files() -> dict[str, Path]:
    paths = (path for path in sorted(RECIPES.glob("*/*.yaml")) if path.name != _SHARED)
    return {path.relative_to(RECIPES).with_suffix("").as_posix(): path for path in paths}


def recipe_layers(name: str, typed: Mapping[str, object]) -> list[Mapping[str, Any]]:
    """The settings that `recipe=name` stands for. A packaged recipe builds on its paper's shared file.

    Keys under `licensed` are for the paper's corpus, under `open` for any other, and under the name of the
    usual open corpus for that alone.
    """
    if names_yaml(name):
        if not (own := read_yaml(Path(name).expanduser())):
            raise EvalkitError(f"The recipe {name} is empty.")
        return [own]
    if name not in recipe_files():
        raise unknown_name("recipe", name, recipe_files())
    path = recipe_files()[name]
    shared, recipe = read_yaml(path.with_name(_SHARED)), read_yaml(path)
    side = "licensed" if _has_corpus(shared["licensed"]["corpus"], typed) else "open"
    usual = shared["open"]["corpus"]
    layers: list[Mapping[str, Any]] = [{"layout": name}]
    for settings in (shared, recipe):
        sides = {key: settings.pop(key, {}) for key in ("licensed", "open", usual)}
        layers += [
            settings,
            sides[side],
            sides[usual] if side == "open" and typed.get("corpus", usual) == usual else {},
        ]
    return layers


def _has_corpus(name: str, typed: Mapping[str, object]) -> bool:
    if "corpus" in typed:
        return typed["corpus"] == name
    if "corpus.root" in typed:
        raise EvalkitError(f"With a recipe, corpus.root needs corpus= as well, such as corpus={name}.")
    data = Path(str(typed["data"])).expanduser() if typed.get("data") else None
    return data is not None and data.is_dir() and child(data, name) is not None
