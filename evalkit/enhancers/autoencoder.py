"""You and Ma's feature-domain baseline (V-A): a network from noisy to clean fMLLR features."""

import dataclasses
import functools
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from evalkit.config.settings import Training
from evalkit.corpora.records import Utterance
from evalkit.recognizers.kaldi import FMLLR, KaldiRecognizer
from evalkit.recognizers.protocol import FeatureMap, Recognizer, Speech
from evalkit.recognizers.scratch import scratch_folder
from evalkit.samples import Features
from evalkit.training.estimates import Needed, autoencoder_estimate
from evalkit.training.speech import TrainingSpeech
from evalkit.training.store import ModelStore, fingerprint
from kaldi_bridge.models import Autoencoder
from kaldi_bridge.network_training import train_autoencoder

type _Pair = tuple[str, Features, Features]
_GROUPS_AT_ONCE = 16


@dataclass(frozen=True)
class AutoencoderStage:
    changes: Mapping[str, Any]
    """To the run's `training`."""
    features = FMLLR

    def check(self, store: ModelStore) -> Sequence[str]:
        return store.speech(self._training(store), paired=True).heard_noises

    def needs(self, store: ModelStore, recognizer: Recognizer) -> Needed:
        def find() -> None:
            recognizer.prepare(store)
            self.prepare(store, recognizer)

        estimate = autoencoder_estimate(store.models.autoencoder, store.models.gmm, store.workload)
        return Needed((self.changes, recognizer.info.training), find, estimate)

    def prepare(self, store: ModelStore, recognizer: Recognizer) -> tuple[FeatureMap, str]:
        adapter, noisy = (
            cast(KaldiRecognizer, recognizer),
            store.prepared_speech(self._training(store), paired=True),
        )
        settings = dataclasses.replace(store.models.autoencoder, seed=noisy.seed)

        def train(folder: Path) -> None:
            train_autoencoder(
                store.kaldi, folder, _all_pairs(adapter, noisy, store.jobs), settings, jobs=store.jobs
            )

        folder = store.built("autoencoder", (adapter.features_key, noisy.key, settings), train)
        return Autoencoder(folder), fingerprint(folder)

    def _training(self, store: ModelStore) -> Training:
        return store.training({"condition": "multi", "enhancer": None, **self.changes})


def _all_pairs(adapter: KaldiRecognizer, noisy: TrainingSpeech, jobs: int) -> Iterator[_Pair]:
    with ThreadPoolExecutor(jobs) as pool:
        pairs_of = functools.partial(_pairs, adapter, noisy)
        for pairs in pool.map(pairs_of, noisy.groups, buffersize=_GROUPS_AT_ONCE * jobs):
            yield from pairs


def _pairs(adapter: KaldiRecognizer, noisy: TrainingSpeech, group: Sequence[Utterance]) -> list[_Pair]:
    """Each group is adapted on its own and without transcripts, as a speaker in a test cell is."""
    rate, speakers = noisy.mixers[0].rate, {each.id: each.speaker for each in group}
    versions = (
        {each.id: noisy.samples(each) for each in group},
        {each.id: each.audio.load(rate) for each in group},
    )
    with scratch_folder() as scratch:
        inputs, targets = (adapter.prepared(Speech(rate, samples, speakers, scratch)) for samples in versions)
    return [(each.speaker, inputs[each.id], targets[each.id]) for each in group]
