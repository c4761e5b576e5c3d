"""From an entry of `recognizers` to a recogniser: checked first, and trained later."""

import dataclasses
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, Literal

from evalkit.config.models import Decoding
from evalkit.config.presets import Spec, as_typed, expand, label_of, parse_plugin, preset_files, take
from evalkit.corpora.leakage import shared_speakers
from evalkit.errors import EvalkitError
from evalkit.features.front_ends import FrontEnd, FrontEndName
from evalkit.recognizers.experiment import ExperimentSettings, open_experiment
from evalkit.recognizers.external import ExternalRecognizer
from evalkit.recognizers.huggingface import HuggingFaceRecognizer
from evalkit.recognizers.kaldi import KaldiRecognizer
from evalkit.recognizers.protocol import Recognizer
from evalkit.recognizers.whole_word import WholeWordRecognizer
from evalkit.results.records import RecognizerInfo
from evalkit.schema import parse
from evalkit.storage.digests import digest
from evalkit.sweep.training import TrainingPlan, plan_training
from evalkit.training.store import Workshop, adaptation_fingerprint, fingerprint

_MOST_WHOLE_WORDS = 500


@dataclass(frozen=True)
class Options:
    """The keys that any recogniser takes."""

    kind: Literal["gmm", "dnn", "smbr", "whole_word", "experiment", "hf", "external"] = "external"
    label: str | None = None
    heard_noises: tuple[str, ...] = ()
    """Noises that a model from elsewhere was trained on, so that tables can mark them."""


@dataclass(frozen=True)
class WholeWord:
    front_end: FrontEndName = "es201108"
    insertion_penalty: float = 0.0


@dataclass(frozen=True)
class PlannedRecognizer:
    info: RecognizerInfo
    """Without its fingerprint, which depends on the trained model."""
    build: Callable[[], Recognizer]
    vocabulary: Collection[str] | None = None
    """None if it can spell any word."""
    takes_autoencoder: bool = False
    aligns: bool = False
    adapts: bool = False
    """Whether an utterance's words depend on the rest of its speaker's speech."""


def plan_recognizer(spec: Spec, workshop: Workshop) -> PlannedRecognizer:
    config, name = workshop.config, as_typed(spec)
    where = f"recognizer {name}"
    settings = expand("recognizer", spec, config.config_dirs)
    options = take(Options, settings, where)
    info = RecognizerInfo(name, label_of(spec, options.label), "", heard_noises=options.heard_noises)
    if options.kind in ("experiment", "hf", "external"):
        info = dataclasses.replace(info, parameters={key: as_typed(value) for key, value in settings.items()})
        return _trained_elsewhere(options.kind, settings, info, workshop, where)
    training = plan_training(settings.pop("training", {}), workshop, where)
    info = dataclasses.replace(info, training=training.description, heard_noises=training.heard_noises)
    if workshop.rate != workshop.corpus.rate:
        info = dataclasses.replace(info, label=f"{info.label} at {workshop.rate / 1000:g} kHz")
    if shared_speakers(workshop.data.utterances, workshop.corpus.test_sets):
        info = dataclasses.replace(info, label=f"{info.label} (trained on test speakers)")
    if options.kind == "whole_word":
        return _whole_word(parse(WholeWord, settings, where), training, info, workshop)
    preset = dataclasses.asdict(getattr(workshop.models.decode, options.kind))
    return _kaldi(options.kind, parse(Decoding, preset | settings, where), training, info, workshop)


def _kaldi(
    kind: str, search: Decoding, training: TrainingPlan, info: RecognizerInfo, workshop: Workshop
) -> PlannedRecognizer:
    def build() -> KaldiRecognizer:
        speech = training.speech()
        gmm = workshop.gmm(speech)
        adaptation, graph = workshop.adaptation(gmm), workshop.graph(gmm, search.insertion_penalty)
        model = gmm if kind == "gmm" else (workshop.dnn if kind == "dnn" else workshop.smbr)(gmm, speech.seed)
        identity = digest(adaptation_fingerprint(adaptation), fingerprint(model), fingerprint(graph), search)
        return KaldiRecognizer(adaptation, model, graph, search, identity)

    info = dataclasses.replace(
        info, front_end="Kaldi MFCC, LDA+MLLT, fMLLR", parameters=dataclasses.asdict(search)
    )
    return PlannedRecognizer(
        info, build, workshop.language.vocabulary, takes_autoencoder=True, aligns=kind == "gmm", adapts=True
    )


def _whole_word(
    settings: WholeWord, training: TrainingPlan, info: RecognizerInfo, workshop: Workshop
) -> PlannedRecognizer:
    front_end = FrontEnd(settings.front_end)
    front_end.check_rate(workshop.rate)
    words = {word for utterance in workshop.data.utterances for word in utterance.text.lower().split()}
    if len(words) > _MOST_WHOLE_WORDS:
        raise EvalkitError(
            f"{info.name} trains a model of each word, and suits at most {_MOST_WHOLE_WORDS} words. "
            f"The training speech has {len(words)}. Use gmm."
        )

    def build() -> WholeWordRecognizer:
        model = workshop.whole_word(training.speech(), front_end)
        identity = digest(workshop.kaldi.identity, fingerprint(model), front_end, settings)
        return WholeWordRecognizer(
            workshop.kaldi, model, front_end, settings.insertion_penalty, workshop.rate, identity
        )

    info = dataclasses.replace(info, front_end=front_end.name, parameters=dataclasses.asdict(settings))
    return PlannedRecognizer(info, build, words, aligns=True)


def _trained_elsewhere(
    kind: str, settings: dict[str, Any], info: RecognizerInfo, workshop: Workshop, where: str
) -> PlannedRecognizer:
    if kind == "experiment":
        opened = open_experiment(
            parse(ExperimentSettings, settings, where), workshop.kaldi, workshop.corpus.rate
        )
        info = dataclasses.replace(info, front_end=opened.front_end)
        return PlannedRecognizer(info, lambda: opened, opened.vocabulary, adapts=True)
    known = list(preset_files("recognizer", workshop.config.config_dirs))
    recognizer = (
        parse(HuggingFaceRecognizer, settings, where)
        if kind == "hf"
        else parse_plugin(ExternalRecognizer, settings, "recognizer", known, where)
    )
    try:
        recognizer.check()
    except EvalkitError as error:
        raise EvalkitError(f"{where}: {error}") from None
    return PlannedRecognizer(info, lambda: recognizer)
