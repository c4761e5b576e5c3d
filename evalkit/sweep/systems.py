"""The enhancers and recognisers of a run. In cross-validation, each fold has its own."""

import dataclasses
import itertools
import logging
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from evalkit.config.inputs import with_recognizers
from evalkit.config.presets import Spec, distinct
from evalkit.config.settings import Config
from evalkit.corpora.records import Corpus, TestSet, split_by_speaker
from evalkit.enhancers.enhancer import Enhancer
from evalkit.enhancers.resolve import resolve_enhancer
from evalkit.enhancers.variants import resolve_rows
from evalkit.errors import EvalkitError, unknown_name
from evalkit.measures.states import Stay
from evalkit.recognizers.protocol import Aligned, Recognizer, Speech
from evalkit.recognizers.resolve import resolve_recognizer
from evalkit.recognizers.scratch import scratch_folder
from evalkit.results.records import RecognizerInfo
from evalkit.storage.digests import digest
from evalkit.storage.stored_work import NotStoredError
from evalkit.training.estimates import Estimate, describe
from evalkit.training.sizes import sized_models
from evalkit.training.speech import clean_mixer
from evalkit.training.store import ModelStore
from kaldi_bridge.parallel import Mapper
from kaldi_bridge.transitions import FRAME_SECONDS

log = logging.getLogger(__name__)

_ALIGNED_AT_ONCE = 200


@dataclass
class Fold:
    """The systems that are trained on one training set. A run has one, unless it cross-validates."""

    store: ModelStore
    enhancers: list[Enhancer]
    recognizers: list[Recognizer]
    speakers: Collection[str] | None = None
    """The test speakers that are its own. None for all."""
    alignments: dict[str, dict[str, list[Stay]]] = field(default_factory=dict)
    """Of the clean speech, by test set and utterance, if the run takes state statistics."""

    def tests(self, speaker: str) -> bool:
        return self.speakers is None or speaker in self.speakers

    def prepare(self, mapper: Mapper | None = None, read_only: bool = False) -> None:
        """Train what the cache lacks. With `read_only`, that is a `NotStoredError`."""
        store = self.store
        store.mapper, store.read_only = mapper, read_only
        for recognizer in self.recognizers:
            recognizer.prepare(store)
            recognizer.update_info(rate=recognizer.rate_for(store.corpus.rate))
        for enhancer in self.enhancers:
            enhancer.prepare(store, self._hearing(enhancer))
        for test_set in store.corpus.test_sets if store.config.states is not None else ():
            aligned = self.align(next(each for each in self.recognizers if each.aligns), test_set)
            self.alignments[test_set.name] = {id: _stays_in_words(each) for id, each in aligned}

    def untrained(self) -> list[Estimate]:
        """For each model that the cache lacks."""
        recognizers = (each.needs(self.store) for each in self.recognizers)
        enhancers = (each.needs(self.store, self._hearing(each)) for each in self.enhancers)
        return self.store.untrained(itertools.chain(*recognizers, *enhancers))

    def _hearing(self, enhancer: Enhancer) -> list[Recognizer]:
        name, only = enhancer.info.name, self.store.config.only or {}
        return [each for each in self.recognizers if name in only.get(each.info.name, [name])]

    def align(self, recognizer: Recognizer, test_set: TestSet) -> Iterator[tuple[str, Aligned]]:
        """The clean speech, through the training channel, against its references."""
        store = self.store
        as_trained = clean_mixer(store.config.training, store.rate)
        for part in split_by_speaker(
            test_set.utterances, math.ceil(len(test_set.utterances) / _ALIGNED_AT_ONCE)
        ):
            with scratch_folder() as scratch:
                samples = {each.id: as_trained(each).samples for each in part}
                speech = Speech(store.rate, samples, {each.id: each.speaker for each in part}, scratch)
                yield from recognizer.align(speech, {each.id: each.text for each in part}, store).items()


def prepare_if_stored(folds: Sequence[Fold]) -> str | None:
    """Train nothing. If the cache lacks a model, returns what training would cost."""
    try:
        for fold in folds:
            fold.prepare(read_only=True)
    except NotStoredError:
        estimates = [each for fold in folds for each in fold.untrained()]
        return describe(estimates) if estimates else "A model must be trained."
    return None


def prepare_folds(folds: Sequence[Fold], mapper: Mapper | None = None) -> None:
    """Say what training will cost, and then train what the cache lacks."""
    if cost := prepare_if_stored(folds):
        log.info("%s", cost)
        for fold in folds:
            fold.prepare(mapper)


