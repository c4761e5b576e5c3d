"""Train models once, and keep them in the cache under a digest of all that went into them."""

import dataclasses
import functools
import logging
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from evalkit.config.models import Models
from evalkit.config.settings import Config
from evalkit.corpora.copies import signature
from evalkit.corpora.leakage import refuse_copies
from evalkit.corpora.rates import NARROWBAND, own_rates
from evalkit.corpora.records import Corpus, TrainingSet, Utterance
from evalkit.enhancers.heard import speaker_name, write_heard
from evalkit.enhancers.protocol import Enhancer, Trainable
from evalkit.errors import EvalkitError
from evalkit.execution.executors import job_count
from evalkit.features.front_ends import FrontEnd
from evalkit.recognizers.kaldi import FRONT_END, Adaptation
from evalkit.samples import Samples
from evalkit.schema import parse
from evalkit.storage.cache import build_once, is_built, programs_folder
from evalkit.storage.digests import content_digest, digest, file_digest, stream_digest
from evalkit.storage.stored_work import StoredWork, code_digest
from evalkit.sweep.feature_pairs import feature_pairs
from evalkit.training.language import UNKNOWN_WORD, Language, plan_language
from evalkit.training.speech import TrainingSpeech
from kaldi_bridge import Kaldi, find_kaldi
from kaldi_bridge.data import Utterance as KaldiUtterance
from kaldi_bridge.gmm_training import train_gmm
from kaldi_bridge.graph import Graph, build_graph
from kaldi_bridge.models import Autoencoder, DnnModel, GmmModel
from kaldi_bridge.network_training import train_autoencoder, train_dnn
from kaldi_bridge.ngram import train_ngram
from kaldi_bridge.parallel import Mapper
from kaldi_bridge.smbr_training import train_smbr
from kaldi_bridge.whole_word import WholeWordModel, train_whole_word

log = logging.getLogger(__name__)

_RECIPE = 1
"""Raise it when training changes so that the same inputs give a different model."""


class NotTrainedError(Exception):
    """A model is missing, and the workshop was told to train none."""


@dataclass(frozen=True)
class _Audio:
    speech: TrainingSpeech

    def __iter__(self) -> Iterator[Samples]:
        return (samples for _, samples in self.speech)


