import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from evalkit.corpora.demo.reader import read_demo
from evalkit.errors import EvalkitError
from evalkit.sweep.tuning.space import read_space, with_point
from tests.sweep_fixtures import TINY

pytestmark = pytest.mark.usefixtures("undrawn")

MINE = """
import numpy as np
def denoise(samples, rate, hiss=0.01):
    assert hiss < 0.5, "too loud"
    with open("heard.txt", "a") as file:
        print(len(samples), file=file)
    return samples + hiss * np.random.default_rng(0).normal(size=len(samples))
"""


@pytest.fixture
def tune(command, cache):
    def call(*words):
        return command("tune", f"cache={cache}", "limit=6", "jobs=1", "noises=[car]", "snrs=[20]", *words)

    return call


def test_a_users_enhancer_is_tuned_on_development_speakers_and_then_runs(tune, run, tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    status, output, errors = tune(
        "enhancers=[{name:mine.py:denoise,keeps_state:false}]",
        "search.hiss=0.1,0.9,0.0001,0.01",
        "out=s",
        "limit=99",
    )
    assert status == 0, errors
    trials = pd.read_csv(tmp_path / "s/trials.csv")
    assert trials.cdr[3] < trials.cdr[0] == trials.cdr[4] < trials.cdr[1]
    assert "too loud" in trials.error[2]
    assert "{hiss:0.0001}" in output

    demo = read_demo()
    lengths = set(map(int, (tmp_path / "heard.txt").read_text().split()))
    heard = {u.speaker for u in demo.load_training().utterances if len(u.audio.load(8000)) in lengths}
    assert lengths <= {len(u.audio.load(8000)) for u in demo.load_training().utterances}
    assert heard.isdisjoint(u.speaker for u in demo.test_sets[0].utterances)

    result = run(enhancers=["s/tuned.yaml"], noises=["car", "white"])
    assert list(result.distortion.heard_noise) == [True, False]
    with pytest.raises(EvalkitError, match="tuned on speakers that this run tests"):
        run(enhancers=["s/tuned.yaml"], split="cv", limit=None)


def test_edited_weights_restart_a_search_even_if_the_start_does_not_show_them(tune, tmp_path):
    code = "def denoise(x, rate, k=0): return x + k * float(open('weight').read()) * x[::-1]"
    (tmp_path / "mine.py").write_text(code)
    for weight, said in (("0.1", "Trial 1"), ("0.1", "Going on"), ("0.2", "starts again")):
        (tmp_path / "weight").write_text(weight)
        assert said in tune("enhancers=[mine.py:denoise]", "search.k=1,2")[2]


def test_a_search_that_is_extended_equals_one_done_at_once(tune, tmp_path):
    words = "enhancers=[lsa]", "search.alpha=interval(0.3,0.99)", "search.iterations=int(interval(0,2))"
    assert tune(*words, "tune.trials=11")[0] == 0
    _, _, log = tune(*words, "tune.trials=13")
    assert "Going on after 11 trials" in log
    assert log.count("Trial ") == 2
    tune(*words, "tune.trials=13", "out=whole")
    (resumed,) = tmp_path.glob("runs/tune_*/trials.csv")
    assert resumed.read_text() == (tmp_path / "whole/trials.csv").read_text()
    assert "starts again" in tune(*words, "tune.trials=1", "out=whole", "seed=2")[2]


def test_the_sweep_of_alpha_gives_the_wer_of_a_run_on_the_same_speakers(command, run, cache, tmp_path):
    (tmp_path / "conf/models").mkdir(parents=True)
    (tmp_path / "conf/models/tiny.yaml").write_text(yaml.safe_dump({"name": "digits", **TINY}))
    words = (
        f"-cd conf models=tiny cache={cache} corpus=demo noise=generated noises=[white] limit=6 jobs=1 out=s"
    )
    status, _, errors = command("tune", "recipe=you_ma/alpha", *words.split())
    assert status == 0, errors
    trials = pd.read_csv(tmp_path / "s/trials.csv").set_index("alpha").wer
    assert len(trials) == 9
    enhancers = [{"name": "lsa", "alpha": 0.7}]
    same = run(split="dev", limit=6, enhancers=enhancers, noise_estimate="oracle", recognizers=["gmm"])
    assert trials[0.7] == pytest.approx(same.wer.wer[0])


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("enhancers=[lsa]", "Name the parameters"),
        ("search.alpha=0.5,0.7", "the one enhancer"),
        ("enhancers=[lsa] search.alfa=0.5,0.7", "alpha"),
        ("enhancers=[lsa] search.alpha=interval(0.5,2)", "alpha=2"),
        ("enhancers=[lsa] search.alpha=interval(0.9,0.5)", "no usable interval"),
        ("enhancers=[lsa] search.alpha=0.5", "needs an interval"),
        ("enhancers=[lsa] search.alpha=range(0,1000000000)", "needs an interval"),
        ("enhancers=[lsa] search.alpha=0.5,0.7 split=cv", "development speakers only"),
        ("enhancers=[lsa] search.alpha=0.5,0.7 tune.objective=wer recognizers=[]", "needs a recogniser"),
    ],
)
def test_a_bad_search_is_refused_before_any_work(tune, tmp_path, words, cause):
    status, _, errors = tune(*words.split())
    assert (status, cause in errors) == (2, True), errors
    assert not (tmp_path / "runs").exists()


def test_run_refuses_a_search(run):
    with pytest.raises(EvalkitError, match="evalkit tune"):
        run(search={"alpha": [0.5, 0.7]})


@given(st.floats(0.001, 10), st.floats(1.1, 100), st.integers(0, 2**20))
def test_suggestions_lie_in_the_space_and_nest(low, factor, seed):
    space = read_space({"p1": {"tau1": f"tag(log,interval({low},{low * factor}))"}, "gain": ["lsa", "lg"]})
    spec = with_point({"name": "lsa_p1", "p1": {"s1": 3}}, space.suggest([], seed))
    assert low <= spec["p1"].pop("tau1") <= low * factor
    assert spec in [{"name": "lsa_p1", "p1": {"s1": 3}, "gain": gain} for gain in ("lsa", "lg")]
