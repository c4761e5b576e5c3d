"""Train each model once on real Kaldi, and check it against Kaldi's own programs."""

import contextlib
import dataclasses
import gzip
import os
import pickle
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

from kaldi_bridge import KaldiError, checkpoints, frames, smbr_training
from kaldi_bridge.alignment import align
from kaldi_bridge.decoding import adapt, decode
from kaldi_bridge.fast.graph import map_graph
from kaldi_bridge.fmllr import accumulate, average_speaker
from kaldi_bridge.gmm_training import train_gmm
from kaldi_bridge.graph import build_graph
from kaldi_bridge.mixtures import read_mixtures
from kaldi_bridge.models import DnnModel, GmmModel, forward_command
from kaldi_bridge.network_training import train_autoencoder, train_dnn
from kaldi_bridge.runner import Runner
from kaldi_bridge.settings import AdaptSettings, SearchSettings, SmbrSettings
from kaldi_bridge.smbr_training import train_smbr
from kaldi_bridge.tables import Posteriors, integer_table, matrix_entry, read_integers, read_matrices
from kaldi_bridge.transforms import transform
from kaldi_bridge.transitions import read_transitions
from tests.kaldi_bridge.toy_speech import GMM, LEXICON, NETWORK, RELU, accuracy, speak, tables, training_set

SMBR = SmbrSettings(epochs=3, learning_rate=1e-3, search=SearchSettings(lm_weight=10, beam=8), lattice_beam=4)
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
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / """it's a "path", with: $(odd) | marks"""
    folder.mkdir()
    return folder


@pytest.fixture(scope="module")
def gmm(kaldi, home):
    trained = train_gmm(kaldi, home / "first place", training_set(), LEXICON, GMM, jobs=2)
    return GmmModel(trained.folder.rename(home / "gmm"))


@pytest.fixture(scope="module")
def graph(kaldi, home, gmm):
    return build_graph(kaldi, home / "graph", gmm)


@pytest.fixture(scope="module")
def dnn(kaldi, home, gmm):
    return train_dnn(kaldi, home / "dnn", gmm, NETWORK)


@pytest.fixture(scope="module")
def relu(kaldi, home, gmm):
    return train_dnn(kaldi, home / "relu", gmm, RELU)


@pytest.fixture(scope="module")
def relu_smbr(kaldi, home, gmm, relu):
    settings = dataclasses.replace(SMBR, learning_rate=1e-4, hours=0.02)
    return train_smbr(kaldi, home / "relu smbr", relu, gmm, settings)


@pytest.fixture(scope="module")
def smbr(kaldi, home, gmm, dnn):
    return train_smbr(kaldi, home / "smbr", dnn, gmm, SMBR, jobs=2)


@pytest.fixture(scope="module")
def adapted(kaldi, home, gmm, graph):
    return adapt(kaldi, gmm, graph, FEATURES, SPEAKERS, home / "scratch")


def through_kaldi(kaldi, folder, model, features, *pipeline):
    runner = Runner(kaldi, folder, "Reference")
    runner.link("model", model.folder)
    ((_, matrix),) = read_matrices(runner.run("reference", *pipeline, stdin=matrix_entry("u", features)))
    return matrix


def same_files(first, second, *names):
    return all((first.folder / name).read_bytes() == (second.folder / name).read_bytes() for name in names)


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


def test_a_wide_network_trains_on_threads_and_repeats(kaldi, gmm, tmp_path):
    wide = dataclasses.replace(NETWORK, layers=1, units=512, max_epochs=1)
    first, second = (train_dnn(kaldi, tmp_path / name, gmm, wide, jobs=2) for name in "ab")
    assert first.units == 512
    assert same_files(first, second, "final.nnet")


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


def test_killed_training_resumes_to_the_same_model_on_one_job(kaldi, gmm, tmp_path, caplog):
    folder = tmp_path / "gmm"
    program = "import pickle, sys; function, *arguments = pickle.load(sys.stdin.buffer); function(*arguments)"
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE) as child:
        with child.stdin:
            pickle.dump((train_gmm, kaldi, folder, training_set()[::-1], LEXICON, GMM), child.stdin)
        while child.poll() is None and not list(folder.glob("work/lda.*/final.mdl")):
            time.sleep(0.01)
        child.kill()
    assert child.returncode == -signal.SIGKILL

    def as_on_a_cluster(function, items):
        return [pickle.loads(pickle.dumps(function))(item) for item in items]

    with caplog.at_level("INFO"):
        resumed = train_gmm(kaldi, folder, [], LEXICON, GMM, mapper=as_on_a_cluster)
    assert "mono" not in caplog.text
    assert "sat" in caplog.text
    assert same_files(gmm, resumed, "final.mdl", "final.alimdl", "final.mat", "tree")


