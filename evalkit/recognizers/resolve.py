"""From an entry of `recognizers` to a recogniser."""

import pkgutil
from dataclasses import dataclass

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
        try:
            kind: type[Recognizer] = pkgutil.resolve_name(f"{__package__}.{options.kind}:KIND")
        except ImportError, AttributeError, ValueError:
            raise EvalkitError(f"there is no kind '{options.kind}'.") from None
        typed = {key: as_typed(value) for key, value in settings.items()}
        label = label_of(spec, options.label)
        info = RecognizerInfo(as_typed(spec), label, "", parameters=typed, heard_noises=options.heard_noises)
        return kind(info, settings, store)