def resolve_enhancers(config: Config) -> list[Enhancer]:
    enhancers = resolve_rows(config.enhancers, config.config_dirs, config.noise_estimate)
    _require_distinct("enhancers", [(each.info.label, each.info.noise_estimate) for each in enhancers])
    return enhancers


def plan_folds(config: Config, corpus: Corpus, enhancers: Sequence[Enhancer]) -> list[Fold]:
    """Checked, and not yet prepared. A fold without test speech is left out."""
    config = with_recognizers(config, corpus)
    folds = [] if corpus.folds else [_plan_fold(config, corpus, enhancers, None)]
    for speakers, load_training in corpus.folds:
        test_sets = [
            dataclasses.replace(each, utterances=[u for u in each.utterances if u.speaker in speakers])
            for each in corpus.test_sets
        ]
        if any(each.utterances for each in test_sets):
            own = dataclasses.replace(corpus, test_sets=test_sets, load_training=load_training, folds=())
            folds.append(_plan_fold(config, own, enhancers, speakers))
    return folds


def recognizer_infos(folds: Sequence[Fold]) -> list[RecognizerInfo]:
    """Of prepared folds. In cross-validation, one stands for a recogniser's models in all of them."""
    if folds[0].speakers is None:
        return [each.info for each in folds[0].recognizers]
    words = [
        {each.name: sum(len(u.text.split()) for u in each.utterances) for each in fold.store.corpus.test_sets}
        for fold in folds
    ]
    joined = []
    for infos in zip(*([each.info for each in fold.recognizers] for fold in folds), strict=True):
        oov = {
            name: sum(
                info.oov_percent[name] * counts[name] for info, counts in zip(infos, words, strict=True)
            )
            / max(1, sum(counts[name] for counts in words))
            for name in infos[0].oov_percent
        }
        joined.append(
            dataclasses.replace(
                infos[0], fingerprint=digest([each.fingerprint for each in infos]), oov_percent=oov
            )
        )
    return joined


def _plan_fold(
    config: Config, corpus: Corpus, enhancers: Sequence[Enhancer], speakers: Collection[str] | None
) -> Fold:
    store = ModelStore(config, corpus, _training_enhancer)
    sized_models(config.models, hours=1)  # A mistyped key is refused even if nothing is trained.
    recognizers = [resolve_recognizer(spec, store) for spec in distinct(config.recognizers)]
    _require_distinct("recognisers", [(each.info.label,) for each in recognizers])
    if enhancers:
        _check_only(config.only or {}, recognizers, enhancers)
    if config.states is not None and not any(each.aligns for each in recognizers):
        raise EvalkitError("states needs an alignment, and so gmm or a whole-word model in recognizers.")
    own = [dataclasses.replace(each) for each in enhancers]
    for enhancer in own:
        enhancer.check(store, corpus.rate, recognizers)
    return Fold(store, own, recognizers, speakers)


def _training_enhancer(spec: Spec, store: ModelStore) -> Enhancer:
    # The run's noise estimate is for its rows. Blind and oracle runs must share their models.
    enhancer = resolve_enhancer(spec, store.config.config_dirs, "blind")
    if not enhancer.gives_audio:
        raise EvalkitError(f"{enhancer.info.name} gives no audio to train on.")
    enhancer.check(store, store.rate)
    return enhancer


def _check_only(
    only: Mapping[str, Sequence[str]], recognizers: Sequence[Recognizer], enhancers: Sequence[Enhancer]
) -> None:
    named = [(name, recognizers) for name in only] + [
        (name, enhancers) for names in only.values() for name in names
    ]
    for name, systems in named:
        if name not in (known := [each.info.name for each in systems]):
            raise unknown_name("name in `only`:", name, known)


def _require_distinct(kind: str, keys: Sequence[tuple[str, ...]]) -> None:
    for index, key in enumerate(keys):
        if key in keys[:index]:
            raise EvalkitError(
                f"Two {kind} would both be called {key[0]}. Give one a label, as in {{name:NAME,label:Mine}}."
            )


def _stays_in_words(aligned: Aligned) -> list[Stay]:
    """The states, in frames, without those of the pauses."""
    words, states = (
        [
            (each.text, round((each.start or 0) / FRAME_SECONDS), round((each.duration or 0) / FRAME_SECONDS))
            for each in level
        ]
        for level in aligned
    )
    spoken = {frame for _, first, count in words for frame in range(first, first + count)}
    return [stay for stay in states if stay[1] in spoken]
