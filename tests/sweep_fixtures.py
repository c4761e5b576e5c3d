"""Small runs on the demo corpus, through real Kaldi, that share one cache of models."""

import contextlib
import io
import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import cloudpickle
import pytest
from PIL import Image

import evalkit
from evalkit.cli.main import main
from evalkit.corpora.demo.reader import read_demo
from evalkit.execution.executors import LocalExecutor
from evalkit.execution.pool import portable
from evalkit.execution.workers import Workers
from evalkit.storage.cache import build_once

TINY = {
    "gmm": {
        "mono": {"gaussians": 150, "iterations": 6, "utterances": 70},
        "deltas": [],
        "lda": {"gaussians": 300, "leaves": 100, "iterations": 3},
        "sat": {"gaussians": 300, "leaves": 100, "iterations": 3},
    },
    "dnn": {"layers": 1, "units": 64, "max_epochs": 3},
    "smbr": {"epochs": 1},
    "autoencoder": {"layers": 1, "units": 64, "max_epochs": 2},
    "whole_word": {"rounds": [{"passes": 3, "word_gaussians": 1, "silence_gaussians": 1}]},
}


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    """Shared by pytest-xdist's workers too: a model that several need is trained once."""
    base = tmp_path_factory.getbasetemp()
    return (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache"


@pytest.fixture(scope="session")
def brief(cache):
    """The demo with a third of its training speech, for tests that train models of their own."""

    def write(folder):
        demo = read_demo()
        parts = {"train": demo.load_training().utterances[::3], "test": demo.test_sets[0].utterances[::2]}
        for name, spoken in parts.items():
            write_manifest(folder / f"{name}.csv", spoken)

    folder = build_once(cache / "brief corpus", write)
    return {"name": "manifest", "root": folder / "test.csv", "train": folder / "train.csv"}


def write_manifest(path, spoken):
    rows = [
        f"{u.id},{u.speaker},{u.audio.path},{u.audio.start or ''},{u.audio.end or ''},{u.text}"
        for u in spoken
    ]
    path.write_text("\n".join(["id,speaker,audio,start,end,text", *rows]))


@pytest.fixture
def one_job_here(monkeypatch):
    """Run a single job's tasks in this process, still pickled, since a worker takes a second to start.

    Runs with more jobs, and those of tests/sweep/disturbances.py, have real workers.
    """

    def call(task):
        function, argument = pickle.loads(task)
        try:
            return cloudpickle.dumps(function(argument))
        except Exception as error:
            return pickle.dumps(portable(error))

    @contextlib.contextmanager
    def here():
        with ThreadPoolExecutor(1) as thread:
            yield Workers(lambda: 1, lambda task: thread.submit(call, task))

    start = LocalExecutor.start
    monkeypatch.setattr(
        LocalExecutor,
        "start",
        lambda self, jobs, *rest, **named: here() if jobs == 1 else start(self, jobs, *rest, **named),
    )


@pytest.fixture
def run(cache, tmp_path, monkeypatch, one_job_here):
    """`evalkit.run` with small defaults, in an empty working folder."""
    monkeypatch.chdir(tmp_path)
    defaults = {
        "cache": cache,
        "models": TINY,
        "limit": 10,
        "noises": ["white"],
        "snrs": [10],
        "enhancers": ["noisy"],
        "recognizers": [],
        "measures": [],
        "examples": 0,
        "report": False,
        "jobs": 1,
    }

    def call(**settings):
        # Recognisers adapt to all that a sampled speaker says, so the speakers decide a sample's cost.
        few = {} if settings.keys() & {"corpus", "limit", "split", "recipe"} else {"speakers": ["a*"]}
        return evalkit.run(**defaults | few | settings)

    return call


@pytest.fixture
def command(capsys, tmp_path, monkeypatch, one_job_here):
    """The `evalkit` command in an empty working folder. It gives the status, the output and the errors."""
    monkeypatch.chdir(tmp_path)

    def call(*words):
        status = main([str(word) for word in words])
        return status, *capsys.readouterr()

    return call


@pytest.fixture
def undrawn(monkeypatch):
    """Blank figures, for tests about other things: rendering takes time. Lists the charts."""
    from evalkit.report import drawing

    charts, png = [], io.BytesIO()
    Image.new("L", (30, 20)).save(png, "PNG")
    monkeypatch.setattr(
        drawing, "render", lambda c: charts.append(c) or {"pdf": b"%PDF", "png": png.getvalue()}
    )
    return charts
