"""A network on the GMM's fMLLR features, trained by cross-entropy."""

import dataclasses
from pathlib import Path

from evalkit.recognizers.gmm import GmmRecognizer
from evalkit.training.store import ModelStore, fingerprint
from kaldi_bridge.models import DnnModel, GmmModel
from kaldi_bridge.network_training import train_dnn


class DnnRecognizer(GmmRecognizer):
    aligns = False
    preset = "dnn"

    def acoustic_model(self, gmm: GmmModel, store: ModelStore) -> DnnModel:
        settings = dataclasses.replace(store.models.dnn, seed=self.training.seed)
        inputs = fingerprint(gmm.folder), settings

        def train(folder: Path) -> None:
            train_dnn(self.kaldi, folder, gmm, settings, jobs=store.jobs)

        return DnnModel(store.built("dnn", inputs, train))


KIND = DnnRecognizer
