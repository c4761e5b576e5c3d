import dataclasses
import json

import pandas as pd
import pytest

from evalkit.errors import EvalkitError
from evalkit.measures.distortion import DistortionSums
from evalkit.report.results import load_results
from evalkit.results.records import Condition, RecognizerInfo
from tests.report.made_up_runs import BAD, GMM, GOOD, NOISY, conditions, enhancer, make_cell, make_run

WHITE = Condition("white", 0.0)


def test_frames_have_the_public_columns_and_the_stored_counts(tmp_path):
    results = load_results([make_run(tmp_path)])
    public = (
        "corpus noise snr_db enhancer recognizer words substitutions deletions insertions wer ci_low ci_high"
    )
    assert " ".join(results.wer.columns[:12]) == public
    assert " ".join(results.distortion.columns[:5]) == "corpus noise snr_db enhancer cdr"
    assert list(results.wer.snr_db.isna()) == list(results.wer.noise == "clean")

    cell = make_cell(GOOD, WHITE)
    found, where = cell.recognitions["gmm"], "enhancer == 'good' and noise == 'white' and snr_db == 0"
    (row,) = results.wer.query(where).itertuples()
    counts = [sum(column) for column in (found.substitutions, found.deletions, found.insertions)]
    assert [row.substitutions, row.deletions, row.insertions, row.words] == [*counts, 360]
    assert row.ci_low < row.wer == pytest.approx(sum(counts) / 3.6)
    assert results.distortion.query(where).cdr.item() == DistortionSums.of(cell.sums["cdr"]).ratio


def test_a_cell_has_the_same_interval_alone_and_in_a_grid(tmp_path):
    alone = load_results([make_run(tmp_path / "a", [GOOD], [WHITE])]).wer
    grid = load_results([make_run(tmp_path / "b")]).wer
    assert len(alone.merge(grid)) == 1


def test_joined_runs_equal_one_run_of_everything(tmp_path):
    dnn = RecognizerInfo("dnn", "DNN", "other")
    parts = [
        make_run(tmp_path / "a", [NOISY, GOOD]),
        make_run(tmp_path / "b", [NOISY, BAD]),
        make_run(tmp_path / "c", recognizers=[GMM, dnn]),
    ]
    whole = load_results([make_run(tmp_path / "whole", recognizers=[GMM, dnn])])
    pd.testing.assert_frame_equal(load_results([*parts, parts[0]]).wer, whole.wer)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 2}, r"white at 10 dB \(test set test\) differ between .*a and .*b: .*another seed"),
        ({"each": 5}, "60 utterances against 50"),
        ({"recognizers": [dataclasses.replace(GMM, fingerprint="retrained")]}, "'gmm'.*retrained"),
        ({"edit": lambda cell: dataclasses.replace(cell, scoring="Hub5")}, "casefold' in .* but 'Hub5'"),
        (
            {"edit": lambda cell: dataclasses.replace(cell, speakers=["x"] * 60)},
            "other utterances or speakers",
        ),
        ({"run": {"rate": 16000}}, "rate is 8000 in .* but 16000"),
        ({"run": {"corpus": "an4"}}, "corpus is digits in .* but an4"),
    ],
)
def test_runs_that_differ_are_refused_with_the_difference(tmp_path, change, message):
    runs = [make_run(tmp_path / "a", [NOISY]), make_run(tmp_path / "b", [GOOD], **change)]
    with pytest.raises(EvalkitError, match=message):
        load_results(runs)


@pytest.mark.parametrize("same_parameters", [True, False])
def test_two_systems_of_one_name_stay_apart(tmp_path, same_parameters):
    def edited(cell):
        other = make_cell(BAD, cell.condition)
        return dataclasses.replace(other, enhancer=cell.enhancer) if cell.enhancer == GOOD else cell

    later = {"edit": edited} if same_parameters else {"enhancers": [NOISY, enhancer("good", 0.7)]}
    runs = [make_run(tmp_path / "monday"), make_run(tmp_path / "friday", **later)]
    wer = load_results(runs).wer
    assert set(wer.system) == {"noisy", "bad", "good [monday]", "good [friday]"}
    assert set(wer.enhancer) == {"noisy", "bad", "good"}
    with pytest.raises(EvalkitError, match=r"Choose one of 'good \[monday\]', 'good \[friday\]'"):
        load_results(runs, baseline="good")
    assert load_results(runs, baseline="good [friday]").baseline == "good [friday]"


def test_blind_and_oracle_share_a_table(tmp_path):
    run = make_run(tmp_path, [enhancer("good", 0.3, noise_estimate="oracle"), GOOD])
    assert list(load_results([run]).wer.system[:2]) == ["good (oracle)", "good"]
    assert load_results([run], baseline="good").baseline == "good"


def test_a_failure_that_another_run_made_good_is_dropped(tmp_path):
    broken = make_run(tmp_path / "a", fails=lambda info, condition: info == GOOD)
    assert len(load_results([broken]).failures) == len(conditions())
    assert load_results([broken, make_run(tmp_path / "b")]).failures.empty


def test_bad_input_is_named(tmp_path):
    with pytest.raises(EvalkitError, match="not the folder of a run"):
        load_results([tmp_path])
    with pytest.raises(EvalkitError, match="Did you mean 'good'"):
        load_results([make_run(tmp_path)], baseline="god")
    cell = next((tmp_path / "cells").iterdir())
    cell.write_text(json.dumps(json.loads(cell.read_text()) | {"speakers": ["one"]}))
    with pytest.raises(EvalkitError, match="damaged"):
        load_results([tmp_path])
