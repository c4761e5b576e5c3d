"""The DNN after sequence training."""

import dataclasses
from pathlib import Path

from evalkit.recognizers.dnn import DnnRecognizer
from evalkit.training.store import ModelStore, fingerprint
from kaldi_bridge.models import DnnModel, GmmModel
from kaldi_bridge.smbr_training import train_smbr


class SmbrRecognizer(DnnRecognizer):
    preset = "smbr"

    def acoustic_model(self, gmm: GmmModel, store: ModelStore) -> DnnModel:
        dnn = super().acoustic_model(gmm, store)
        settings = dataclasses.replace(store.models.smbr, seed=self.training.seed)

        def train(folder: Path) -> None:
            train_smbr(self.kaldi, folder, dnn, gmm, settings, jobs=store.jobs, mapper=store.mapper)

        return DnnModel(store.built("smbr", (fingerprint(dnn.folder), settings), train))


KIND = SmbrRecognizer
