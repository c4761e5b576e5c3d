"""Explanations of made-up runs, against counts taken by hand and against chance."""

import dataclasses
import shutil
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evalkit
from evalkit.errors import EvalkitError
from evalkit.measures.sclite import Alignment
from evalkit.measures.word_errors import count_errors
from evalkit.report.why.readings import marks_in_time, shown_steps
from evalkit.results import packing
from evalkit.results.records import Recognition
from evalkit.results.why import pockets
from evalkit.results.why.transcripts import Reading, words_by_fifth
from tests.report.made_up_runs import BAD, GOOD, NOISY, conditions, enhancer, make_run


def rewriting(name, change):
    """That enhancer's hypotheses become `change(speaker, words)`."""

    def edit(cell):
        if cell.enhancer.name != name:
            return cell
        heard = [
            change(who, text.split())
            for who, text in zip(cell.speakers, cell.recognitions["gmm"].hypotheses, strict=True)
        ]
        counts = [
            dataclasses.astuple(count_errors(a.split(), b))
            for a, b in zip(cell.references, heard, strict=True)
        ]
        found = Recognition(list(map(" ".join, heard)), *map(list, zip(*counts, strict=True)))
        return dataclasses.replace(cell, recognitions={"gmm": found})

    return edit


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return evalkit.load(make_run(tmp_path_factory.mktemp("run")))


@pytest.mark.parametrize("against", ["noisy", "good"])
def test_every_frame_adds_up_to_the_difference_in_the_cells(results, against):
    found = results.explain("bad", against)
    kinds = ["substitutions", "deletions", "insertions"]
    totals = results.wer.query("noise != 'clean'").groupby("enhancer")[kinds].sum()
    added = totals.loc["bad"] - totals.loc[against]
    average = found.errors.iloc[-1]
    assert [average[kind] - average[f"against_{kind}"] for kind in kinds] == list(added)
    assert list(found.errors.snr) == ["clean", "10 dB", "0 dB", "average"]
    for frame in (found.speakers, found.lengths, found.utterances):
        assert (frame.errors - frame.against_errors).sum() == added.sum()
    assert (found.positions.errors - found.positions.against_errors).sum() == added[kinds[:2]].sum()
    assert found.shares["worse"] == pytest.approx(100 * (found.utterances.change > 0).mean())
    assert found.finding == "worse"


def test_examples_are_the_extremes_and_their_alignments_give_their_counts(results):
    found = results.explain("bad")
    harmed, helped = (found.examples[found.examples.effect == each] for each in ("harmed", "helped"))
    changes = found.utterances.groupby("utterance").change
    for shown, extremes in ((harmed, changes.max().nlargest(3)), (helped, changes.min().nsmallest(3))):
        ours, theirs = (
            [Alignment(each).counts.errors for each in shown[column]]
            for column in ("alignment", "against_alignment")
        )
        assert list(np.subtract(ours, theirs)) == list(extremes)
    for row in found.examples.itertuples():
        assert dataclasses.astuple(Alignment(row.alignment).counts) == (
            6,
            row.substitutions,
            row.deletions,
            row.insertions,
        )
        assert [heard for _, _, heard in row.alignment if heard] == row.hypothesis.split()


def test_a_planted_confusion_rises_most(tmp_path):
    edit = rewriting("deaf", lambda _, words: ["fine" if word == "five" else word for word in words])
    results = evalkit.load(
        make_run(tmp_path, [NOISY, enhancer("deaf")], conditions(["white"], [60]), edit=edit)
    )
    top = results.explain("deaf").words.iloc[0]
    said = Counter(
        " ".join(results.utterances.query("enhancer == 'deaf' and noise == 'white'").hypothesis).split()
    )
    assert (top.kind, top.said, top.heard, top.against_count) == ("substitution", "five", "fine", 0)
    assert top["count"] == pytest.approx(said["fine"], abs=1)


def test_a_ruined_speaker_is_named_even_when_the_system_helps(tmp_path):
    edit = rewriting("good", lambda speaker, words: [] if speaker == "s3" else words)
    results = evalkit.load(make_run(tmp_path, [NOISY, GOOD], each=12, edit=edit))
    assert "The loss lies with speaker s3:" in results.verdict
    assert results.explain("good").speakers.speaker[0] == "s3"


def test_lost_ends_are_found_and_even_losses_are_not_placed(tmp_path, results):
    edit = rewriting("short", lambda _, words: words[:-1])
    short = evalkit.load(make_run(tmp_path, [NOISY, enhancer("short")], conditions(snrs=[20]), edit=edit))
    assert "Words are lost at the ends of utterances" in short.why("short")
    assert "spread widely" in results.why("bad")
    assert "lies with" not in results.why("bad")


