"""Stored experiments: a YAML file of a run's keys, under the user's own changes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from evalkit.config.overrides import Change
from evalkit.config.presets import names_yaml, read_yaml
from evalkit.errors import EvalkitError, unknown_name
from evalkit.locations import child

RECIPES = Path(str(files("evalkit.recipes").joinpath("__init__.py"))).parent
_SHARED = "shared.yaml"


def recipe_files() -> dict[str, Path]:
    paths = (path for path in sorted(RECIPES.glob("*/*.yaml")) if path.name != _SHARED)
    return {path.relative_to(RECIPES).with_suffix("").as_posix(): path for path in paths}


def with_recipe(
    changes: Sequence[Change], spell_out: Callable[[Iterable[Change]], list[Change]], groups: Iterable[str]
) -> list[Change]:
    """The changes that `recipe=` stands for, then the user's own."""
    own = [change for change in changes if change.key != "recipe"]
    names = [str(change.value) for change in changes if change.key == "recipe" and change.value is not None]
    if not names:
        return own
    typed = {change.key: change.value for change in own}
    layers = _layers(names[-1], typed)
    stored = spell_out(Change(key, value) for layer in layers for key, value in layer.items())
    # Another corpus or noise takes none of the options that the recipe gave to its own.
    values = {change.key: change.value for change in stored}
    dropped = {group for group in groups if group in typed and typed[group] != values.get(group)}
    dropped |= {"models"} if "models.name" in typed else set()
    dropped |= {"sets"} if typed.keys() & {"noises", "channels"} else set()
    dropped |= {"only"} if typed.keys() & {"enhancers", "recognizers"} else set()
    # Repeating a run must not replace its results.
    return [change for change in stored if change.key.partition(".")[0] not in {*dropped, "out"}] + own


def _layers(name: str, typed: Mapping[str, object]) -> list[Mapping[str, Any]]:
    """A packaged recipe builds on its paper's shared file.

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
