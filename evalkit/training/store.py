"""Train models once, and keep them in the cache under a digest of all that went into them."""

import dataclasses
import functools
import logging
import statistics
import time
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evalkit.config.models import Models
from evalkit.config.settings import Config, Training
from evalkit.corpora.copies import signature
from evalkit.corpora.leakage import refuse_copies, shared_speakers
from evalkit.corpora.rates import NARROWBAND, WIDEBAND, own_rates
from evalkit.corpora.records import Corpus, TrainingSet, Utterance
from evalkit.errors import EvalkitError
from evalkit.execution.executors import job_count
from evalkit.features.front_ends import FrontEnd
from evalkit.results.records import RecognizerInfo
from evalkit.samples import Samples
from evalkit.schema import parse
from evalkit.storage.cache import build_once, is_built, programs_folder
from evalkit.storage.digests import digest, file_digest
from evalkit.storage.record import read_record
from evalkit.storage.stored_work import NotStoredError, StoredWork, code_digest
from evalkit.training.estimates import Estimate, Needed, Workload
from evalkit.training.language import Language, oov_percent, plan_language, sayable_words
from evalkit.training.sizes import sized_models
from evalkit.training.speech import TrainingEnhancer, TrainingSpeech, enhancer_noises, plan_speech
from evalkit.training.usual_language import with_usual_language
from kaldi_bridge import Kaldi, find_kaldi
from kaldi_bridge.data import Utterance as KaldiUtterance
from kaldi_bridge.parallel import Mapper
from kaldi_bridge.progress import reporting
from kaldi_bridge.recording import recorded

log = logging.getLogger(__name__)

_MOST_TIMED = 2000
_RECIPE = 1
"""Raise it when training changes so that the same inputs give a different model."""


