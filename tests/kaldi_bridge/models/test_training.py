"""Training repeats, resumes and refuses what it should."""

import contextlib
import dataclasses
import pickle
import re
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from kaldi_bridge import KaldiError, checkpoints, frames, smbr_training
from kaldi_bridge.gmm_training import train_gmm
from kaldi_bridge.network_training import train_autoencoder, train_dnn
from kaldi_bridge.runner import Runner
from kaldi_bridge.smbr_training import train_smbr
from kaldi_bridge.statistics import gather_statistics
from tests.kaldi_bridge.toy_speech import (
    GMM,
    LEXICON,
    NETWORK,
    RELU,
    SMBR,
    same_files,
    speak,
    training_set,
)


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


def test_statistics_are_kaldis(kaldi, gmm, tmp_path):
    shutil.copy(gmm.folder / "final.mdl", tmp_path)
    for shard in (0, 1):
        shutil.copy(gmm.adapted / f"{shard}.ark", tmp_path / f"{shard}.feats")
        lines = (gmm.adapted / f"{shard}.ali").read_text().splitlines(keepends=True)
        (tmp_path / f"{shard}.ali").write_text("".join(lines[1:]))
    runner = Runner(kaldi, tmp_path, "Reference")
    for shard in (0, 1):
        runner.run("theirs", f"gmm-acc-stats-ali final.mdl ark:{shard}.feats ark:{shard}.ali {shard}.acc")
    (tmp_path / "ours").write_bytes(b"".join(gather_statistics(tmp_path, [0, 1], map)))
    texts = (runner.run("sum", f"gmm-sum-accs --binary=false - {files}") for files in ("0.acc 1.acc", "ours"))
    theirs, ours = (np.array(re.findall(rb"(?<= )-?\d[\d.e+-]*", text), float) for text in texts)
    np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=2e-3)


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


def test_a_wide_network_trains_on_threads_and_repeats(kaldi, gmm, tmp_path):
    wide = dataclasses.replace(NETWORK, layers=1, units=512, max_epochs=1)
    first, second = (train_dnn(kaldi, tmp_path / name, gmm, wide, jobs=2) for name in "ab")
    assert first.units == 512
    assert same_files(first, second, "final.nnet")