@pytest.mark.parametrize("shift", [0, 0.1])
def test_pockets_seldom_arise_by_chance(shift):
    random, found = np.random.default_rng(1), 0
    for _ in range(300):
        words = random.integers(2, 20, 100)
        added = (random.binomial(words, 0.2 + shift) - random.binomial(words, 0.2)).astype(float)
        found += bool(
            pockets.among_groups(added, words, np.arange(100) // 10)
            or pockets.at_an_end(added, words, words // 5)
        )
    assert found <= 9


def test_alignments_that_do_not_give_the_stored_counts_are_withheld(tmp_path, undrawn):
    def as_hub5(cell):
        return dataclasses.replace(cell, scoring="Hub5 rules (sclite, a.glm), casefold")

    results = evalkit.load(make_run(tmp_path, [NOISY, BAD], edit=as_hub5))
    found = results.explain("bad")
    assert found.words.empty
    assert found.examples.alignment.isna().any()
    assert found.examples.hypothesis.notna().all()
    assert "The words that went wrong are not known" in results.write_report().read_text()


def test_a_system_that_lacks_conditions_says_so_and_gets_no_average(tmp_path, undrawn):
    grid = conditions(["white"], [15, 10, 5, 0])
    results = evalkit.load(
        make_run(tmp_path, grid=grid, fails=lambda info, at: info == GOOD and at.snr_db in (5, 0))
    )
    assert "in only 2 of 4 conditions" in results.why("good")
    card = results.write_report().read_text().partition('id="why-1"')[2].partition('id="why-2"')[0]
    assert ">Average<" not in card


def test_test_sets_that_share_ids_keep_their_own_speakers(tmp_path):
    ruin = rewriting("same", lambda speaker, words: [] if speaker == "dev s3" else words)

    def edit(cell):
        return ruin(dataclasses.replace(cell, speakers=[f"{cell.test_set} {each}" for each in cell.speakers]))

    sets = dict.fromkeys(["dev", "eval"], conditions(["white"], [10]))
    results = evalkit.load(make_run(tmp_path, [NOISY, enhancer("same")], test_sets=sets, edit=edit))
    assert "lies with speaker dev s3:" in results.why("same")


def test_few_speakers_are_named_as_such_and_a_verdict_outlives_its_folder(tmp_path):
    results = evalkit.load(make_run(tmp_path / "run", speakers=2, each=30))
    assert "With 2 speakers, this is tested over utterances" in results.why("bad")
    again = evalkit.load(tmp_path / "run")
    shutil.rmtree(tmp_path / "run")
    assert "too few speakers" in again.verdict


def test_without_speaker_labels_there_is_no_table_of_speakers(tmp_path, undrawn):
    results = evalkit.load(
        make_run(tmp_path, edit=lambda cell: dataclasses.replace(cell, speakers=cell.utterances))
    )
    assert results.explain("bad").speakers.empty
    assert results.explain("bad").finding == "worse"
    page = results.write_report().read_text()
    assert "No speakers are known" in page
    assert "by speaker" not in page.replace("speaker by speaker", "").replace("paired by", "")


def test_conditions_can_be_chosen_and_wrong_names_are_refused(results):
    assert list(results.explain("bad", noise="clean").errors.snr) == ["clean", "average"]
    assert set(results.explain("bad", noise="f16", snr_db=0).utterances.condition) == {"f16 at 0 dB"}
    for arguments, message in [
        ({"system": "bda"}, "bad"),
        ({"system": "noisy"}, "against itself"),
        ({"system": "bad", "recognizer": "gmn"}, "gmm"),
        ({"system": "bad", "snr_db": 7}, "share no result"),
    ]:
        with pytest.raises(EvalkitError, match=message):
            results.explain(**arguments)


def test_the_files_hold_the_frames(results, tmp_path, undrawn):
    results.write_report(tmp_path / "out")
    for name in ("errors", "speakers", "words"):
        pd.testing.assert_frame_equal(
            pd.read_csv(tmp_path / f"out/why_{name}.csv"), results.changes[name], check_dtype=False
        )
    table = pd.read_csv(tmp_path / "out/tables/wer_in_each_condition_gmm.csv").set_index(["Noise", "System"])
    assert table.loc[("f16", "bad"), "0 dB"] == round(
        results.wer.set_index(["noise", "enhancer", "snr_db"]).wer["f16", "bad", 0], 1
    )


@given(st.lists(st.integers(0, 60), min_size=1))
def test_words_lie_in_the_fifth_that_holds_their_middle(lengths):
    expected = [
        np.bincount([int(5 * (i + 0.5) / n + 1e-9) for i in range(n)], minlength=5).tolist() for n in lengths
    ]
    assert words_by_fifth(np.array(lengths)).tolist() == expected


@given(st.lists(st.tuples(st.sampled_from("CSDI"), *[st.none() | st.text('aé中"', min_size=1)] * 2)))
def test_alignments_survive_packing(steps):
    assert packing.unpack_steps(packing.pack_steps(steps)) == steps


def test_errors_are_placed_in_time_and_differences_are_marked():
    steps = [
        ("C", "a", "a"),
        ("D", "b", None),
        ("D", "c", None),
        ("S", "d", "x"),
        ("I", None, "y"),
        ("D", "e", None),
    ]
    timed = [(["a"], (0.0, 1.0)), ([], (1.0, 0.5)), (["x", "y"], (2.0, 1.0))]
    assert marks_in_time(Reading("", "", steps, timed), 4) == [
        ("D", "b c", 1, 2),
        ("S", "x", 2, 2.5),
        ("I", "y", 2.5, 3),
        ("D", "e", 3, 4),
    ]
    other = [*steps[:3], ("C", "d", "d"), steps[-1]]
    assert [each.differs for each in shown_steps(steps, other)] == [False, False, False, True, True, False]
