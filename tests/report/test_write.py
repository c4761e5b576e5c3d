import dataclasses
import json
import re

import pandas as pd
import pytest

from evalkit.report import page, write
from evalkit.report.plotting import plot
from evalkit.report.results import load_results
from evalkit.results.records import Condition, RecognizerInfo
from evalkit.storage.digests import file_digest
from tests.report.made_up_runs import (
    BAD,
    GMM,
    GOOD,
    NOISY,
    awkward_run,
    conditions,
    enhancer,
    make_run,
    without_references,
)

pytestmark = pytest.mark.usefixtures("undrawn")


def report(folder, out=None):
    results = load_results([folder])
    write.write_report(results, out or folder)
    return results


def files(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def with_counts(**columns):
    def edit(cell):
        counts = {name: [value] * len(cell.utterances) for name, value in columns.items()}
        return dataclasses.replace(
            cell, recognitions={"gmm": dataclasses.replace(cell.recognitions["gmm"], **counts)}
        )

    return edit


GRIDS = {
    "no recogniser": {"recognizers": [], "examples": 1},
    "no baseline": {"enhancers": [GOOD, BAD], "examples": 1},
    "one enhancer": {"enhancers": [NOISY]},
    "clean only": {"grid": [Condition()], "examples": 1},
    "one SNR": {"grid": conditions(snrs=[10], clean=False)},
    "one utterance": {"speakers": 1, "each": 1},
    "test sets": {
        "test_sets": {"A": conditions(), "B": conditions(["car"], [5])},
        "run": {"word_accuracy": True},
    },
    "channels and rooms": {"grid": [*conditions(channel="mirs"), *conditions(room="hall", clean=False)]},
    "draws": {"grid": [*conditions(), *conditions(draw=1, clean=False)]},
    "premixed": {"grid": [Condition("street", premixed=True)], "edit": without_references},
    "WER over 100": {"edit": with_counts(insertions=9)},
    "no errors": {"edit": with_counts(substitutions=0, deletions=0, insertions=0)},
    "no words": {"edit": with_counts(words=0)},
    "baseline failed": {"fails": lambda info, condition: info == NOISY},
    "nothing shared": {
        "enhancers": [NOISY, GOOD],
        "fails": lambda info, at: (info == GOOD) == (at.snr_db == 0),
    },
    "all failed": {"fails": lambda info, condition: True},
}


@pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
@pytest.mark.parametrize("name", GRIDS)
def test_every_kind_of_grid_is_reported_in_full(tmp_path, name, undrawn):
    results = report(make_run(tmp_path, **{"each": 2} | GRIDS[name]))
    for sheet, frame in [("wer.csv", results.wer), ("distortion.csv", results.distortion)]:
        pd.testing.assert_frame_equal(
            pd.read_csv(tmp_path / sheet), frame, check_dtype=False, check_index_type=False
        )
    texts = [
        path.read_text(encoding="utf-8") for path in [tmp_path / "report.html", *tmp_path.glob("tables/*")]
    ]
    assert not re.search(
        r"\b(nan|None)\b", re.sub(r'"data:[^"]*"|<script>.*</script>', "", "".join(texts), flags=re.S)
    )
    for chart in undrawn:
        assert len(json.loads(json.dumps(plot(chart), allow_nan=False))["panels"]) == len(chart.panels)


def test_utterance_counts_add_up_to_the_cells_once_in_joined_runs(tmp_path):
    results = load_results([make_run(tmp_path / "a", [NOISY, GOOD]), make_run(tmp_path / "b", [NOISY, BAD])])
    write.write_report(results, tmp_path / "out")
    keys, counts = ["system", "noise", "snr_db"], ["words", "substitutions", "deletions", "insertions"]
    frames = (pd.read_csv(tmp_path / "out/utterances.csv"), results.wer)
    pd.testing.assert_frame_equal(*(frame.groupby(keys, dropna=False)[counts].sum() for frame in frames))


def test_comparisons_are_corrected_and_clear_an_identity_enhancer(tmp_path):
    report(make_run(tmp_path, [NOISY, GOOD, BAD, enhancer("identity")]))
    rows = pd.read_csv(tmp_path / "comparisons.csv")
    ranking = rows.query("scope == 'ranking'").set_index("enhancer")
    assert list(ranking.finding) == ["better", "baseline", "not significant", "worse"]
    assert ranking.p_adjusted.min() == pytest.approx(3 * ranking.p.min())
    assert ranking.reduction["good"] == pytest.approx(100 - 100 * ranking.wer["good"] / ranking.wer["noisy"])
    assert set(rows.query("enhancer == 'identity'").finding) == {"not significant"}


def test_awkward_names_stay_text_and_synthetic_speech_is_labelled_everywhere(tmp_path, undrawn):
    results = report(awkward_run(tmp_path / "run"), tmp_path / "out")
    assert results.wer.enhancer.str.startswith("=<script>").any()
    for name, content in files(tmp_path / "out").items():
        assert re.fullmatch(r"((tables|figures)/)?[a-z0-9_.-]+", name)
        if name.endswith(".csv"):
            cells = pd.read_csv(tmp_path / "out" / name, dtype=str, keep_default_na=False).to_numpy().ravel()
            assert not any(cell.startswith("=") for cell in cells)
        elif name.endswith((".html", ".md", ".tex")):
            assert b"<script>a" not in content
        if name.endswith((".csv", ".html", ".md", ".tex")):
            assert b"synthetic" in content
    assert undrawn
    assert all("synthetic" in chart.caption for chart in undrawn)


def test_names_that_make_the_same_file_name_keep_their_own_files(tmp_path):
    report(make_run(tmp_path, recognizers=[RecognizerInfo(name, name, name) for name in ("a/b", "A_B")]))
    assert len(list(tmp_path.glob("tables/ranking*.md"))) == 2


def test_a_new_grid_leaves_nothing_stale_and_spares_the_users_files(tmp_path):
    out = tmp_path / "out"
    report(make_run(tmp_path / "old", recognizers=[GMM, RecognizerInfo("dnn", "DNN", "other")]), out)
    mine = {"tables/mine.tex": b"new", "tables/ranking_dnn.tex": b"edited", "../precious.csv": b""}
    for name, content in mine.items():
        (out / name).write_bytes(content)
    record = json.loads((out / ".evalkit").read_text())
    record["files"]["../precious.csv"] = file_digest(tmp_path / "precious.csv")
    (out / ".evalkit").write_text(json.dumps(record))

    report(make_run(tmp_path / "new", [NOISY, GOOD]), out)
    report(tmp_path / "new", tmp_path / "fresh")
    assert (tmp_path / "precious.csv").exists()
    assert files(out) == files(tmp_path / "fresh") | {name: mine[name] for name in mine if ".." not in name}


def test_a_failure_while_writing_leaves_the_earlier_report_whole(tmp_path, monkeypatch):
    report(make_run(tmp_path / "old"), tmp_path / "out")
    before = files(tmp_path / "out")
    monkeypatch.setattr(write, "render_page", lambda *arguments: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        report(make_run(tmp_path / "new", [NOISY]), tmp_path / "out")
    assert files(tmp_path / "out") == before


def test_figures_are_drawn_again_only_when_their_data_change(tmp_path, undrawn):
    report(make_run(tmp_path / "a"))
    drawn = len(undrawn)
    report(make_run(tmp_path / "b"))
    assert len(undrawn) == drawn
    report(make_run(tmp_path / "c", [NOISY, GOOD, enhancer("bad", 1.7)]))
    assert len(undrawn) == 2 * drawn


def test_the_page_says_what_it_has_no_room_for(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "_MOST_BYTES", 1_200_000)
    monkeypatch.setattr(page, "_MOST_FIGURE_BYTES", 1)
    report(make_run(tmp_path, examples=10))
    text = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert len(text) < 1_200_000
    assert "The audio is MP3" in text
    assert "too large for one page" in text
    assert "Left out to keep this page small" in text
