"""Compose a run's config with Hydra: the defaults, then a recipe, then the user's changes."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.utils import setup_globals
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic_core import to_jsonable_python

from evalkit.config.overrides import Change
from evalkit.config.presets import as_typed, expand, preset_files
from evalkit.config.recipes import with_recipe
from evalkit.config.settings import Config
from evalkit.errors import EvalkitError, unknown_name
from evalkit.schema import parse

_GROUPS = {"corpus": "corpus", "train_corpus": "corpus", "noise": "noise", "executor": "executor"}
# `models=paper` is short for `models.name=paper`.
_SHORTHANDS = {"models": "name", "training": "condition", "scoring": "rules"}


def compose(
    changes: Sequence[Change], config_dirs: Sequence[Path] = (), config_name: str = "config"
) -> Config:
    for folder in config_dirs:
        if not folder.is_dir():
            raise EvalkitError(f"The config folder {folder} does not exist.")
    changes = with_recipe(_spelled_out(changes), _spelled_out, _GROUPS)
    choices = [change for change in changes if _is_choice(change, config_dirs)]
    try:
        tree = _compose_groups(choices, config_dirs, config_name)
        for change in changes:
            if not _is_choice(change, config_dirs):
                _apply(tree, change)
        settings: Any = OmegaConf.to_container(tree, resolve=True, throw_on_missing=True)
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        raise EvalkitError(f"The config is not valid: {' '.join(str(error).split())}") from None
    settings["models"] = _models(settings.get("models", {}), config_dirs)
    return parse(Config, {"config_dirs": config_dirs} | settings, "config")


def changes_of(settings: Mapping[str, object]) -> list[Change]:
    return [Change(key, value) for key, value in settings.items()]


def config_text(config: Config) -> str:
    """YAML that `recipe=` takes, to repeat the run."""
    return yaml.safe_dump(to_jsonable_python(config, fallback=as_typed), sort_keys=False, allow_unicode=True)


def _spelled_out(changes: Iterable[Change]) -> list[Change]:
    spelled = []
    for change in changes:
        key, value = change.key, change.value
        if key.startswith("hydra"):
            raise EvalkitError(f"{key}: evalkit keeps its own folders. Use out= for the results.")
        if key in _GROUPS and isinstance(value, Mapping):
            if "name" in value:
                spelled.append(Change(key, value["name"]))
            spelled += [Change(f"{key}.{name}", item) for name, item in value.items() if name != "name"]
        elif key in _SHORTHANDS and isinstance(value, str):
            spelled.append(Change(f"{key}.{_SHORTHANDS[key]}", value))
        else:
            spelled.append(change)
    return spelled


def _is_choice(change: Change, config_dirs: Sequence[Path]) -> bool:
    own_group = change.append and any((folder / change.key).is_dir() for folder in config_dirs)
    return change.key in _GROUPS or own_group


def _compose_groups(choices: Sequence[Change], config_dirs: Sequence[Path], config_name: str) -> DictConfig:
    overrides = []
    for key, choice in {choice.key: choice.value for choice in choices}.items():
        group = _GROUPS.get(key, key)
        if choice is None:
            continue
        if str(choice) not in (options := preset_files(group, config_dirs)):
            raise unknown_name(key, choice, options)
        target = f"+{key}" if key not in _GROUPS else key if key == group else f"{group}@{key}"
        overrides.append(f"{target}='{choice}'")
    # Hydra's public compose() is a process-wide singleton, which a user's own Hydra program may hold.
    setup_globals()
    search_path = create_config_search_path("pkg://evalkit.conf")
    for folder in config_dirs:
        search_path.prepend("command-line", f"file://{folder.absolute()}", SearchPathQuery(provider="schema"))
    tree = ConfigLoaderImpl(search_path).load_configuration(config_name, overrides, RunMode.RUN)
    OmegaConf.set_struct(tree, False)
    del tree["hydra"]
    tree._set_flag("allow_objects", True)
    return tree


def _apply(tree: DictConfig, change: Change) -> None:
    group = change.key.partition(".")[0]
    if group in _GROUPS and group not in tree:
        example = "folder" if group == "noise" else "manifest"
        raise EvalkitError(f"{change.key} needs {group}= as well, such as {group}={example}.")
    if change.remove:
        OmegaConf.update(tree, change.key, None)
    else:
        OmegaConf.update(tree, change.key, _plain(change.value), merge=True)


def _plain(value: Any) -> Any:
    """Python users pass paths, ranges and NumPy values."""
    if callable(value) or isinstance(value, str):
        return value
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, Sequence):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, Path) else value.tolist() if hasattr(value, "tolist") else value


def _models(settings: Mapping[str, Any], config_dirs: Sequence[Path]) -> dict[str, Any]:
    expanded = expand("models", settings, config_dirs)
    if "name" in expanded:
        raise unknown_name("models", expanded["name"], preset_files("models", config_dirs))
    expanded.pop("label", None)
    return expanded
