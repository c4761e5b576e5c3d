import shutil

import pytest

from evalkit.recognizers.protocol import Speech
from tests.kaldi_bridge.experiment.toy_recipe import RATE, build_recipe
from tests.recognizers.building import SAMPLES


@pytest.fixture(scope="session")
def recipe(kaldi, tmp_path_factory):
    return build_recipe(kaldi, tmp_path_factory.mktemp("recipes") / "it's a, $(recipe) |")


@pytest.fixture
def copy(recipe, tmp_path, monkeypatch):
    """A recipe to damage, as the working directory."""
    monkeypatch.chdir(shutil.copytree(recipe, tmp_path / "copy", ignore=shutil.ignore_patterns("log")))
    return tmp_path / "copy"


@pytest.fixture
def speech(tmp_path):
    return Speech(RATE, SAMPLES, dict.fromkeys(SAMPLES, "new singer"), tmp_path)
