"""Miniatures of the licensed corpora go from their raw layout, through training, to a table."""

from dataclasses import astuple

from evalkit.measures.sclite import Alignment
from evalkit.results.store import read_run
from tests.corpora.miniatures import write_aurora2, write_switchboard
from tests.sweep_fixtures import TINY


def test_switchboard_trains_and_hub5_is_scored_by_nists_rules(run, tmp_path):
    write_switchboard(tmp_path / "discs", each=4)
    result = run(
        corpus={"name": "switchboard", "root": "discs"},
        models={"name": "digits", **TINY},
        limit=None,
        snrs=["clean", 0],
        enhancers=["noisy", "lsa"],
        recognizers=["gmm"],
    )
    explained = result.explain("lsa")
    assert explained.unaligned == 0
    assert len(explained.examples)
    for row in explained.examples.itertuples():
        assert astuple(Alignment(row.alignment).counts) == (
            row.words,
            row.substitutions,
            row.deletions,
            row.insertions,
        )
    wer = result.wer.query("enhancer == 'noisy'").set_index(["noise", "test_set"]).wer
    assert list(wer["clean"].index) == ["SWBD", "CALLHM"]
    assert wer["clean"].mean() < 25 < wer["white"].mean()
    assert result.wer.scoring.str.contains("Hub5").all()
    assert read_run(result.out).recognizers[0].oov_percent == {"SWBD": 0, "CALLHM": 0}


def test_aurora2_gives_word_accuracy_on_its_own_mixtures_and_on_others(run, tmp_path):
    write_aurora2(tmp_path / "discs", snrs=(10,), each=4, subset=2)
    common = {"corpus": {"name": "aurora2", "root": "discs"}, "limit": None, "noises": None}
    multi = {"name": "whole_word", "training": "multi", "label": "Multi"}
    own = run(**common, snrs=None, recognizers=["whole_word", multi])
    noisy = own.wer[own.wer.noise != "clean"]
    assert noisy.groupby("test_set").noise.nunique().to_dict() == {"A": 4, "B": 4, "C": 2}
    clean_trained, multi_trained = noisy.groupby("recognizer", sort=False).word_accuracy.mean()
    assert multi_trained > max(clean_trained, 70)
    assert set(noisy[noisy.heard_noise].noise) == {"subway", "babble", "car", "exhibition"}
    assert own.distortion.cdr.notna().all()
    assert "Word accuracy" in own._repr_html_()
    assert "Word accuracy" in (own.out / "tables/accuracy_whole_word.md").read_text()

    other = run(**common, noise="generated", test_sets=["A"], snrs=[20], recognizers=["whole_word"])
    assert list(other.wer.noise) == ["white", "car"]
    assert not other.wer.premixed.any()
