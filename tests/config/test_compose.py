from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit.config.compose import compose, config_text
from evalkit.config.models import Models
from evalkit.config.overrides import parse_overrides
from evalkit.config.presets import preset_files
from evalkit.errors import EvalkitError
from evalkit.schema import parse


def config(*lines, **options):
    return compose(parse_overrides(lines)[0], **options)


def test_overrides_reach_groups_and_values():
    composed = config("corpus=an4", "corpus.root=/data/an4", "snrs=[clean,10,-5dB]", "training=multi")
    assert (composed.corpus["name"], composed.corpus["root"]) == ("an4", "/data/an4")
    assert composed.snrs == ("clean", 10, -5)
    assert composed.training.condition == "multi"


def test_a_single_value_stands_for_a_list():
    composed = config("snrs=10", "enhancers=lsa", "noises=007")
    assert (composed.snrs, composed.enhancers) == ((10,), ("lsa",))


def test_the_corpus_sets_the_default_models_and_recognisers():
    assert config().recognizers == ("gmm", "dnn", "smbr")
    assert config("corpus=an4").recognizers == ("gmm",)
    assert config("corpus=manifest", "train_corpus=an4").models == config("corpus=an4").models
    assert config("corpus=an4", "models=paper").models == config("corpus=switchboard").models
    assert config("models.dnn.units=7").models["dnn"]["units"] == 7


@pytest.mark.parametrize("name", preset_files("models"))
def test_every_preset_of_models_is_valid(name):
    assert parse(Models, config(f"models={name}").models, name).gmm.sat.gaussians > 0


def test_the_paper_preset_has_the_papers_sizes():
    models = parse(Models, config("models=paper").models, "paper")
    assert (models.gmm.sat.leaves, models.gmm.sat.gaussians) == (11_500, 200_000)
    assert (models.dnn.layers, models.dnn.units) == (5, 2048)


@given(st.text("ab 1,'\"()é=[]\\:", min_size=1))
def test_a_path_is_taken_as_typed(text):
    path = f"/x{text}"
    assert parse_overrides([f"out={path}"]) == [{"out": path}]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("snr=[10]", "Did you mean 'snrs'"),
        ("corpus=an5", "Did you mean 'an4'"),
        ("training.sead=2", "Did you mean 'training.seed'"),
        ("noise_estimate=oracel", "Did you mean 'oracle'"),
        ("models=papr", "Did you mean 'paper'"),
        ("snrs=[loud]", "an SNR is a number"),
        ("snrs=0,10", r"snrs=\[0,10\] for a list"),
        ("snrs=[0,", "Cannot read"),
        ("rate=22050", "8000"),
        ("limit=0", "limit"),
        ("noise.root=x", "needs noise="),
        ("an4", "not a key=value"),
        ("recipe=none.yaml", "Cannot read none.yaml"),
        ("hydra.run.dir=x", "out="),
    ],
)
def test_mistakes_are_named(line, message):
    with pytest.raises(EvalkitError, match=message):
        config(line)


def test_multirun_gives_every_combination():
    runs = parse_overrides(["seed=range(1,3)", "snrs=[0],[10,20]", "rate=8000"], multirun=True)
    assert [(each.seed, each.snrs) for each in map(compose, runs)] == [
        (1, (0,)),
        (1, (10, 20)),
        (2, (0,)),
        (2, (10, 20)),
    ]


def test_a_stored_config_repeats_the_run_elsewhere(tmp_path):
    first = config("corpus=an4", "noise=noisex92", "enhancers=[{name:lsa,alpha:0.9}]", "models.dnn.units=9")
    stored = tmp_path / "config.yaml"
    stored.write_text(config_text(first).replace("\nout: null", "\nout: /earlier"))
    assert config(f"recipe={stored}") == first
    other = config(f"recipe={stored}", "corpus=demo", "seed=5")
    assert (other.corpus, other.seed, other.noise) == (config().corpus, 5, first.noise)


def test_a_config_folder_adds_groups_and_primary_configs(tmp_path):
    for name, text in {
        "corpus/lab.yaml": "name: manifest\nroot: lab.csv",
        "experiment/quick.yaml": "# @package _global_\nlimit: 3",
        "mine.yaml": "defaults: [config, _self_]\nseed: 9",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    composed = config("corpus=lab", "+experiment=quick", config_dirs=[tmp_path], config_name="mine")
    assert (composed.corpus["root"], composed.limit, composed.seed) == ("lab.csv", 3, 9)


def test_python_values_are_accepted():
    settings = {
        "corpus": {"name": "manifest", "root": Path("t.csv")},
        "snrs": np.arange(2),
        "enhancers": [abs],
    }
    composed = compose(settings)
    assert (composed.corpus["root"], composed.snrs, composed.enhancers) == ("t.csv", (0, 1), (abs,))
