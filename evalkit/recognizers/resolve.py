"""From an entry of `recognizers` to a recogniser."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from evalkit.config.presets import Spec, expand, label_of, take
from evalkit.config.spelling import as_typed
from evalkit.corpora.librispeech_speakers import is_training_speech
from evalkit.corpora.records import Corpus
from evalkit.errors import EvalkitError, naming
from evalkit.recognizers.protocol import Recognizer
from evalkit.results.records import RecognizerInfo
from evalkit.training.store import ModelStore

_LIBRISPEECH_MODEL = re.compile(r"librispeech|\b(100|960)h\b|-ls960", re.IGNORECASE)


@dataclass(frozen=True)
class _Options:
    """The keys that any recogniser takes."""

    kind: str = "external"
    label: str | None = None
    heard_noises: tuple[str, ...] = ()
    """Noises that a model from elsewhere was trained on, so that tables can mark them."""
    trained_on_librispeech: bool | None = None
    """None goes by the name of its model, such as wav2vec2-base-960h."""


def resolve_recognizer(spec: Spec, store: ModelStore) -> Recognizer:
    """Checked and described, but not trained."""
    settings = expand("recognizer", spec, store.config.config_dirs)
    with naming(f"recognizer {as_typed(spec)}"):
        options = take(_Options, settings)
        kind = _kind(options.kind)
        typed = {key: as_typed(value) for key, value in settings.items()}
        label = label_of(spec, options.label)
        if _heard_test_speech(options, typed, store.corpus):
            label += " (trained on the test speech)"
        info = RecognizerInfo(as_typed(spec), label, "", parameters=typed, heard_noises=options.heard_noises)
        return kind(info, settings, store)


def load_kind(spec: Spec, config_dirs: Sequence[Path]) -> None:
    """Import evalkit's code for it, but no model and nothing of a user's."""
    _kind(take(_Options, expand("recognizer", spec, config_dirs)).kind)


def _heard_test_speech(options: _Options, typed: Mapping[str, str], corpus: Corpus) -> bool:
    if (stated := options.trained_on_librispeech) is None:
        stated = bool(_LIBRISPEECH_MODEL.search(typed.get("model") or typed.get("directory", "")))
    spoken = (each for test_set in corpus.test_sets for each in test_set.all_utterances())
    return stated and any(is_training_speech(each.id) for each in spoken)


def _kind(name: str) -> type[Recognizer]:
    module = f"{__package__}.{name}"
    if not (name.isidentifier() and find_spec(module) and hasattr(import_module(module), "KIND")):
        raise EvalkitError(f"there is no kind '{name}'.")
    return import_module(module).KIND
