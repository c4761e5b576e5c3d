"""evalkit as a library."""

import functools
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import evalkit
from evalkit.corpora.demo.reader import read_demo

TABLES = ("wer", "distortion", "measures", "utterances", "comparisons")
STATE = """
import gc, json, logging, os, random, signal, sys, threading, warnings
import numpy, pandas, psutil
from hydra.core.global_hydra import GlobalHydra
import evalkit

def state():
    loggers = [logging.getLogger(name) for name in ("", "evalkit", "kaldi_bridge")]
    return {
        "folder": os.getcwd(),
        "environment": dict(os.environ),
        "path": list(sys.path),
        "streams": (sys.stdout, sys.stderr, sys.excepthook),
        "random": (random.getstate(), numpy.random.get_state()[1].tolist()),
        "numpy": (numpy.geterr(), numpy.get_printoptions()),
        "logging": [(each.level, list(each.handlers), each.propagate) for each in loggers],
        "signals": [signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)],
        "hydra": GlobalHydra.instance().is_initialized(),
        "collector": gc.isenabled(),
        "children": psutil.Process().children(),
        "threads": threading.active_count(),
    }

def unruly(samples, rate):
    print("hello")
    numpy.random.seed(1)
    os.chdir("/")
    return samples / 2

before = state()
speech = [{"audio": numpy.sin(numpy.arange(9000) / 3) * gain, "rate": 8000, "text": "a"} for gain in (0, 0.1)]
results = evalkit.run(
    corpus=speech, enhancers=["noisy", unruly], recognizers=[], noises=["white"], snrs=[5], measures=[],
    cache="cache", jobs=int(sys.argv[1]), progress=False,
)
assert "is silent" in (results.out / "log.txt").read_text()
json.dump([name for name, value in state().items() if value != before[name]], open("changed.json", "w"))
"""


def halve(samples, rate, gain=0.5):
    return gain * samples


def gap(estimate, reference, rate):
    return float(np.abs(estimate - reference).max())


class Says:
    def __init__(self, words):
        self.words = words

    def __call__(self, samples, rate):
        return self.words


def in_memory(count=6):
    spoken = read_demo().test_sets[0].utterances[:count]
    return [
        {"id": u.id, "speaker": u.speaker, "text": u.text, "audio": u.audio.load(8000), "rate": 8000}
        for u in spoken
    ]


def test_live_objects_take_every_role_and_a_loaded_run_is_the_same(run):
    results = run(
        enhancers=["noisy", halve, functools.partial(halve, gain=0.25)],
        recognizers=[Says("one")],
        measures=["si_sdr", gap],
        snrs=["clean"],
        report=False,
    )
    rows = results.utterances.set_index(["enhancer", "utterance"]).sort_index()
    for each in read_demo().test_sets[0].utterances:
        if ("noisy", each.id) in rows.index:
            own, peak = rows.xs(each.id, level=1), np.abs(each.audio.load(8000)).max()
            expected = {"noisy": 0, "halve": peak / 2, "{name:halve,gain:0.25}": 0.75 * peak}
            assert own.gap.to_dict() == pytest.approx(expected, abs=1e-3)
            assert set(own.deletions) == {len(each.text.split()) - 1}
    assert len(rows) == 30
    means = results.measures.query("measure == 'gap'").set_index("enhancer")["mean"]
    assert means.to_dict() == pytest.approx(rows.gap.groupby("enhancer").mean().to_dict())
    loaded = evalkit.load(results.out)
    for name in TABLES:
        assert len(getattr(results, name))
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(results, name))


def test_the_report_can_wait(run, tmp_path):
    results = run(enhancers=["noisy", "lsa"], report=False)
    assert (results.out / "distortion.csv").exists()
    assert not (results.out / "report.html").exists()
    assert not (results.out / "figures").exists()
    assert results.write_report() == results.out / "report.html"
    assert results.write_report(tmp_path / "apart").read_text() == (results.out / "report.html").read_text()
    assert list(results.out.glob("figures/*.png"))


def test_a_notebook_gets_the_verdict_and_tables_with_names_as_text(run):
    results = run(
        enhancers=["noisy", {"name": "lsa", "label": "<b>mine"}], recognizers=[Says("")], report=False
    )
    assert "makes no significant difference" in results.verdict or "too few speakers" in results.verdict
    assert results.verdict in repr(results)
    page = results._repr_html_()
    assert "<table" in page
    assert "&lt;b&gt;mine" in page
    assert "<b>mine" not in page


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.slow
def test_a_run_prints_nothing_and_changes_no_global_state(tmp_path, jobs):
    done = subprocess.run(
        [sys.executable, "-c", STATE, str(jobs)], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert json.loads((tmp_path / "changed.json").read_text()) == []


@pytest.mark.parametrize("container", [list, pd.DataFrame, iter])
def test_speech_in_memory_gives_the_numbers_of_its_files(run, container, cache):
    settings = {"limit": None, "enhancers": ["noisy", "lsa"], "measures": ["si_sdr"], "report": False}
    held = run(corpus=container(in_memory()), **settings).utterances
    stored = run(**settings).utterances
    both = held.merge(stored, on=["enhancer", "utterance", "speaker", "reference"])
    assert len(both) == len(held) == 12
    assert both.si_sdr_x.tolist() == both.si_sdr_y.tolist()
    assert not list(cache.rglob("*-in-memory"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rate": None}, "its `rate` must be"),
        ({"audio": np.zeros(800, np.int16)}, "Divide 16-bit integers"),
        ({"audio": np.full(800, np.nan)}, "finite"),
        ({"text": None}, "text"),
    ],
)
def test_bad_speech_in_memory_is_named(run, change, message):
    with pytest.raises(evalkit.EvalkitError, match=message):
        run(corpus=[in_memory(1)[0] | change])


def test_a_users_measure_is_keyed_by_its_code(command, tmp_path):
    grid = ["enhancers=[noisy]", "recognizers=[]", "snrs=[clean]", "limit=3", "cache=cache", "report=false"]
    for value in (1, 2):
        (tmp_path / "mine.py").write_text(f"def gap(estimate, reference, rate):\n    return {value}\n")
        entry = "measures=[{name:mine.py:gap,depends_on:[]}]"
        assert command("run", entry, *grid, "jobs=1", f"out=run{value}")[0] == 0
        assert pd.read_csv(f"run{value}/measures.csv")["mean"].tolist() == [0, value]
    with pytest.raises(evalkit.EvalkitError, match="has other code"):
        evalkit.load("run1", "run2")


@pytest.mark.parametrize(
    ("measure", "message"),
    [(lambda e, r, rate: "high", "returned a str"), (lambda e, r, rate: 1 / 0, "ZeroDivisionError")],
)
def test_a_users_measure_that_fails_is_named(run, measure, message):
    with pytest.raises(evalkit.EvalkitError, match=message):
        run(measures=[measure], report=False)


def test_a_users_measure_gains_nothing_from_values_that_it_leaves_out(run):
    def loudness(estimate, reference, rate):
        return float(np.std(estimate)) or float("nan")

    def mute_long(samples, rate):
        return samples * (len(samples) < 2 * rate)

    entry = {"name": loudness, "label": "loud", "higher_is_better": True}
    results = run(enhancers=["noisy", mute_long], measures=[entry], report=False)
    noisy, muting = results.measures.query("measure == 'loud'").itertuples()
    assert noisy.mean > 0 == noisy.failed
    assert np.isnan(muting.mean)
    assert 0 < muting.failed < 10
