"""Turn what users type in `enhancers` and `recognizers` into settings, through the config groups."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from evalkit.errors import EvalkitError, unknown_name
from evalkit.schema import parse
from evalkit.storage.files import read_text

Spec = str | Mapping[str, Any] | Callable[..., Any]
"""A name, `file.py:name`, a YAML file, a mapping of `name` and parameters, or a Python callable."""

PACKAGED = Path(str(files("evalkit.conf").joinpath("__init__.py"))).parent
_SOURCES = ("function", "folder", "command")


def names_yaml(name: object) -> bool:
    return str(name).lower().endswith((".yaml", ".yml"))


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        settings = OmegaConf.to_container(OmegaConf.create(read_text(path)))
    except (yaml.YAMLError, OmegaConfBaseException, AssertionError) as error:
        raise EvalkitError(f"{path} is not a valid config: {' '.join(str(error).split())}") from None
    if not isinstance(settings, dict):
        raise EvalkitError(f"{path} must hold `key: value` lines, not a list.")
    return {str(key): value for key, value in settings.items()}


def preset_files(group: str, config_dirs: Sequence[Path] = ()) -> Mapping[str, Path]:
    """The group's files by name. As in Hydra, a packaged name cannot be replaced."""
    found: dict[str, Path] = {}
    for folder in config_dirs:
        found |= {path.stem: path for path in sorted((folder / group).glob("*.yaml"))}
    return found | _packaged_files(group) if found else _packaged_files(group)


@functools.cache
def _packaged_files(group: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted((PACKAGED / group).glob("*.yaml"))}


def expand(group: str, spec: Spec, config_dirs: Sequence[Path] = ()) -> dict[str, Any]:
    """The spec's settings, over those of the files that it names.

    `name` is left in them only if it is no file of the group; a callable is put under `function`.
    """
    settings = dict(spec) if isinstance(spec, Mapping) else {"name": spec}
    presets = preset_files(group, config_dirs)
    seen: list[Path] = []
    while "name" in settings:
        name = settings["name"]
        if callable(name):
            settings["function"] = settings.pop("name")
            break
        path = Path(name) if names_yaml(name) else presets.get(str(name))
        if path is None:
            break
        if path in seen:
            raise EvalkitError(f"{path} names itself as the {group} to build on.")
        seen.append(path)
        del settings["name"]
        base = read_yaml(path)
        if len(seen) == 1 and not path.is_relative_to(PACKAGED):
            base.setdefault("label", path.stem)
        settings = merge(base, settings)
    return settings


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = merge(merged[key], value) if nested else value
    return merged


def distinct(specs: Sequence[Spec]) -> list[Spec]:
    return [spec for index, spec in enumerate(specs) if spec not in specs[:index]]


def take[T](schema: type[T], settings: dict[str, Any], where: str) -> T:
    """Remove the keys of the dataclass `schema` from `settings`, and build it from them."""
    own = {field.name: settings.pop(field.name) for field in fields(schema) if field.name in settings}  # type: ignore[arg-type]
    return parse(schema, own, where)


def parse_plugin[T](
    adapter: type[T], settings: Mapping[str, Any], group: str, known: Sequence[str], where: str
) -> T:
    """The adapter for a user's own code. Keys that it does not know are that code's parameters."""
    extra = dict(settings)
    if "name" in extra:
        extra["target"] = name = str(extra.pop("name"))
        if name.endswith(".py"):
            raise EvalkitError(f"{where}: name the function or class too, as in {name}:NAME.")
        if ":" not in name:
            raise unknown_name(group, name, known)
    own = {field.name: extra.pop(field.name) for field in fields(adapter) if field.name in extra}  # type: ignore[arg-type]
    if not own.keys() & {"target", *_SOURCES}:
        raise EvalkitError(f"{where}: give it a name, or a command.")
    return parse(adapter, own | {"parameters": {**own.get("parameters", {}), **extra}}, where)


def as_typed(spec: object) -> str:
    """The spec in the command line's syntax."""
    if isinstance(spec, Mapping):
        if spec.keys() == {"name"}:
            return as_typed(spec["name"])
        return "{" + ",".join(f"{key}:{as_typed(value)}" for key, value in spec.items()) + "}"
    if isinstance(spec, list | tuple):
        return "[" + ",".join(map(as_typed, spec)) + "]"
    if callable(spec):
        return getattr(spec, "__name__", type(spec).__name__)
    return str(spec).lower() if isinstance(spec, bool) else "null" if spec is None else str(spec)


def label_of(spec: Spec, label: object | None) -> str:
    """What tables call it: the user's label, or else its name with the parameters that the user changed."""
    typed = dict(spec) if isinstance(spec, Mapping) else {"name": spec}
    if "label" in typed:
        return str(typed["label"])
    source = next((key for key in ("name", *_SOURCES, "kind") if key in typed), "")
    name = as_typed(typed.pop(source, ""))
    # Tables mark the noise estimate themselves.
    changes = [f"{key}={as_typed(value)}" for key, value in typed.items() if key != "noise_estimate"]
    return str(label or name) + (f" ({', '.join(changes)})" if changes else "")