@pytest.mark.parametrize("kind", ["gmm", "sigmoid", "relu", "smbr"])
def test_training_that_is_stopped_within_stages_gives_the_same_model(
    kind, kaldi, gmm, dnn, monkeypatch, tmp_path
):
    sampled = dataclasses.replace(GMM, lda=dataclasses.replace(GMM.lda, utterances=60))
    train = {
        "gmm": lambda folder: train_gmm(kaldi, folder, training_set(), LEXICON, sampled),
        "sigmoid": lambda folder: train_dnn(kaldi, folder, gmm, dataclasses.replace(NETWORK, max_epochs=1)),
        "relu": lambda folder: train_dnn(kaldi, folder, gmm, RELU),
        "smbr": lambda folder: train_smbr(kaldi, folder, dnn, gmm, dataclasses.replace(SMBR, epochs=1)),
    }[kind]
    monkeypatch.setattr(frames, "_SHUFFLED_TOGETHER", 2000)
    monkeypatch.setattr(smbr_training, "_FRAMES_A_STEP", 2000)
    whole, save, stops = train(tmp_path / "whole"), checkpoints.Checkpoints._save, []

    def save_and_stop(self, done):
        save(self, done)
        if done in (1, 3):
            stops.append(done)
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoints, "_SECONDS_BETWEEN", 0)
    monkeypatch.setattr(checkpoints.Checkpoints, "_save", save_and_stop)
    resumed = None
    while resumed is None and len(stops) < 20:
        with contextlib.suppress(KeyboardInterrupt):
            resumed = train(tmp_path / "stopped")
    assert 2 <= len(stops) < 20
    assert same_files(whole, resumed, "summary.json", *(path.name for path in whole.folder.glob("final.*")))


def test_smbr_keeps_the_lattices_of_finished_shards(kaldi, gmm, dnn, smbr, tmp_path):
    done = []

    def one_shard(function, shards):
        yield function(shards[0])
        done.append(shards[0])
        if len(shards) > 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_smbr(kaldi, tmp_path, dnn, gmm, SMBR, mapper=one_shard)
    assert same_files(smbr, train_smbr(kaldi, tmp_path, dnn, gmm, SMBR, mapper=one_shard), "final.nnet")
    assert done == [0, 1]


def test_networks_repeat_exactly_and_smbr_improves(kaldi, gmm, dnn, smbr, tmp_path):
    again = train_dnn(kaldi, tmp_path / "dnn", gmm, NETWORK)
    assert same_files(dnn, again, "final.nnet")
    assert same_files(
        smbr, train_smbr(kaldi, tmp_path / "smbr", again, gmm, SMBR), "final.nnet", "prior_counts"
    )
    objectives = smbr.summary["objectives"]
    assert objectives[0] < objectives[1] < objectives[2]


@pytest.mark.parametrize("change", [{"seeded_pretraining": False}, {"pretrain_epochs": 0}])
def test_other_starting_points_learn_too(kaldi, gmm, tmp_path, change):
    epochs = train_dnn(kaldi, tmp_path, gmm, dataclasses.replace(NETWORK, **change)).summary["epochs"]
    assert epochs[-1]["held_out_loss"] < 0.6 * epochs[0]["held_out_loss"]


@pytest.mark.parametrize("network", [NETWORK, RELU])
def test_the_autoencoder_removes_noise(kaldi, tmp_path, network):
    def pairs(seed):
        noisy, clean = (speak("s", 40, 1, noise)[0][seed::2] for noise in (2.0, 0.0))
        return [("s", a.features, b.features) for a, b in zip(noisy, clean, strict=True)]

    settings = dataclasses.replace(network, layers=1, max_epochs=8)
    autoencoder = train_autoencoder(kaldi, tmp_path / "model", pairs(0), settings)
    _, noisy, clean = pairs(1)[0]
    cleaned = autoencoder({"u": noisy})["u"]
    assert np.mean((cleaned - clean) ** 2) < 0.5 * np.mean((noisy - clean) ** 2)
    with pytest.raises(KaldiError, match="differ in shape"):
        train_autoencoder(kaldi, tmp_path / "other", [("s", noisy, clean[1:])], settings)


def test_a_folder_with_other_settings_or_files_is_left_alone(kaldi, gmm, tmp_path):
    with pytest.raises(KaldiError, match="other settings"):
        train_gmm(kaldi, gmm.folder, [], LEXICON, dataclasses.replace(GMM, splice=2))
    (tmp_path / "notes.txt").touch()
    with pytest.raises(KaldiError, match="holds other files"):
        train_gmm(kaldi, tmp_path, [], LEXICON, GMM)


def test_too_many_unalignable_utterances_stop_training(kaldi, tmp_path):
    utterances = training_set()
    utterances[::4] = [dataclasses.replace(u, features=u.features[:9]) for u in utterances[::4]]
    with pytest.raises(KaldiError, match=r"21 of 84 utterances could not be aligned \(1 take,0"):
        train_gmm(kaldi, tmp_path, utterances, LEXICON, GMM)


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
