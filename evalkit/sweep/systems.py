"""The enhancers and recognisers of a run, and which of them meet in a cell."""

import dataclasses
import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from evalkit.config.presets import distinct
from evalkit.config.settings import Config
from evalkit.corpora.records import Corpus, Utterance
from evalkit.errors import EvalkitError, unknown_name
from evalkit.measures.states import Stay
from evalkit.recognizers.kaldi import FeatureDenoiser, KaldiRecognizer
from evalkit.recognizers.protocol import Recognizer
from evalkit.results.records import RecognizerInfo
from evalkit.sweep.cells import split_by_speaker
from evalkit.sweep.forced import align_test_set, stays_in_words
from evalkit.sweep.recognizers import PlannedRecognizer, plan_recognizer
from evalkit.sweep.rows import Row
from evalkit.sweep.task import Listener
from evalkit.sweep.training import TrainingPlan, check_training, plan_training, with_model
from evalkit.training.language import oov_percent
from evalkit.training.store import NotTrainedError, Workshop, fingerprint
from kaldi_bridge.parallel import Mapper

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Contender:
    row: Row
    listeners: Sequence[Listener]
    folds: Sequence[tuple[Collection[str], Contender]] = ()
    """In cross-validation: each fold's speakers, and who hears them."""

    def share_out(
        self, utterances: Sequence[Utterance], at_least: int
    ) -> Iterator[tuple[Contender, list[Utterance]]]:
        """The parts of a cell, each with the systems that hear it."""
        if not self.folds:
            yield from ((self, part) for part in split_by_speaker(utterances, at_least))
        for speakers, contender in self.folds:
            if spoken := [utterance for utterance in utterances if utterance.speaker in speakers]:
                yield from contender.share_out(spoken, at_least)


@dataclass(frozen=True)
class Systems:
    contenders: list[Contender]
    recognizers: list[RecognizerInfo]
    versions: Mapping[str, str]
    models: Mapping[Path, str]
    """The kind of each model in the cache that they use."""
    states: Mapping[tuple[str, str], Sequence[Stay]]
    """The alignment of the clean speech, by test set and utterance, if the run takes state statistics."""


@dataclass(frozen=True)
class PlannedSystems:
    rows: Sequence[Row]
    recognizers: Sequence[PlannedRecognizer]
    autoencoders: Mapping[str, TrainingPlan]
    """By the row's name."""
    workshop: Workshop

    def are_trained(self) -> bool:
        self.workshop.may_train = False
        try:
            self.build()
        except NotTrainedError:
            return False
        finally:
            self.workshop.may_train = True
        return True

    def build(self, mapper: Mapper | None = None) -> Systems:
        """Train what the cache lacks."""
        self.workshop.mapper = mapper
        built = {planned.info.name: planned.build() for planned in self.recognizers}
        contenders = [self._contender(row, built) for row in self.rows]
        infos = [self._info(planned, built[planned.info.name]) for planned in self.recognizers]
        used_kaldi = "kaldi" in vars(self.workshop)
        versions = {"kaldi": self.workshop.kaldi.identity.removeprefix("kaldi ")} if used_kaldi else {}
        return Systems(contenders, infos, versions, self.workshop.used, self._states(built))

    def _states(self, built: Mapping[str, Recognizer]) -> dict[tuple[str, str], Sequence[Stay]]:
        if self.workshop.config.states is None:
            return {}
        aligner = next(built[planned.info.name] for planned in self.recognizers if planned.aligns)
        return {
            (test_set.name, name): stays_in_words(levels)
            for test_set in self.workshop.corpus.test_sets
            for name, levels in align_test_set(aligner, test_set, self.workshop)
        }

    def _contender(self, row: Row, recognizers: Mapping[str, Recognizer]) -> Contender:
        only = self.workshop.config.only or {}
        recognizers = {
            name: each
            for name, each in recognizers.items()
            if row.info.name in only.get(name, [row.info.name])
        }
        if not row.acts_on_features:
            adapts = {planned.info.name: planned.adapts for planned in self.recognizers}
            listeners = [Listener(name, recognizer, adapts[name]) for name, recognizer in recognizers.items()]
            return Contender(with_model(row, self.workshop), listeners)
        training = self.autoencoders[row.info.name]
        listeners = []
        for name, recognizer in recognizers.items():
            if isinstance(recognizer, KaldiRecognizer):
                network = self.workshop.autoencoder(recognizer.adaptation, training.speech())
                denoiser = FeatureDenoiser(network, fingerprint(network))
                listeners.append(Listener(name, recognizer, adapts=True, feature_enhancer=denoiser))
        return Contender(row.hearing(training.heard_noises), listeners)

    def _info(self, planned: PlannedRecognizer, recognizer: Recognizer) -> RecognizerInfo:
        oov = {}
        for test_set in self.workshop.corpus.test_sets if planned.vocabulary is not None else ():
            spoken = test_set.utterances or test_set.all_utterances()
            oov[test_set.name] = oov_percent(planned.vocabulary or (), (each.text for each in spoken))
        return dataclasses.replace(planned.info, fingerprint=recognizer.fingerprint, oov_percent=oov)


def plan_systems(config: Config, corpus: Corpus, rows: Sequence[Row]) -> PlannedSystems:
    workshop = Workshop(config, corpus)
    _ = workshop.models
    recognizers = [plan_recognizer(spec, workshop) for spec in distinct(config.recognizers)]
    labels = [planned.info.label for planned in recognizers]
    for index, label in enumerate(labels):
        if label in labels[:index]:
            raise EvalkitError(f"Two recognisers would both be called {label}. Give one a label of its own.")
    for name, heard in (config.only or {}).items() if rows else ():
        _require_among(name, [planned.info.name for planned in recognizers])
        for enhancer in heard:
            _require_among(enhancer, [row.info.name for row in rows])
    if config.states is not None and not any(planned.aligns for planned in recognizers):
        raise EvalkitError("states needs an alignment, and so gmm or a whole-word model in recognizers.")
    for row in rows:
        check_training(row, workshop)
    autoencoders = {
        row.info.name: _plan_autoencoder(row, recognizers, workshop) for row in rows if row.acts_on_features
    }
    return PlannedSystems(rows, recognizers, autoencoders, workshop)


def _require_among(name: str, names: Sequence[str]) -> None:
    if name not in names:
        raise unknown_name("name in `only`:", name, names)


def _plan_autoencoder(row: Row, recognizers: Sequence[PlannedRecognizer], workshop: Workshop) -> TrainingPlan:
    where = f"enhancer {row.info.name}"
    if not any(planned.takes_autoencoder for planned in recognizers):
        raise EvalkitError(f"{where} acts on the fMLLR features of gmm, dnn and smbr. Add one of them.")
    if row.system.options.observation:
        raise EvalkitError(f"{where} gives no audio to add the observation to.")
    for planned in recognizers:
        if not planned.takes_autoencoder:
            log.info("%s has no figures with %s, which does not take its features.", where, planned.info.name)
    own = {"condition": "multi", "enhancer": None, **row.system.parameters}
    return plan_training(own, workshop, where, in_pairs=True)
