import dataclasses
import itertools
from types import SimpleNamespace

import pytest

from evalkit.report.results import load_results
from evalkit.report.summary import summary_tables
from evalkit.report.verdict import judge
from evalkit.results.records import Condition
from tests.report.made_up_runs import BAD, GMM, GOOD, NOISY, conditions, enhancer, make_cell, make_run

IDENTITY = enhancer("identity")


def summary_of(folder, *args, **options):
    results = load_results([make_run(folder, *args, **options)])
    return SimpleNamespace(tables=summary_tables(results), **vars(judge(results)))


def table_of(summary, title):
    return next(table for table in summary.tables if title in table.heading.title)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "good lowers WER over 4 noisy conditions"),
        ({"enhancers": [NOISY, BAD]}, "bad raises WER"),
        ({"enhancers": [NOISY, BAD, enhancer("awful", 2)]}, "every enhancer raises WER"),
        ({"enhancers": [NOISY, IDENTITY]}, "identity makes no significant difference"),
        ({"enhancers": [NOISY, IDENTITY, BAD]}, "no enhancer significantly lowers"),
        ({"enhancers": [GOOD, BAD]}, "no baseline"),
        ({"enhancers": [NOISY]}, "nothing to compare"),
        ({"speakers": 3}, "too few speakers for a test (3 speakers"),
        ({"grid": [Condition()]}, "on clean speech"),
        ({"grid": [Condition("f16", -5.0)]}, "in f16 at −5 dB"),
        ({"recognizers": []}, "good has the lowest cepstral distortion ratio"),
        ({"fails": lambda info, condition: True}, "every cell failed"),
        ({"run": {"synthetic": True}}, "synthetic speech"),
        ({"edit": lambda cell: dataclasses.replace(cell, unit="character")}, "lowers CER"),
    ],
)
def test_the_verdict_says_what_the_data_allow(tmp_path, options, words):
    assert words in summary_of(tmp_path, **options).sentence


@pytest.mark.parametrize(
    ("advantage", "mark"), [({"noise_estimate": "oracle"}, "†"), ({"heard_noises": ("f16",)}, "‡")]
)
def test_an_advantage_is_marked_everywhere_and_the_best_fair_system_is_named(tmp_path, advantage, mark):
    summary = summary_of(tmp_path, [NOISY, GOOD, enhancer("lucky", 0.2, **advantage)])
    assert f"lucky{mark} lowers" in summary.sentence
    assert summary.remarks[0].startswith(mark)
    assert "The best without that advantage is good" in summary.remarks[0]
    for table in summary.tables:
        assert f"lucky{mark}" in [row[0] for row in table.rows]
        assert any(note.startswith(mark) for note in table.heading.notes)


def test_a_recogniser_that_heard_the_noise_marks_every_row(tmp_path):
    summary = summary_of(tmp_path, recognizers=[dataclasses.replace(GMM, heard_noises=("f16",))])
    assert all(row[0].endswith("‡") for table in summary.tables for row in table.rows)


def test_failing_the_hard_condition_does_not_improve_a_system(tmp_path):
    summary = summary_of(tmp_path, [NOISY, BAD], fails=lambda info, at: info == BAD and at.snr_db == 0)
    easy = summary_of(tmp_path / "easy", [NOISY, BAD], conditions(snrs=[10]))
    assert table_of(summary, "Ranking").rows == table_of(easy, "Ranking").rows
    assert "Left out for all" in " ".join(table_of(summary, "Ranking").heading.notes)
    assert table_of(summary, "each condition").rows[1][-1] == "–"
    assert summary.warnings == ["2 cells failed (bad)."]


def test_a_broken_system_does_not_shrink_the_ranking(tmp_path):
    summary = summary_of(tmp_path, fails=lambda info, at: info == BAD and at != Condition("f16", 10.0))
    assert "over 4 noisy conditions" in summary.sentence
    assert "Not ranked, for lack of results: bad." in summary.remarks[0]


def test_what_was_missing_or_adjusted_is_told(tmp_path):
    def edit(cell):
        cell.recognitions["gmm"].hypotheses[0] = None
        return dataclasses.replace(cell, rescaled=2, length_adjusted=1)

    recognizer = dataclasses.replace(GMM, oov_percent={"test": 1.5})
    told = " ".join(summary_of(tmp_path, recognizers=[recognizer], edit=edit).warnings)
    for words in ("15 missing hypotheses", "10 mixtures", "15 enhanced utterances", "1.50%"):
        assert words in told


def aurora_sets(snrs):
    noises = {"A": "abcd", "B": "efgh", "C": "af"}
    return {name: conditions(held, snrs, premixed=True) for name, held in noises.items()}


def test_aurora_averages_weigh_the_sets_and_leave_out_clean_and_minus_five(tmp_path):
    def accuracy(test_set, condition):
        found = make_cell(NOISY, condition, test_set=test_set, each=1).recognitions["gmm"]
        errors = sum(itertools.chain(found.substitutions, found.deletions, found.insertions))
        return 100 * (1 - errors / sum(found.words))

    sets = aurora_sets([20, 15, 10, 5, 0, -5])
    summary = summary_of(tmp_path, [NOISY], test_sets=sets, each=1, run={"word_accuracy": True})
    kept = [[accuracy(name, at) for at in held if at.snr_db not in (None, -5)] for name, held in sets.items()]
    a, b, c = (sum(values) / len(values) for values in kept)
    expected = [f"{value:.2f}" for value in (a, b, c, 0.4 * a + 0.4 * b + 0.2 * c)]
    assert table_of(summary, "standard averages").rows == [["noisy", *expected]]


def test_a_partial_aurora_grid_is_not_called_standard(tmp_path):
    summary = summary_of(tmp_path, [NOISY], test_sets=aurora_sets([10]), each=1, run={"word_accuracy": True})
    assert "partial" in table_of(summary, "Word accuracy").heading.title
