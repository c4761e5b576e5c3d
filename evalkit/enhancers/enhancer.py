"""An entry of `enhancers`: how it describes, prepares and applies itself."""

import dataclasses
import functools
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from evalkit.enhancers.protocol import FeatureStage, Processed, WaveformStage
from evalkit.enhancers.seen_in_training import speaker_name, write_heard
from evalkit.errors import EvalkitError, naming
from evalkit.results.records import EnhancerInfo
from evalkit.samples import Samples
from evalkit.storage.digests import digest

if TYPE_CHECKING:
    from evalkit.mixing.mixture import Mixture
    from evalkit.recognizers.protocol import FeatureMap, Recognizer
    from evalkit.training.estimates import Needed
    from evalkit.training.speech import TrainingSpeech
    from evalkit.training.store import ModelStore

log = logging.getLogger(__name__)


@dataclass
class Enhancer:
    """A waveform stage, observation adding, and perhaps a feature stage.

    `check` finds its faults and completes `info`, and `prepare` trains what the store lacks. From there on it
    is pickled for each task, so it must stay small.
    """

    info: EnhancerInfo
    waveform: WaveformStage
    feature_stage: FeatureStage | None = None
    observation: float = 0.0
    """The share of the noisy signal in the output, which masks artifacts (arXiv:2201.06685)."""
    heard_speakers: Sequence[str] = ()
    """Those that it was trained or tuned on, as CORPUS/SPEAKER."""
    recognizers: dict[str, tuple[FeatureMap | None, str]] = field(default_factory=dict)
    """After `prepare`, by each recogniser that it pairs with: its function for the features, and a digest."""
    twin: int | None = None
    """Rows of a run with the same number have the same waveform stage, which runs once for them all."""

    def __call__(
        self, samples: Samples, rate: int, noise: Samples | None = None, source: tuple[str, str] | None = None
    ) -> Processed:
        """`source` is the condition and the id of an utterance of a run."""
        return self.add_observation(self.process(samples, rate, noise, source), samples)

    def process(
        self, samples: Samples, rate: int, noise: Samples | None, source: tuple[str, str] | None
    ) -> Processed:
        """The one way to apply the waveform stage."""
        try:
            if self.info.noise_estimate == "blind":
                noise = None
            elif noise is None:
                raise EvalkitError("it asks for the oracle estimate, so it needs the true noise.")
            if source:
                return self.waveform.process(samples, rate, noise, condition=source[0], utterance=source[1])
            return Processed(self.waveform(samples, rate, noise), False)
        except EvalkitError as error:
            where = f", utterance {source[1]}" if source else ""
            raise EvalkitError(f"enhancer {self.info.name}{where}: {error}") from None

    def add_observation(self, output: Processed, samples: Samples) -> Processed:
        if not self.observation:
            return output
        # In this form, it is exactly the input where the two are equal.
        mixed = output.samples + self.observation * (samples - output.samples)
        return output._replace(samples=mixed.astype(samples.dtype, copy=False))

    def enhance(self, mixture: Mixture, rate: int, condition: str, utterance: str) -> Processed:
        return self(mixture.samples, rate, mixture.noise, (condition, utterance))

    @property
    def gives_audio(self) -> bool:
        return self.feature_stage is None

    @property
    def fingerprint(self) -> str | None:
        """A digest of all that decides its audio, besides evalkit's own code. None if that is unknown."""
        unlisted = vars(self.info) | {"family": "", "varied": {}}
        del unlisted["heard_speakers"]
        return (stage := self.waveform.fingerprint) and digest(unlisted, stage)

    @functools.cached_property
    def stamp(self) -> str | None:
        """The fingerprint of a prepared enhancer, unless it runs a user's code."""
        return None if self.waveform.is_opaque else self.fingerprint

    def pairs_with(self, recognizer: Recognizer) -> bool:
        return self.feature_stage is None or self.feature_stage.features == recognizer.features

    def check(self, store: ModelStore, rate: int, recognizers: Sequence[Recognizer] = ()) -> None:
        """Refuse, before any training, what it cannot do for audio at `rate` and with these recognisers."""
        with naming(f"enhancer {self.info.name}"):
            self.waveform.check_rate(rate)
            self.waveform = self.waveform.with_weights(store.config.data, store.config.cache_folder)
            noises = (
                [*self._check_features(self.feature_stage, store, recognizers)] if self.feature_stage else []
            )
            if self.waveform.training_settings is not None:
                if store.rate != rate:
                    raise EvalkitError(
                        f"it would learn from training speech at {store.rate} Hz, and so has that rate "
                        f"alone. Add rate={store.rate}, or give it wideband training speech."
                    )
                noises += store.enhancer_noises if self.waveform.trains_in_noise else ()
        heard = tuple(dict.fromkeys([*self.info.heard_noises, *noises]))
        self.info = dataclasses.replace(self.info, heard_noises=heard)

    def needs(self, store: ModelStore, recognizers: Sequence[Recognizer] = ()) -> Iterator[Needed]:
        """The models that `prepare` trains unless they are stored."""
        from evalkit.training.estimates import Estimate, Needed  # `enhance` starts faster without it.

        if (settings := self.waveform.training_settings) is not None:
            estimate = Estimate("enhancer", self.waveform.training_seconds(store.hours))
            yield Needed(settings, lambda: self._train(store), estimate)
        if stage := self.feature_stage:
            yield from (stage.needs(store, each) for each in filter(self.pairs_with, recognizers))

    def prepare(self, store: ModelStore, recognizers: Sequence[Recognizer] = ()) -> None:
        """`recognizers` are prepared already."""
        if self.waveform.training_settings is not None:
            self.waveform = self.waveform.with_model(self._train(store))
        stage, paired = self.feature_stage, filter(self.pairs_with, recognizers)
        self.recognizers = {
            each.info.name: stage.prepare(store, each) if stage else (None, "") for each in paired
        }

    def _check_features(
        self, stage: FeatureStage, store: ModelStore, recognizers: Sequence[Recognizer]
    ) -> Sequence[str]:
        others = [each.info.name for each in recognizers if not self.pairs_with(each)]
        if len(others) == len(recognizers):
            raise EvalkitError(
                f"it gives no audio, and acts on {stage.features} features, as of gmm, dnn and smbr. Add one."
            )
        if self.observation:
            raise EvalkitError("it gives no audio to add the observation to.")
        for name in others:
            log.info(
                "enhancer %s has no figures with %s, which does not take its features.", self.info.name, name
            )
        return stage.check(store)

    def _train(self, store: ModelStore) -> Path:
        speech = store.speech(store.training({"condition": "clean", "enhancer": None}))
        noises = store.enhancer_noises if self.waveform.trains_in_noise else {}

        def train(folder: Path) -> None:
            self.waveform.train(_Audio(speech), store.rate, speech.seed, folder, list(noises.values()))
            corpus = (store.config.train_corpus or store.config.corpus)["name"]
            write_heard(folder, noises, {speaker_name(corpus, each.speaker) for each in speech.utterances})

        inputs = self.waveform.training_settings, speech.key, list(noises.values()), store.rate, speech.seed
        return store.built("enhancer", inputs, train)


@dataclass(frozen=True)
class _Audio:
    speech: TrainingSpeech

    def __iter__(self) -> Iterator[Samples]:
        return (samples for _, samples in self.speech)
