"""A network on the GMM's fMLLR features, trained by cross-entropy."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

from evalkit.recognizers.gmm import GmmRecognizer
from evalkit.training.estimates import Needed, dnn_estimate
from evalkit.training.store import ModelStore, fingerprint
from kaldi_bridge.models import DnnModel, GmmModel
from kaldi_bridge.network_training import train_dnn


class DnnRecognizer(GmmRecognizer):
    aligns = False
    preset = "dnn"

    def needs(self, store: ModelStore) -> Iterator[Needed]:
        yield from super().needs(store)
        estimate = dnn_estimate(store.models.dnn, store.models.gmm, store.workload)
        yield Needed(self.training, lambda: self._dnn(self._gmm(store), store), estimate)

    def acoustic_model(self, gmm: GmmModel, store: ModelStore) -> DnnModel:
        return self._dnn(gmm, store)

    def _dnn(self, gmm: GmmModel, store: ModelStore) -> DnnModel:
        settings = dataclasses.replace(store.models.dnn, seed=self.training.seed)
        inputs = fingerprint(gmm.folder), settings

        def train(folder: Path) -> None:
            train_dnn(self.kaldi, folder, gmm, settings, jobs=store.jobs)

        return DnnModel(store.built("dnn", inputs, train))


KIND = DnnRecognizer
