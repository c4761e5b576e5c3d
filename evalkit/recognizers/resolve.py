"""From an entry of `recognizers` to a recogniser."""

from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec

from evalkit.config.presets import Spec, as_typed, expand, label_of, take
from evalkit.errors import EvalkitError, naming
from evalkit.recognizers.protocol import Recognizer
from evalkit.results.records import RecognizerInfo
from evalkit.training.store import ModelStore


@dataclass(frozen=True)
class _Options:
    """The keys that any recogniser takes."""

    kind: str = "external"
    label: str | None = None
    heard_noises: tuple[str, ...] = ()
    """Noises that a model from elsewhere was trained on, so that tables can mark them."""


def resolve_recognizer(spec: Spec, store: ModelStore) -> Recognizer:
    """Checked and described, but not trained."""
    settings = expand("recognizer", spec, store.config.config_dirs)
    with naming(f"recognizer {as_typed(spec)}"):
        options = take(_Options, settings)
        kind = _kind(options.kind)
        typed = {key: as_typed(value) for key, value in settings.items()}
        label = label_of(spec, options.label)
        info = RecognizerInfo(as_typed(spec), label, "", parameters=typed, heard_noises=options.heard_noises)
        return kind(info, settings, store)


def _kind(name: str) -> type[Recognizer]:
    module = f"{__package__}.{name}"
    if not (name.isidentifier() and find_spec(module) and hasattr(import_module(module), "KIND")):
        raise EvalkitError(f"there is no kind '{name}'.")
    return import_module(module).KIND
