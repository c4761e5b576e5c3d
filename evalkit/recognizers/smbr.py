"""The DNN after sequence training."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

from evalkit.recognizers.dnn import DnnRecognizer
from evalkit.training.estimates import Needed, smbr_estimate
from evalkit.training.store import ModelStore, fingerprint
from kaldi_bridge.models import DnnModel, GmmModel
from kaldi_bridge.smbr_training import train_smbr


class SmbrRecognizer(DnnRecognizer):
    preset = "smbr"

    def needs(self, store: ModelStore) -> Iterator[Needed]:
        yield from super().needs(store)
        estimate = smbr_estimate(store.models.smbr, store.models.dnn, store.models.gmm, store.workload)
        yield Needed(self.training, lambda: self.acoustic_model(self._gmm(store), store), estimate)

    def acoustic_model(self, gmm: GmmModel, store: ModelStore) -> DnnModel:
        dnn = super().acoustic_model(gmm, store)
        settings = dataclasses.replace(store.models.smbr, seed=self.training.seed)

        def train(folder: Path) -> None:
            train_smbr(self.kaldi, folder, dnn, gmm, settings, jobs=store.jobs, mapper=store.mapper)

        return DnnModel(store.built("smbr", (fingerprint(dnn.folder), settings), train))


KIND = SmbrRecognizer
