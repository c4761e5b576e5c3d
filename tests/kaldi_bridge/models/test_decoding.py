"""Adaptation, decoding and graphs, checked against Kaldi's own programs."""

import gzip
import os
import pickle
import shutil

import numpy as np
import psutil
import pytest

from kaldi_bridge import KaldiError
from kaldi_bridge.alignment import align
from kaldi_bridge.decoding import adapt, decode
from kaldi_bridge.fast.graph import map_graph
from kaldi_bridge.fmllr import accumulate, average_speaker
from kaldi_bridge.graph import build_graph
from kaldi_bridge.mixtures import read_mixtures
from kaldi_bridge.models import DnnModel, GmmModel, forward_command
from kaldi_bridge.runner import Runner
from kaldi_bridge.settings import AdaptSettings
from kaldi_bridge.tables import Posteriors, integer_table, matrix_entry, read_integers, read_matrices
from kaldi_bridge.transforms import transform
from kaldi_bridge.transitions import read_transitions
from tests.kaldi_bridge.toy_speech import accuracy, same_files, speak, tables

FIRST, STARTS = speak("new speaker", 12, 100)
TEST = FIRST + speak("another", 12, 101)[0]
FEATURES, SPEAKERS, TRANSCRIPTS = tables(TEST)
ARPA = """A preamble, as in AN4.

\\data\\
ngram 1=5
ngram 2=1

\\1-grams:
-0.6 </s>
-99 <s> 0
-0.6 abc 0
-0.6 ce 0
-0.6 unheard 0

\\2-grams:
-0.3 abc ce

\\end\\
"""


@pytest.fixture(scope="module")
def adapted(kaldi, home, gmm, graph):
    return adapt(kaldi, gmm, graph, FEATURES, SPEAKERS, home / "scratch")


def through_kaldi(kaldi, folder, model, features, *pipeline):
    runner = Runner(kaldi, folder, "Reference")
    runner.link("model", model.folder)
    ((_, matrix),) = read_matrices(runner.run("reference", *pipeline, stdin=matrix_entry("u", features)))
    return matrix


@pytest.mark.parametrize("name", ["gmm", "dnn", "smbr", "relu", "relu_smbr"])
def test_each_model_recognises_new_speakers(request, name, kaldi, graph, adapted, tmp_path):
    model = pickle.loads(pickle.dumps(request.getfixturevalue(name)))
    assert accuracy(TEST, decode(kaldi, model, graph, adapted, SPEAKERS, tmp_path)) > 0.9
    assert not list(tmp_path.iterdir())
    assert not (model.folder / "work").exists()


def test_the_fast_search_adapts_and_decodes_as_kaldis_does(kaldi, gmm, relu, graph, tmp_path):
    mapped = pickle.loads(pickle.dumps(map_graph(kaldi, tmp_path / "mapped", graph.folder, gmm.folder)))
    spoken = speak("in noise", 25, 7, noise=3.5)[0]
    features, speakers, _ = tables(spoken)
    theirs, ours = (adapt(kaldi, gmm, each, features, speakers, tmp_path) for each in (graph, mapped))
    for name in features:
        np.testing.assert_allclose(ours[name], theirs[name], atol=0.02)
    for model in (gmm, relu):
        usual, fast = (
            decode(kaldi, model, each, theirs, speakers, tmp_path, timed=True) for each in (graph, mapped)
        )
        assert fast == usual
    assert str(tmp_path / "mapped/arcs.npy") in [each.path for each in psutil.Process().memory_maps()]


def test_adapting_to_the_best_path_is_close_on_easy_speech(kaldi, gmm, graph, adapted, tmp_path):
    fast = adapt(kaldi, gmm, graph, FEATURES, SPEAKERS, tmp_path, AdaptSettings(lattice_beam=None))
    plain = adapt(kaldi, gmm, graph, FEATURES, SPEAKERS, tmp_path, AdaptSettings(passes=0))
    near, far = (np.mean([np.abs(other[u] - adapted[u]).mean() for u in adapted]) for other in (fast, plain))
    assert near < far / 3


