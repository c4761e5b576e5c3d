"""What earlier releases stored opens whole, and today's numbers stay put."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import evalkit
from evalkit.storage.cache import is_built
from tests.stored.pins import HERE, PINS, signals, swept

PINNED = json.loads(PINS.read_text())
FIRST = HERE / "format1"


@pytest.mark.parametrize("name", ["wer", "distortion", "measures", "comparisons", "prediction", "utterances"])
def test_a_run_in_format_1_gives_the_tables_that_it_was_stored_with(name):
    stored = pd.read_csv(FIRST / f"run/{name}.csv")
    loaded = getattr(evalkit.load(FIRST / "run"), name)[stored.columns].replace("", np.nan).fillna(np.nan)
    if name == "measures":
        # Format 1 left out a ratio without any error, and counted it as undefined.
        stored, loaded = (each[stored.undefined == 0] for each in (stored, loaded))
    pd.testing.assert_frame_equal(loaded, stored, check_dtype=False, rtol=1e-9)


def test_its_report_is_rebuilt_in_place_with_its_audio_and_states(tmp_path):
    run = shutil.copytree(FIRST / "run", tmp_path / "run")
    page = evalkit.load(run).write_report().read_text(encoding="utf-8")
    assert page.count("<audio") >= 4
    assert "The errors that rose most" in page
    assert "The cause is not known" in page
    assert len(pd.read_csv(run / "states.csv")) > 1000
    before, after = ((each / "tables/ranking_gmm.md").read_text() for each in (FIRST / "run", run))
    assert before.split("\n\n")[1] == after.split("\n\n")[1]
    assert not (run / "set-aside").exists()


def test_its_models_are_used_as_they_are_and_give_the_pinned_words(kaldi, tmp_path):
    found = swept(tmp_path)
    # Another processor may round a close decision the other way.
    assert sum(a != b for a, b in zip(found["hypotheses"], PINNED["hypotheses"], strict=True)) <= 1
    assert found["measures"] == pytest.approx(PINNED["measures"], abs=1e-3, nan_ok=True)
    log = (tmp_path / "run/log.txt").read_text()
    assert "The gmm took" not in log
    assert "The enhancer took" not in log


def test_a_damaged_model_of_format_1_is_noticed(tmp_path):
    folder = shutil.copytree(next(FIRST.glob("models/enhancer-*")), tmp_path / "model")
    assert is_built(folder)
    (folder / "prior.npz").write_bytes(b"cut")
    assert not is_built(folder)


def test_mixtures_and_enhanced_audio_are_as_pinned():
    for name, sketch in signals().items():
        assert sketch == pytest.approx(PINNED[name], abs=2e-3), name