@dataclass
class Workshop:
    config: Config
    corpus: Corpus
    may_train: bool = True
    mapper: Mapper | None = None
    used: dict[Path, str] = field(default_factory=dict)
    """The kind of each model that was trained or found."""

    @functools.cached_property
    def models(self) -> Models:
        return parse(Models, self.config.models, "models")

    @functools.cached_property
    def kaldi(self) -> Kaldi:
        return find_kaldi(self.config.kaldi, programs_folder())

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

    def _signatures(self, utterances: Sequence[Utterance]) -> bytes:
        key = digest(code_digest("evalkit.corpora"), [each.audio.fingerprint() for each in utterances])
        return bytes.fromhex(
            StoredWork(self.config.cache_folder).remember(
                key, lambda: b"".join(map(signature, utterances)).hex()
            )
        )

    @functools.cached_property
    def rate(self) -> int:
        """The rate of the models: the run's, unless the training speech is narrower."""
        rate = self.corpus.rate
        if rate == NARROWBAND or NARROWBAND not in own_rates(self.data.utterances):
            return rate
        log.info(
            "The training speech is narrowband, so the trained recognisers hear the enhanced audio at %d Hz.",
            NARROWBAND,
        )
        return NARROWBAND

    @functools.cached_property
    def language(self) -> Language:
        return plan_language(self.data, self.models.gmm.lang.map_unknown_words)

    def enhancer(
        self, enhancer: Trainable, speech: TrainingSpeech, noises: Mapping[str, Samples]
    ) -> Enhancer:
        def train(folder: Path) -> None:
            enhancer.train(_Audio(speech), self.rate, speech.seed, folder, list(noises.values()))
            corpus = (self.config.train_corpus or self.config.corpus)["name"]
            write_heard(folder, noises, {speaker_name(corpus, each.speaker) for each in speech.utterances})

        inputs = enhancer.training_settings, speech.key, list(noises.values()), self.rate, speech.seed
        return enhancer.with_model(self._built("enhancer", inputs, train))

    def gmm(self, speech: TrainingSpeech) -> GmmModel:
        lang = dataclasses.replace(self.models.gmm.lang, map_unknown_words=self.language.maps_unknown_words)
        settings = dataclasses.replace(self.models.gmm, lang=lang)
        lexicon = self.language.lexicon

        def train(folder: Path) -> None:
            utterances = self._utterances(speech, FRONT_END, self.language.spell)
            train_gmm(self.kaldi, folder, utterances, lexicon, settings, jobs=self._jobs, mapper=self.mapper)

        # Models that were stored before lexicons had probabilities keep their keys.
        words = {key: value for key, value in vars(lexicon).items() if value or key != "probabilities"}
        inputs = self.kaldi.identity, speech.key, self.rate, FRONT_END, words, settings
        return GmmModel(self._built("gmm", inputs, train))

    def graph(self, gmm: GmmModel, insertion_penalty: float) -> Graph:
        grammar, identity = self._grammar

        def train(folder: Path) -> None:
            build_graph(self.kaldi, folder, gmm, grammar, insertion_penalty)

        inputs = fingerprint(gmm), content_digest(gmm.lang, gmm.folder / "tree"), identity, insertion_penalty
        return Graph(self._built("graph", inputs, train))

    def adaptation(self, gmm: GmmModel) -> Adaptation:
        graph = self.graph(gmm, self.models.decode.gmm.insertion_penalty)
        return Adaptation(self.kaldi, gmm, graph, self.models.adapt, self.rate)

    def dnn(self, gmm: GmmModel, seed: int) -> DnnModel:
        settings = dataclasses.replace(self.models.dnn, seed=seed)
        inputs = fingerprint(gmm), settings
        return DnnModel(
            self._built("dnn", inputs, lambda folder: train_dnn(self.kaldi, folder, gmm, settings))
        )

    def smbr(self, gmm: GmmModel, seed: int) -> DnnModel:
        dnn, settings = self.dnn(gmm, seed), dataclasses.replace(self.models.smbr, seed=seed)

        def train(folder: Path) -> None:
            train_smbr(self.kaldi, folder, dnn, gmm, settings, jobs=self._jobs, mapper=self.mapper)

        return DnnModel(self._built("smbr", (fingerprint(dnn), settings), train))

    def autoencoder(self, adaptation: Adaptation, noisy: TrainingSpeech) -> Autoencoder:
        settings = dataclasses.replace(self.models.autoencoder, seed=noisy.seed)

        def train(folder: Path) -> None:
            train_autoencoder(self.kaldi, folder, feature_pairs(adaptation, noisy, self._jobs), settings)

        inputs = adaptation_fingerprint(adaptation), noisy.key, settings
        return Autoencoder(self._built("autoencoder", inputs, train))

    def whole_word(self, speech: TrainingSpeech, front_end: FrontEnd) -> WholeWordModel:
        settings = self.models.whole_word

        def train(folder: Path) -> None:
            utterances = self._utterances(speech, front_end, lambda text: text.lower().split())
            train_whole_word(self.kaldi, folder, utterances, settings, jobs=self._jobs, mapper=self.mapper)

        inputs = self.kaldi.identity, speech.key, self.rate, front_end, settings
        return WholeWordModel(self._built("whole_word", inputs, train))

    @property
    def _jobs(self) -> int:
        return job_count(self.config.jobs)

    @functools.cached_property
    def _grammar(self) -> tuple[Path | None, str]:
        """An ARPA file or None for a word loop, and its digest."""
        arpa = self.data.arpa or (self._ngram(self.data.lm_text) if self.data.lm_text else None)
        return arpa, file_digest(arpa) if arpa else "loop"

    def _ngram(self, texts: Callable[[], Iterable[str]]) -> Path:
        language, settings = self.language, self.models.ngram
        words = sorted(language.vocabulary | set(language.lexicon.noise_words))

        def train(folder: Path) -> None:
            train_ngram(
                language.sentences(texts()),
                folder / "model.arpa",
                programs_folder(),
                order=settings.order,
                vocabulary=words,
                unknown=UNKNOWN_WORD,
                most_ngrams=settings.most_ngrams,
            )

        inputs = stream_digest(language.sentences(texts())), words, settings
        return self._built("ngram", inputs, train) / "model.arpa"

    def _utterances(
        self, speech: TrainingSpeech, front_end: FrontEnd, spell: Callable[[str], list[str]]
    ) -> Iterator[KaldiUtterance]:
        for each, samples in speech:
            features = front_end(samples, self.rate, each.id)
            yield KaldiUtterance(each.id, speech.adapted_as(each), spell(each.text), features)

    def _built(self, kind: str, inputs: object, train: Callable[[Path], object]) -> Path:
        folder = self.config.cache_folder / "models" / f"{kind}-{digest(_RECIPE, inputs)[:16]}"
        if not is_built(folder):
            if not self.may_train:
                raise NotTrainedError
            start = time.monotonic()
            build_once(folder, train)
            log.info("The %s took %.0f s, and is kept in %s", kind, time.monotonic() - start, folder)
        self.used[folder] = kind
        return folder


def fingerprint(model: GmmModel | DnnModel | Autoencoder | WholeWordModel | Graph) -> str:
    """Of its files, and not of its inputs: a model trained again, on a GPU say, may not be the same."""
    names = ("final.*", "*.fst", "words.txt", "prior_counts", "summary.json")
    return digest([file_digest(path) for name in names for path in sorted(model.folder.glob(name))])


def adaptation_fingerprint(adaptation: Adaptation) -> str:
    models = fingerprint(adaptation.gmm), fingerprint(adaptation.graph)
    return digest(adaptation.kaldi.identity, FRONT_END, models, adaptation.settings)
