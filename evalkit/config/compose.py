"""Compose a run's config: Hydra's groups, then a recipe, then the user's own settings."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import hydra
import yaml
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from hydra.version import VersionBase
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from evalkit.config.overrides import Settings, quoted
from evalkit.config.presets import as_plain, expand, merge_dotted, preset_files
from evalkit.config.recipes import recipe_layers
from evalkit.config.settings import Config
from evalkit.errors import EvalkitError, unknown_name
from evalkit.schema import parse

_GROUPS = {"corpus": "corpus", "train_corpus": "corpus", "noise": "noise", "executor": "executor"}
# `models=paper` is short for `models.name=paper`.
_SHORTHANDS = {"models": "name", "training": "condition", "scoring": "rules"}
# A recipe's key gives way when the user sets one of these.
_GIVING_WAY = {
    "models": {"models.name"},
    "sets": {"noises", "channels"},
    "only": {"enhancers", "recognizers"},
}
_OWN_CONFIGS = "evalkit.conf"
_HYDRAS_RESOLVERS = ("now", "hydra", "python_version")


def compose(settings: Settings, config_dirs: Sequence[Path] = (), config_name: str = "config") -> Config:
    """The checked config for `settings`, whose keys are those of `evalkit run`, dotted or not."""
    for folder in config_dirs:
        if not folder.is_dir():
            raise EvalkitError(f"The config folder {folder} does not exist.")
    layers = _with_recipe(_spelled_out(settings))
    choices = {key: value for layer in layers for key, value in layer.items() if _is_group(key, config_dirs)}
    try:
        with _own_hydra(_primary_folder(config_name, config_dirs)):
            tree = _compose_groups(choices, config_dirs, config_name)
            for layer in layers:
                tree = _changed(tree, {key: value for key, value in layer.items() if key not in choices})
            tree |= _interpolated(tree)
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        raise EvalkitError(f"The config is not valid: {' '.join(str(error).split())}") from None
    tree["models"] = expand("models", tree.get("models", {}), config_dirs)
    tree["models"].pop("label", None)
    return parse(Config, {"config_dirs": config_dirs} | tree, "config")


def config_text(config: Config) -> str:
    """YAML that `recipe=` takes, to repeat the run."""
    return yaml.safe_dump(as_plain(config), sort_keys=False, allow_unicode=True)


def _spelled_out(settings: Settings) -> dict[str, Any]:
    spelled: dict[str, Any] = {}
    for key, value in settings.items():
        if key.startswith("hydra"):
            raise EvalkitError(f"{key}: evalkit keeps its own folders. Use out= for the results.")
        if key in _GROUPS and isinstance(value, Mapping):
            spelled |= {key if name == "name" else f"{key}.{name}": item for name, item in value.items()}
        else:
            is_short = key in _SHORTHANDS and isinstance(value, str)
            spelled[f"{key}.{_SHORTHANDS[key]}" if is_short else key] = value
    return spelled


def _with_recipe(own: dict[str, Any]) -> list[Settings]:
    if (recipe := own.pop("recipe", None)) is None:
        return [own]
    layers = list(map(_spelled_out, recipe_layers(str(recipe), own)))
    chosen = {key: value for layer in layers for key, value in layer.items()}
    # Another corpus or noise takes none of the options that the recipe gave to its own.
    dropped = {group for group in _GROUPS if group in own and own[group] != chosen.get(group)}
    dropped |= {key for key, others in _GIVING_WAY.items() if others & own.keys()}
    dropped.add("out")  # Repeating a run must not replace its results.
    kept = ({k: v for k, v in layer.items() if k.partition(".")[0] not in dropped} for layer in layers)
    return [*kept, own]


def _is_group(key: str, config_dirs: Sequence[Path]) -> bool:
    is_setting = any(key == field.name for field in fields(Config))
    return key in _GROUPS or (not is_setting and any((folder / key).is_dir() for folder in config_dirs))


def _primary_folder(config_name: str, config_dirs: Sequence[Path]) -> Path | None:
    """Hydra looks for the primary config in one place alone. None stands for evalkit's own."""
    name = config_name if config_name.endswith(".yaml") else f"{config_name}.yaml"
    holders = (folder.absolute() for folder in config_dirs if (folder / name).is_file())
    return None if config_name == "config" else next(holders, None)


@contextlib.contextmanager
def _own_hydra(folder: Path | None) -> Iterator[None]:
    """Hydra's state is process-wide, and a user's own Hydra program may hold it."""
    theirs, base = GlobalHydra.instance().hydra, VersionBase.instance().getbase()
    added = [name for name in _HYDRAS_RESOLVERS if not OmegaConf.has_resolver(name)]
    GlobalHydra.instance().clear()
    try:
        with (
            hydra.initialize_config_dir(str(folder), version_base="1.3")
            if folder
            else hydra.initialize_config_module(_OWN_CONFIGS, version_base="1.3")
        ):
            yield
    finally:
        GlobalHydra.instance().hydra, VersionBase.instance().version_base = theirs, base
        for name in added:
            OmegaConf.clear_resolver(name)


def _compose_groups(choices: Settings, config_dirs: Sequence[Path], config_name: str) -> Any:
    places = [f"pkg://{_OWN_CONFIGS}", *(f"file://{each.absolute()}" for each in config_dirs)]
    overrides = [f"hydra.searchpath=[{','.join(map(quoted, places))}]"]
    for key, choice in choices.items():
        group = _GROUPS.get(key, key)
        if choice is None:
            continue
        if str(choice) not in (options := preset_files(group, config_dirs)):
            raise unknown_name(key, choice, options)
        target = f"+{key}" if key not in _GROUPS else key if key == group else f"{group}@{key}"
        overrides.append(f"{target}={quoted(str(choice))}")
    return OmegaConf.to_container(hydra.compose(config_name, overrides))


def _changed(tree: Settings, changes: Settings) -> dict[str, Any]:
    for key in changes:
        if (group := key.partition(".")[0]) in _GROUPS and group not in tree:
            example = "folder" if group == "noise" else "manifest"
            raise EvalkitError(f"{key} needs {group}= as well, such as {group}={example}.")
    return merge_dotted(tree, _builtin(changes))


def _builtin(value: Any) -> Any:
    """Python users pass paths, ranges and NumPy values."""
    if callable(value) or isinstance(value, str):
        return value
    if isinstance(value, Mapping):
        return {key: _builtin(item) for key, item in value.items()}
    if isinstance(value, Sequence):
        return list(map(_builtin, value))
    return str(value) if isinstance(value, Path) else value.tolist() if hasattr(value, "tolist") else value


def _interpolated(tree: Settings) -> dict[str, Any]:
    """The keys that `${...}` changes. The others keep their live objects, which OmegaConf cannot hold."""
    plain = as_plain(tree)
    resolved: Any = OmegaConf.to_container(OmegaConf.create(plain), resolve=True, throw_on_missing=True)
    return {key: value for key, value in resolved.items() if value != plain[key]}