def test_decoded_and_forced_word_times_are_the_true_ones(kaldi, gmm, graph, adapted, tmp_path):
    decoded = decode(kaldi, gmm, graph, adapted, SPEAKERS, tmp_path, timed=True)
    forced = align(kaldi, gmm, FEATURES, SPEAKERS, TRANSCRIPTS, tmp_path)
    for name, starts in STARTS.items():
        for words in (decoded[name], forced[name].words):
            assert [100 * word.start for word in words] == pytest.approx(starts, abs=4)
        assert len(forced[name].pdfs) == len(FEATURES[name])
        assert forced[name].phones[0] == "SIL"
        assert forced[name].phones[starts[0] + 4].endswith("_B")


def test_a_speaker_does_not_depend_on_the_others(kaldi, gmm, graph, adapted, tmp_path):
    alone = adapt(kaldi, gmm, graph, tables(FIRST[::-1])[0], SPEAKERS, tmp_path)
    for name, features in alone.items():
        np.testing.assert_array_equal(features, adapted[name])
        assert not np.allclose(features, gmm.project({name: FEATURES[name]})[0], atol=0.1)


def test_a_speaker_with_little_speech_is_decoded_as_by_the_unadapted_model(kaldi, gmm, graph, tmp_path):
    alone = {name: name for name in FEATURES}
    adapted = adapt(kaldi, gmm, graph, FEATURES, alone, tmp_path)
    decoded = decode(kaldi, gmm, graph, adapted, alone, tmp_path, timed=True)
    twin = GmmModel(shutil.copytree(gmm.folder, tmp_path / "twin"))
    shutil.copy(twin.folder / "final.alimdl", twin.folder / "final.mdl")
    plain = {name: gmm.project({name: FEATURES[name]})[0] for name in FEATURES}
    assert decoded == decode(kaldi, twin, graph, plain, alone, tmp_path, timed=True)
    assert decoded != decode(kaldi, gmm, graph, plain, alone, tmp_path, timed=True)


def test_the_average_speaker_is_what_the_unadapted_model_generates(gmm):
    model, twin = (read_mixtures(gmm.folder / name) for name in ("final.mdl", "final.alimdl"))
    shares, means, variances = twin.parameters()
    assert np.add.reduceat(shares, twin.starts[:-1]) == pytest.approx(1, abs=1e-3)
    random = np.random.default_rng(0)
    drawn = random.choice(len(shares), 200_000, p=shares / shares.sum())
    frames = random.normal(means[drawn], np.sqrt(variances[drawn])).astype(np.float32)
    pdfs = Posteriors.of_path((np.searchsorted(twin.starts, drawn, "right") - 1).astype(np.int32))
    expected = average_speaker(model, twin, np.arange(len(twin.starts) - 1))
    sampled = accumulate(model, twin, frames, pdfs)
    np.testing.assert_allclose(expected.best_transform(), sampled.best_transform(), atol=0.03)
    # Features that were already transformed need only the rest of the way.
    first = np.eye(model.dimension, model.dimension + 1) * 1.1 + 0.02
    rest = sampled.after(first).best_transform()
    whole = transform(frames[:50], sampled.best_transform())
    np.testing.assert_allclose(transform(transform(frames[:50], first), rest), whole, atol=0.05)


def test_skipped_utterances_are_named(kaldi, gmm, graph, tmp_path, caplog):
    features = {"empty": np.zeros((0, 6)), "short": FIRST[0].features[:3], "flat": np.zeros((900, 6))}
    speakers = {name: name for name in features}
    adapted = adapt(kaldi, gmm, graph, features, speakers, tmp_path)
    assert decode(kaldi, gmm, graph, adapted, speakers, tmp_path, timed=True).keys() == {"short", "flat"}
    assert "no path): empty" in caplog.text
    assert align(kaldi, gmm, features, speakers, dict.fromkeys(features, ("abc",)), tmp_path).keys() <= {
        "flat"
    }
    assert "short" in caplog.records[-1].message


@pytest.mark.parametrize(
    ("features", "message"), [(np.zeros((9, 5)), "5 coefficients, not 6"), (np.full((9, 6), np.nan), "NaN")]
)
def test_bad_features_are_refused(kaldi, gmm, graph, tmp_path, features, message):
    with pytest.raises(KaldiError, match=f"odd .*{message}"):
        adapt(kaldi, gmm, graph, {"odd": features}, {"odd": "s"}, tmp_path)


def test_missing_and_damaged_models_are_named(kaldi, gmm, graph, adapted, tmp_path):
    with pytest.raises(KaldiError, match=r"lacks final\.nnet"):
        DnnModel(gmm.folder)
    damaged = GmmModel(shutil.copytree(gmm.folder, tmp_path / "copy"))
    os.truncate(damaged.folder / "final.mdl", 5000)
    with pytest.raises(KaldiError, match=r"final\.mdl, which is missing or damaged"):
        decode(kaldi, damaged, graph, adapted, SPEAKERS, tmp_path)