@dataclass
class ModelStore:
    """What enhancers and recognisers describe and prepare themselves with: one corpus's training inputs.

    Each input is read and checked when it is first asked for.
    """

    config: Config
    corpus: Corpus
    training_enhancer: Callable[[Any, ModelStore], TrainingEnhancer]
    """From the value of `training.enhancer` to that enhancer, checked."""
    read_only: bool = False
    """If so, a model that is missing is a `NotStoredError`."""
    mapper: Mapper | None = None
    """For the parallel stages of training. None: threads of this process."""
    used: dict[Path, str] = field(default_factory=dict)
    """The kind of each model that was trained or found."""
    _done: dict[Hashable, Any] = field(default_factory=dict)

    @functools.cached_property
    def models(self) -> Models:
        return sized_models(self.config.models, self.hours if self.config.models.get("sized") else 0)

    @functools.cached_property
    def hours(self) -> float:
        """Of the training speech. A large set is judged by evenly spaced utterances."""
        spoken = self.data.utterances
        timed = spoken[:: 1 + len(spoken) // _MOST_TIMED]
        return statistics.fmean(each.audio.seconds() for each in timed) * len(spoken) / 3600

    @property
    def workload(self) -> Workload:
        return Workload(self.hours, len(self.data.utterances), self.jobs)

    @functools.cached_property
    def kaldi(self) -> Kaldi:
        return find_kaldi(self.config.kaldi, programs_folder())

    @property
    def uses_kaldi(self) -> bool:
        return "kaldi" in vars(self)

    @property
    def jobs(self) -> int:
        return job_count(self.config.jobs)

    @functools.cached_property
    def data(self) -> TrainingSet:
        if self.corpus.load_training is None:
            raise EvalkitError(
                f"{self.corpus.title} has no training speech. Give some as corpus.train=PATH or "
                "train_corpus=NAME, or use what needs none: recognizers=[whisper_tiny], your own Kaldi "
                "model, or recognizers=[]."
            )
        data = self.corpus.load_training()
        refuse_copies(data.utterances, self.corpus.test_sets, self._signatures)
        return data

    @functools.cached_property
    def rate(self) -> int:
        """The rate of the models: the run's, at most 16 kHz, unless the training speech is narrower."""
        if self.corpus.rate == NARROWBAND or NARROWBAND not in own_rates(self.data.utterances):
            return min(self.corpus.rate, WIDEBAND)
        log.info(
            "The training speech is narrowband, so trained recognisers hear the audio at %d Hz.", NARROWBAND
        )
        return NARROWBAND

    @functools.cached_property
    def language_data(self) -> TrainingSet:
        """`data` with its lexicon and language model settled, which may take a download."""
        return with_usual_language(self.data, self.config.data, self.config.cache_folder)

    @functools.cached_property
    def language(self) -> Language:
        data, models = self.language_data, self.models
        maps_unknown = data.maps_unknown_words or models.gmm.lang.map_unknown_words
        return plan_language(data, maps_unknown, models.guess_pronunciations)

    @functools.cached_property
    def enhancer_noises(self) -> dict[str, Samples]:
        return enhancer_noises(self.config, self.rate)

    def once[T](self, name: Hashable, compute: Callable[[], T]) -> T:
        """Work that several systems of a run need."""
        if name not in self._done:
            self._done[name] = compute()
        return self._done[name]

    def file_digest(self, path: Path) -> str:
        return self.once(f"digest of {path}", lambda: file_digest(path))

    def training(self, changes: object) -> Training:
        """The run's `training` with a system's own changes: a mapping, or just a condition."""
        own = changes if isinstance(changes, Mapping) else {"condition": changes}
        return parse(Training, {**vars(self.config.training), **own}, "training")

    def speech(self, training: Training, paired: bool = False) -> TrainingSpeech:
        """Checked, with its enhancer not yet prepared. `paired` asks for speech with a clean version."""

        def plan() -> TrainingSpeech:
            data = dataclasses.replace(self.data, multi_condition=()) if paired else self.data
            enhancer = None if training.enhancer is None else self.training_enhancer(training.enhancer, self)
            return dataclasses.replace(plan_speech(self.config, training, data, self.rate), enhancer=enhancer)

        return self.once(repr((training, paired)), plan)

    def prepared_speech(self, training: Training, paired: bool = False) -> TrainingSpeech:
        if (speech := self.speech(training, paired)).enhancer:
            speech.enhancer.prepare(self)
        return speech

    def features(
        self, speech: TrainingSpeech, front_end: FrontEnd, spell: Callable[[str], list[str]]
    ) -> Iterator[KaldiUtterance]:
        """The speech as the bridge trains on it."""
        for each, samples in speech:
            features = front_end(samples, self.rate, each.id)
            yield KaldiUtterance(each.id, speech.adapted_as(each), spell(each.text), features)

    def describe(self, info: RecognizerInfo, training: Training) -> RecognizerInfo:
        """`info` with what a recogniser that is trained here has heard."""
        speech, label, parts = self.speech(training), info.label, [str(training.condition)]
        noises = speech.heard_noises
        if training.channel != "none":
            parts.append(f"channel {training.channel}")
        if speech.enhancer:
            through = speech.enhancer.info
            parts.append(
                f"enhanced:{through.name}{' (oracle)' if through.noise_estimate == 'oracle' else ''}"
            )
            noises = tuple(dict.fromkeys([*noises, *through.heard_noises]))
        if self.rate != self.corpus.rate:
            label += f" at {self.rate / 1000:g} kHz"
        if shared_speakers(self.data.utterances, self.corpus.test_sets):
            label += " (trained on test speakers)"
        return dataclasses.replace(info, label=label, training=", ".join(parts), heard_noises=noises)

    def oov_percent(self, vocabulary: Collection[str]) -> dict[str, float]:
        """By test set: the reference words that a recogniser with this vocabulary cannot say."""
        spoken = {each.name: each.utterances or each.all_utterances() for each in self.corpus.test_sets}
        known = self.once(frozenset(vocabulary), lambda: sayable_words(vocabulary))
        return {name: oov_percent(known, (each.text for each in part)) for name, part in spoken.items()}

    def built(self, kind: str, inputs: object, train: Callable[[Path], object]) -> Path:
        """The folder that `train` fills, once for these `inputs`.

        Their digest holds the names of dataclasses' fields, so renaming one retrains users' models.
        So does adding one, unless it is marked `ADDED`.
        """
        folder = self.config.cache_folder / "models" / f"{kind}-{digest(_RECIPE, recorded(inputs))[:16]}"
        if not is_built(folder):
            if self.read_only:
                raise NotStoredError
            start = time.monotonic()
            build_once(folder, train)
            log.info("The %s took %.0f s, and is kept in %s", kind, time.monotonic() - start, folder)
        self.used[folder] = kind
        return folder

    def untrained(self, needed: Iterable[Needed]) -> list[Estimate]:
        """For those of the models that the cache lacks."""
        self.read_only, lacking = True, []
        for each in {(repr(each.key), each.estimate): each for each in needed}.values():
            try:
                each.find()
            except NotStoredError:
                lacking.append(each.estimate)
        return lacking

    def _signatures(self, utterances: Sequence[Utterance]) -> bytes:
        key = digest(code_digest("evalkit.corpora"), [each.audio.fingerprint() for each in utterances])
        memo = StoredWork(self.config.cache_folder)
        spoken = reporting("Looking for test speech in the training speech", utterances, len(utterances))
        return bytes.fromhex(memo.remember(key, lambda: b"".join(map(signature, spoken)).hex()))


def fingerprint(model: Path) -> str:
    """A digest of a model's own files, since training again from the same inputs may give others on a GPU."""
    names = ("final.*", "*.fst", "*.carpa", "words.txt", "prior_counts", "summary.json")
    known = (record.files if (record := read_record(model)) else None) or {}  # `is_built` has checked them.
    paths = (path for name in names for path in sorted(model.glob(name)))
    return digest([known.get(path.name) or file_digest(path) for path in paths])
