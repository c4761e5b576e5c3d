"""Whole runs through real Kaldi."""

import re
import shutil

import pytest

from evalkit.corpora.demo.reader import read_demo
from evalkit.errors import EvalkitError
from evalkit.results.store import read_cells, read_run

COUNTS = ["words", "substitutions", "deletions", "insertions"]


def log_of(result):
    return (result.out / "log.txt").read_text()


def test_each_decoder_recognises_and_noise_hurts_it(run):
    result = run(limit=None, snrs=["clean", 0], recognizers=["gmm", "dnn", "smbr"])
    wer = result.wer.set_index(["noise", "recognizer"]).wer
    assert (wer["clean"] < 15).all()
    assert (wer["white"] > wer["clean"]).all()
    assert set(result.wer.words) == {sum(len(u.text.split()) for u in read_demo().test_sets[0].utterances)}
    assert (result.wer.wer == 100 * result.wer[COUNTS[1:]].sum(axis=1) / result.wer.words).all()


def test_a_cell_is_the_same_alone_or_in_a_grid_and_for_any_jobs(run, cache, tmp_path):
    common = {"recognizers": ["gmm", "dnn"], "measures": ["segsnr"]}
    grid = run(noises=["car", "white"], snrs=[0], enhancers=["noisy", "lsa_pro"], jobs=1, **common)
    other_cache = tmp_path / "other"
    for kind in ("gmm", "graph", "dnn"):
        for model in (cache / "models").glob(f"{kind}-*/.evalkit"):
            shutil.copytree(model.parent, other_cache / "models" / model.parent.name)
    alone = run(snrs=[0], enhancers=["lsa_pro"], jobs=2, cache=other_cache, **common)
    assert "Cells decoded: 1." in log_of(alone)
    assert read_run(alone.out).cells == read_run(grid.out).cells[-1:]


def test_adding_an_enhancer_decodes_only_its_cells(run):
    common = {"recognizers": ["gmm"], "snrs": [3, 7]}
    run(enhancers=["noisy", "wiener"], **common)
    again = run(enhancers=["noisy", "wiener", "lsa"], **common)
    assert "Cells decoded: 2. Taken from the cache: 4." in log_of(again)
    changed = run(enhancers=["noisy"], snrs=[3], recognizers=[{"name": "gmm", "lm_weight": 9}])
    assert "Cells decoded: 1." in log_of(changed)


def test_the_autoencoder_is_a_row_marked_where_it_heard_the_noise(run, brief):
    result = run(
        corpus=brief,
        noises=["white", "car"],
        snrs=[0],
        enhancers=["noisy", {"name": "autoencoder", "noises": ["car"], "snrs": [0, 20], "label": "AE"}],
        recognizers=["gmm", "whole_word"],
    )
    rows = result.wer[result.wer.enhancer != "noisy"]
    assert list(zip(rows.noise, rows.recognizer, rows.heard_noise, strict=True)) == [
        ("white", "gmm", False),
        ("car", "gmm", True),
    ]
    assert set(result.distortion.dropna(subset="cdr").enhancer) == {"noisy"}
    plain, denoised = list(read_cells(result.out, read_run(result.out)))[:2]
    assert plain.recognitions["gmm"].hypotheses != denoised.recognitions["gmm"].hypotheses


def test_training_in_noise_helps_in_that_noise(run, brief):
    multi = {"name": "whole_word", "training": {"condition": "multi", "noises": ["white"], "snrs": [10]}}
    through = {"name": "whole_word", "training": {**multi["training"], "enhancer": "lsa"}}
    result = run(
        corpus=brief, limit=30, enhancers=["noisy", "lsa"], recognizers=["whole_word", multi, through]
    )
    plain, enhanced = (list(rows.wer) for _, rows in result.wer.groupby("enhancer", sort=False))
    assert plain[1] < plain[0] / 2
    assert enhanced[2] < enhanced[0]
    recognizers = read_run(result.out).recognizers
    assert [each.training for each in recognizers] == ["clean", "multi", "multi, enhanced:lsa"]
    assert [each.heard_noises for each in recognizers] == [(), ("white",), ("white",)]