def test_projection_and_likelihoods_are_kaldis(kaldi, gmm, dnn, relu, relu_smbr, tmp_path):
    raw = np.concatenate([u.features for u in FIRST[:3]])
    (projected,) = gmm.project({"u": raw})
    Runner(kaldi, tmp_path, "Reference").run(
        "cmvn", "compute-cmvn-stats ark:- stats", stdin=matrix_entry("u", raw)
    )
    steps = [
        "apply-cmvn stats",
        "splice-feats --left-context=1 --right-context=1",
        "transform-feats model/final.mat",
    ]
    expected = through_kaldi(kaldi, tmp_path, gmm, raw, *(f"{step} ark:- ark:-" for step in steps))
    np.testing.assert_allclose(projected, expected, atol=1e-4)
    commands = dict.fromkeys([dnn, relu, relu_smbr], forward_command("model", "ark:-"))
    commands[gmm] = "gmm-compute-likes model/final.mdl ark:- ark:-"
    for model, command in commands.items():
        expected = through_kaldi(kaldi, tmp_path, model, projected, command)
        np.testing.assert_allclose(model.log_likelihoods(projected), expected, atol=1e-3, rtol=1e-5)


def test_transitions_and_fmllr_are_kaldis(kaldi, gmm, tmp_path):
    shard = min(gmm.adapted.glob("*.ali"))
    alignments = read_integers(shard.read_bytes())
    stored = dict(read_matrices(shard.with_suffix(".ark")))
    ids = np.concatenate(list(alignments.values()))
    features = np.concatenate([stored[key] for key in alignments]) * np.float32(1.2) + np.float32(0.3)
    runner = Runner(kaldi, tmp_path, "Reference")
    runner.link("model", gmm.folder)
    (tmp_path / "ali").write_bytes(integer_table({"u": ids}))
    pdfs = read_integers(runner.run("pdfs", "ali-to-pdf model/final.mdl ark:ali ark,t:-"))["u"]
    np.testing.assert_array_equal(read_transitions(gmm.folder / "final.mdl").pdfs[ids], pdfs)

    (tmp_path / "feats").write_bytes(matrix_entry("u", features))
    output = runner.run(
        "fmllr",
        "ali-to-post ark:ali ark:-",
        "gmm-post-to-gpost model/final.alimdl ark:feats ark:- ark:-",
        "gmm-est-fmllr-gpost model/final.mdl ark:feats ark:- ark:-",
    )
    model, aligner = (read_mixtures(gmm.folder / name) for name in ("final.mdl", "final.alimdl"))
    ours = accumulate(model, aligner, features, Posteriors.of_path(pdfs)).best_transform()
    np.testing.assert_allclose(ours, dict(read_matrices(output))["u"], atol=1e-3)


def test_arpa_models_as_users_save_them_give_one_graph(kaldi, gmm, adapted, tmp_path, caplog):
    (tmp_path / "a.lm").write_text(ARPA)
    (tmp_path / "b.lm.gz").write_bytes(gzip.compress(ARPA.replace("\n", "\r\n").encode("utf-8-sig")))
    plain, packed = (
        build_graph(kaldi, tmp_path / name[0], gmm, tmp_path / name) for name in ("a.lm", "b.lm.gz")
    )
    assert same_files(plain, packed, "HCLG.fst")
    assert "dropped: unheard" in caplog.text

    def words(graph):
        return [
            w.text for row in decode(kaldi, gmm, graph, adapted, SPEAKERS, tmp_path).values() for w in row
        ]

    assert set(words(plain)) == {"abc", "ce"}
    assert len(words(build_graph(kaldi, tmp_path / "c", gmm, tmp_path / "a.lm", 30.0))) < len(words(plain))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("one two", "not an ARPA"),
        (ARPA.replace("-0.6 ce 0", "ce"), "line 11"),
        (ARPA.replace("c", "C"), "case"),
    ],
)
def test_bad_language_models_are_refused(kaldi, gmm, tmp_path, text, message):
    (tmp_path / "lm").write_text(text)
    with pytest.raises(KaldiError, match=message):
        build_graph(kaldi, tmp_path / "graph", gmm, tmp_path / "lm")
