"""Each model, trained once on real Kaldi."""

import dataclasses

import pytest

from kaldi_bridge.gmm_training import train_gmm
from kaldi_bridge.graph import build_graph
from kaldi_bridge.models import GmmModel
from kaldi_bridge.network_training import train_dnn
from kaldi_bridge.smbr_training import train_smbr
from tests.kaldi_bridge.toy_speech import (
    GMM,
    LEXICON,
    NETWORK,
    RELU,
    SMBR,
    training_set,
)


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / """it's a "path", with: $(odd) | marks"""
    folder.mkdir()
    return folder


@pytest.fixture(scope="session")
def gmm(kaldi, home):
    trained = train_gmm(kaldi, home / "first place", training_set(), LEXICON, GMM, jobs=2)
    return GmmModel(trained.folder.rename(home / "gmm"))


@pytest.fixture(scope="session")
def graph(kaldi, home, gmm):
    return build_graph(kaldi, home / "graph", gmm)


@pytest.fixture(scope="session")
def dnn(kaldi, home, gmm):
    return train_dnn(kaldi, home / "dnn", gmm, NETWORK)


@pytest.fixture(scope="session")
def relu(kaldi, home, gmm):
    return train_dnn(kaldi, home / "relu", gmm, RELU)


@pytest.fixture(scope="session")
def relu_smbr(kaldi, home, gmm, relu):
    settings = dataclasses.replace(SMBR, learning_rate=1e-4, hours=0.02)
    return train_smbr(kaldi, home / "relu smbr", relu, gmm, settings)


@pytest.fixture(scope="session")
def smbr(kaldi, home, gmm, dnn):
    return train_smbr(kaldi, home / "smbr", dnn, gmm, SMBR, jobs=2)