def test_word_times_of_decoding_agree_with_forced_alignment(run, command, brief, tmp_path):
    result = run(corpus=brief, snrs=["clean"], recognizers=["gmm", "whole_word_afe"], ctm=True)
    assert command("align", f"recipe={result.out / 'config.yaml'}", "out=aligned")[0] == 0

    def middles(path):
        rows = map(str.split, path.read_text().splitlines())
        return [(name, word, float(start) + float(length) / 2) for name, _, start, length, word in rows]

    forced = middles(tmp_path / "aligned/test.gmm.words.ctm")
    assert len(forced) == result.wer.words[0]
    for path in [*result.out.glob("ctm/test/clean/*"), tmp_path / "aligned/test.whole_word_afe.words.ctm"]:
        found = [
            any(other[:2] == word[:2] and abs(other[2] - word[2]) < 0.12 for other in middles(path))
            for word in forced
        ]
        assert sum(found) > 0.75 * len(forced), path
    states = middles(tmp_path / "aligned/test.whole_word_afe.states.ctm")
    assert {f"{forced[0][1]}.{state}" for state in range(1, 17)} <= {label for _, label, _ in states}


def test_a_dry_run_tells_stored_cells_from_the_rest(run, command, tmp_path):
    stored = run(snrs=[12], recognizers=["gmm"]).out / "config.yaml"
    status, output, _ = command("run", "--dry-run", f"recipe={stored}", "snrs=[12,13]")
    assert status == 0
    assert [line.split()[::2] for line in output.splitlines()[:2]] == [
        ["demo/white_12dB", "stored"],
        ["demo/white_13dB", "to"],
    ]
    assert "1 to do, 0 stored" in command("run", "--dry-run", f"recipe={stored}", "cache=empty")[1]
    assert not (tmp_path / "empty/models").exists()


def test_the_cost_of_each_missing_model_is_told_once(run, command, tmp_path):
    def told(*keys):
        status, output, _ = command("train", "--dry-run", f"recipe={stored}", *keys)
        assert status == 0
        return [line.split()[0] for line in output.splitlines()]

    stored = run(snrs=[12], recognizers=["gmm"]).out / "config.yaml"
    assert told() == ["There"]
    assert told("recognizers=[gmm,{name:gmm,insertion_penalty:7}]") == ["Training", "graph"]
    assert told("recognizers=[gmm,smbr]", "models.dnn.units=7") == ["Training", "dnn", "smbr"]
    everything = "recognizers=[dnn,whole_word]", "enhancers=[best,autoencoder]", "cache=empty"
    assert told(*everything)[1:] == ["gmm", "graph", "dnn", "whole_word", "enhancer", "autoencoder"]
    output = command("run", "--dry-run", f"recipe={stored}", "cache=empty")[1]
    assert re.search(r"Training will take about \d+ s, 0.\d GB of memory and", output)


def test_a_word_missing_from_the_lexicon_is_named(run, tmp_path):
    spoken = read_demo().load_training().utterances[:30]
    for name, part in (("train", spoken[1:]), ("test", spoken[:1])):
        rows = [f"{u.id},{u.audio.path},{u.audio.start or ''},{u.audio.end or ''},{u.text}" for u in part]
        (tmp_path / f"{name}.csv").write_text("\n".join(["id,audio,start,end,text", *rows]))
    words = {word for u in spoken for word in u.text.split()} - {"seven"}
    (tmp_path / "lexicon.txt").write_text("".join(f"{word.upper()} {' '.join(word)}\n" for word in words))
    corpus = {"name": "manifest", "root": "test.csv", "train": "train.csv", "lexicon": "lexicon.txt"}
    with pytest.raises(EvalkitError, match=r"lexicon lacks 1 words.*'seven'"):
        run(corpus=corpus, recognizers=["gmm"])
