"""The speech that a model is trained on: clean or multi-condition, perhaps through an enhancer."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from evalkit.config.inputs import noise_names, noise_source, open_noises, stretch_of
from evalkit.config.settings import Config, Training
from evalkit.corpora.records import TrainingSet, Utterance, by_speaker
from evalkit.errors import EvalkitError
from evalkit.mixing.channels import check_channel
from evalkit.mixing.conditions import CLEAN, Condition
from evalkit.mixing.mixer import Mixer
from evalkit.mixing.mixture import Mixture
from evalkit.results.records import EnhancerInfo
from evalkit.samples import Samples
from evalkit.storage.digests import digest
from evalkit.storage.stored_work import StoredWork, code_digest
from evalkit.training.estimates import Needed
from kaldi_bridge.progress import reporting

# As in You and Ma: seven noises, with factory1 and without white and f16.
_NOISEX_TRAINING = ("babble", "factory1", "hfchannel", "leopard", "m109", "pink", "volvo")
_KEPT_FOR_TESTS = ("white", "f16")
_GROUP_SIZE = 8


class TrainingEnhancer(Protocol):
    """What training needs of `enhancers.Enhancer`, which in turn needs the model store."""

    info: EnhancerInfo

    @property
    def fingerprint(self) -> str | None: ...

    def needs(self, store: Any) -> Iterator[Needed]: ...

    def prepare(self, store: Any) -> None: ...

    def enhance(
        self, mixture: Mixture, rate: int, condition: str, utterance: str
    ) -> tuple[Samples, bool]: ...


@dataclass(frozen=True)
class TrainingSpeech:
    """Iterating over it gives each utterance with its samples."""

    utterances: Sequence[Utterance]
    mixers: Sequence[Mixer]
    """They take the groups in turn."""
    heard_noises: tuple[str, ...]
    memo: StoredWork
    enhancer: TrainingEnhancer | None = None

    def __iter__(self) -> Iterator[tuple[Utterance, Samples]]:
        return ((each, self.samples(each)) for each in self.utterances)

    @property
    def seed(self) -> int:
        return self.mixers[0].seed

    @functools.cached_property
    def groups(self) -> list[Sequence[Utterance]]:
        """Runs of one speaker's utterances. Each shares a condition, as a speaker in a test cell does."""
        groups: list[Sequence[Utterance]] = []
        for spoken in by_speaker(self.utterances).values():
            count = max(1, len(spoken) // _GROUP_SIZE)
            groups += [spoken[index::count] for index in range(count)]
        return sorted(groups, key=lambda group: digest("training condition", self.seed, group[0].id))

    def needs(self, store: Any) -> Iterable[Needed]:
        return self.enhancer.needs(store) if self.enhancer else ()

    def adapted_as(self, utterance: Utterance) -> str:
        """Its speaker's name: one in each condition needs a normalisation and a transform of its own."""
        return (
            utterance.speaker
            if len(self.mixers) == 1
            else f"{utterance.speaker} {self._mixer_of[utterance.id]}"
        )

    def samples(self, utterance: Utterance) -> Samples:
        mixer = self.mixers[self._mixer_of[utterance.id]]
        mixture = mixer(utterance)
        return (
            self.enhancer.enhance(mixture, mixer.rate, "train", utterance.id)[0]
            if self.enhancer
            else mixture.samples
        )

    @functools.cached_property
    def key(self) -> str:
        """A digest of the audio and words themselves, so a corpus may move and keep its models."""
        if (enhancer := self.enhancer.fingerprint if self.enhancer else "") is None:
            return self._content()
        # Reading it all is slow, so the digest is remembered for as long as nothing behind it changes.
        files = [(each.id, each.speaker, each.text, each.audio.fingerprint()) for each in self.utterances]
        return self.memo.remember(digest(code_digest("evalkit"), files, self.mixers, enhancer), self._content)

    @functools.cached_property
    def _mixer_of(self) -> dict[str, int]:
        return {
            each.id: index % len(self.mixers) for index, group in enumerate(self.groups) for each in group
        }

    def _content(self) -> str:
        spoken = reporting("Reading the training speech", self, len(self.utterances))
        return digest([digest(each.id, each.speaker, each.text, samples) for each, samples in spoken])


def clean_mixer(training: Training, rate: int) -> Mixer:
    """It adds only the training channel."""
    check_channel(training.channel, rate)
    return Mixer(
        Condition(channel=training.channel, premixed=training.channel == "none"), rate, training.seed
    )


def plan_speech(config: Config, training: Training, data: TrainingSet, rate: int) -> TrainingSpeech:
    """`data` in the condition that `training` names, without its enhancer."""
    memo, as_recorded = StoredWork(config.cache_folder), clean_mixer(training, rate)
    if training.condition == "clean":
        return TrainingSpeech(data.utterances, [as_recorded], (), memo)
    if data.multi_condition and training.noises is None:
        own = Mixer(Condition("own", premixed=True), rate, training.seed)
        return TrainingSpeech(data.multi_condition, [own], tuple(data.heard_noises), memo)
    stretches = _stretches(
        config, _usual_noises(config) if training.noises is None else training.noises, rate
    )
    if not stretches or all(snr == CLEAN for snr in training.snrs):
        raise EvalkitError("Training in noise needs at least one of training.noises and of training.snrs.")
    # Neighbours differ in both noise and SNR, so that even a small corpus meets all of each.
    names, snrs = sorted(stretches), training.snrs
    order = itertools.product(range(len(snrs)), range(len(names)))
    conditions = [(names[noise], snrs[(turn + noise) % len(snrs)]) for turn, noise in order]
    mixers = [
        Mixer(Condition(name, snr, training.channel), rate, training.seed, config.level, stretches[name])
        if isinstance(snr, float)
        else as_recorded
        for name, snr in conditions
    ]
    return TrainingSpeech(data.utterances, mixers, tuple(stretches), memo)


def enhancer_noises(config: Config, rate: int) -> dict[str, Samples]:
    """The recorded noises that an enhancer trains in. By default You and Ma's test noises stay unheard."""
    usual = (name for name in _usual_noises(config) if name.lower() not in (*_KEPT_FOR_TESTS, "factory1"))
    return _stretches(
        config, sorted(usual if config.training.noises is None else config.training.noises), rate
    )


def _stretches(config: Config, names: Sequence[str], rate: int) -> dict[str, Samples]:
    return {noise.name: stretch_of(noise, for_training=True) for noise in open_noises(config, names, rate)}


def _usual_noises(config: Config) -> Sequence[str]:
    """They do not follow the grid's noises, since a cell must not depend on the rest of the grid."""
    if noise_source(config)["name"] == "noisex92":
        return _NOISEX_TRAINING
    names = noise_names(config)
    return [name for name in names if name.lower() not in _KEPT_FOR_TESTS] or names
