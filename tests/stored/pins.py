"""Numbers that only a deliberate change may move. To renew them: python -m tests.stored.pins"""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import evalkit
from evalkit.corpora.demo.reader import read_demo
from evalkit.mixing.generated import generate_noise

HERE = Path(__file__).parent
PINS = HERE / "pins.json"
STORED_MODELS = {
    "gmm": {
        "mono": {"gaussians": 150, "iterations": 8},
        "deltas": [{"gaussians": 300, "leaves": 100, "iterations": 3}],
        "lda": {"gaussians": 300, "leaves": 100, "iterations": 4},
        "sat": {"gaussians": 300, "leaves": 100, "iterations": 4},
    }
}
PRIOR = {"name": "lsa_gmm", "label": "Prior", "training": {"components": 4, "passes": 2}}


def sketch(samples):
    """Random projections. Like a digest they move with any sample, but not with a processor's last bits."""
    directions = np.random.default_rng(0).standard_normal((3, len(samples)))
    return (directions @ samples).round(6).tolist()


def signals():
    found = {}
    for rate in (8000, 16000):
        speech = read_demo().test_sets[0].utterances[0].audio.load(rate)
        for options in ({"level": "p56", "channel": "g712"}, {"channel": "mirs", "key": "u1"}, {}):
            mixture = evalkit.mix(speech, generate_noise("car", rate), 5, rate, seed=3, **options)
            found[f"mixture {rate} {options}"] = sketch(mixture.samples)
        for name in ("wiener", "lsa", "lsa_pro", "mbeta_pro", "lsa_cep", "lg_no_gmm", "etsi"):
            found[f"{name} {rate}"] = sketch(evalkit.enhance(mixture.samples, rate, name))
    return found


def swept(folder):
    """A run with the stored models, which takes the mixer's keys and seeds, adaptation and scoring in."""
    shutil.copytree(HERE / "format1/models", folder / "cache/models")
    grid = {"noises": ["white"], "snrs": [10], "enhancers": ["noisy", "lsa_pro", PRIOR], "limit": 8}
    places = {"cache": folder / "cache", "out": folder / "run"}
    results = evalkit.run(**grid, **places, recognizers=["gmm"], models=STORED_MODELS, jobs=1, examples=0)
    return {
        "hypotheses": pd.read_csv(results.out / "utterances.csv").hypothesis.fillna("").tolist(),
        "measures": pd.read_csv(results.out / "measures.csv")["mean"].clip(upper=90).round(6).tolist(),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        pins = signals() | swept(Path(scratch))
    PINS.write_text(
        "{\n" + ",\n".join(f"{json.dumps(k)}: {json.dumps(v)}" for k, v in pins.items()) + "\n}\n"
    )
