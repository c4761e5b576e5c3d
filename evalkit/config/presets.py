"""From an entry of `enhancers`, `recognizers` or `measures` to its settings, through the config groups."""

import functools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from evalkit.config.spelling import as_typed
from evalkit.errors import EvalkitError, unknown_name
from evalkit.schema import parse
from evalkit.storage.files import read_text

Spec = str | Mapping[str, Any] | Callable[..., Any]
"""A name, `file.py:name`, a YAML file, a mapping of `name` and parameters, or a Python callable."""

PACKAGED = Path(str(files("evalkit.conf").joinpath("__init__.py"))).parent
_SOURCES = ("function", "folder", "command")
_UNLABELLED = (
    "noise_estimate",
    "higher_is_better",
    "unit",
    "worst",
    "needs_reference",
    "trained_on_librispeech",
)
"""Tables show these in their own way."""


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


def expand(
    group: str,
    spec: Spec,
    config_dirs: Sequence[Path] = (),
    installed: Callable[[], Mapping[str, str]] = dict,
) -> dict[str, Any]:
    """The spec's settings, over those of the group's files that it names.

    A user's code is left in them: `file.py:name` as `name`, and a callable as `function`. `installed` gives
    the targets of more names.
    """
    settings = as_mapping(spec)
    presets = preset_files(group, config_dirs)
    seen: list[Path] = []
    while "name" in settings:
        if callable(settings["name"]):
            settings["function"] = settings.pop("name")
            break
        name = str(settings.pop("name"))
        path = Path(name) if names_yaml(name) else presets.get(name)
        if path is None:
            return {
                "name": name if ":" in name else _installed_target(group, name, presets, installed()),
                **settings,
            }
        if path in seen:
            raise EvalkitError(f"{path} names itself as the {group} to build on.")
        seen.append(path)
        base = read_yaml(path)
        if len(seen) == 1 and not path.is_relative_to(PACKAGED):
            base.setdefault("label", path.stem)
        settings = merge(base, settings)
    return settings


def _installed_target(group: str, name: str, presets: Iterable[str], installed: Mapping[str, str]) -> str:
    if name.endswith(".py"):
        raise EvalkitError(f"{group} {name}: name the function or class too, as in {name}:NAME.")
    if name not in installed:
        raise unknown_name(group, name, [*presets, *installed])
    return installed[name]


def as_mapping(spec: Spec) -> dict[str, Any]:
    return dict(spec) if isinstance(spec, Mapping) else {"name": spec}


def merge(base: Any, changes: Any) -> Any:
    """The one merge of settings. Mappings merge by key, also into a list by position; all else replaces."""
    if not isinstance(changes, Mapping):
        return changes
    if isinstance(base, list) and (items := {str(n): item for n, item in enumerate(base)}).keys() >= {
        *changes
    }:
        return list(merge(items, changes).values())
    base = base if isinstance(base, Mapping) else {}
    return {**base, **{key: merge(base.get(key), value) for key, value in changes.items()}}


def merge_dotted(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """As `merge`, for keys such as `p1.tau1`."""
    for key, value in changes.items():
        for part in reversed(re.findall(r"[^.\[\]]+", key)):
            value = {part: value}
        base = merge(base, value)
    return dict(base)


def distinct(specs: Sequence[Spec]) -> list[Spec]:
    return [spec for index, spec in enumerate(specs) if spec not in specs[:index]]


def take[T](schema: type[T], settings: dict[str, Any]) -> T:
    """Remove the keys of the dataclass `schema` from `settings`, and build it from them."""
    own = {field.name: settings.pop(field.name) for field in fields(schema) if field.name in settings}  # type: ignore[arg-type]
    return parse(schema, own)


def parse_plugin[T](adapter: type[T], settings: Mapping[str, Any]) -> T:
    """The adapter for a user's own code. Keys that it does not know are that code's parameters."""
    extra = {"target" if key == "name" else key: value for key, value in settings.items()}
    own = {field.name: extra.pop(field.name) for field in fields(adapter) if field.name in extra}  # type: ignore[arg-type]
    if not own.keys() & {"target", *_SOURCES}:
        raise EvalkitError("give it a name, or a command.")
    return parse(adapter, own | {"parameters": {**own.get("parameters", {}), **extra}})


def as_plain(value: Any) -> Any:
    """As JSON holds it. A function or another live object is given by its name."""
    if callable(value):
        return as_typed(value)
    if is_dataclass(value) or isinstance(value, Mapping):
        return {key: as_plain(item) for key, item in (vars(value) if is_dataclass(value) else value).items()}
    if isinstance(value, list | tuple):
        return list(map(as_plain, value))
    return value if isinstance(value, str | int | float | None) else str(value)


def label_of(spec: Spec, label: object | None) -> str:
    """What tables call it: the user's label, or else its name with the parameters that the user changed."""
    typed = as_mapping(spec)
    if "label" in typed:
        return str(typed["label"])
    source = next((key for key in ("name", *_SOURCES, "kind") if key in typed), "")
    name = as_typed(typed.pop(source, ""))
    changes = [f"{key}={as_typed(value)}" for key, value in typed.items() if key not in _UNLABELLED]
    return str(label or name) + (f" ({', '.join(changes)})" if changes else "")
