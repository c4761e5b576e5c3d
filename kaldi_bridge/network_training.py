"""Train an nnet1 network by frames: the cross-entropy DNN, and the denoising autoencoder."""

import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from kaldi_bridge.data import Index, shards_of
from kaldi_bridge.errors import KaldiError
from kaldi_bridge.folders import Stages, build_folder, copy_files, read_json, write_json
from kaldi_bridge.frames import Frames, write_frames
from kaldi_bridge.install import SUMMARY
from kaldi_bridge.locate import Kaldi
from kaldi_bridge.models import Autoencoder, DnnModel, GmmModel, write_priors
from kaldi_bridge.network import input_transform, write_network
from kaldi_bridge.parallel import threads_for
from kaldi_bridge.relu_training import train_relu
from kaldi_bridge.runner import Runner
from kaldi_bridge.settings import NetworkSettings
from kaldi_bridge.sigmoid_training import train_sigmoid
from kaldi_bridge.tables import (
    Matrix,
    checked_features,
    read_integers,
    read_matrices,
)
from kaldi_bridge.transitions import read_transitions


def train_dnn(
    kaldi: Kaldi, folder: Path, gmm: GmmModel, settings: NetworkSettings, *, jobs: int = 1
) -> DnnModel:
    """Train on the adapted features and alignments that the GMM's training left in its folder.

    A wide network uses `jobs` threads, whose number changes its last bits.
    """

    def finish(target: Path, frames: Frames) -> None:
        copy_files(gmm.folder, target, "final.mdl", "tree")
        counts = np.bincount(frames.targets[:, 0].astype(int), minlength=gmm.summary["states"])
        write_priors(target, counts.astype(float))

    def build(stages: Stages) -> Path:
        return _train(stages, _aligned_frames(gmm), gmm.summary["states"], settings, finish, jobs)

    return DnnModel(build_folder(kaldi, folder, "Training the DNN", settings, build))


def train_autoencoder(
    kaldi: Kaldi,
    folder: Path,
    pairs: Iterable[tuple[str, Matrix, Matrix]],
    settings: NetworkSettings,
    *,
    jobs: int = 1,
) -> Autoencoder:
    """Minimise the squared error on each utterance's (speaker, noisy features, clean features)."""

    def checked() -> Iterator[tuple[str, Matrix, Matrix]]:
        columns = None
        for number, (speaker, noisy, clean) in enumerate(pairs, 1):
            name = f"pair {number} (speaker {speaker})"
            if np.shape(noisy) != np.shape(clean):
                raise KaldiError(
                    f"The features of {name} differ in shape: {np.shape(noisy)}, {np.shape(clean)}."
                )
            if len(noisy):
                yield speaker, checked_features(name, noisy, columns), checked_features(name, clean)
                columns = noisy.shape[1]

    def build(stages: Stages) -> Path:
        return _train(stages, checked(), None, settings, lambda *_: None, jobs)

    return Autoencoder(build_folder(kaldi, folder, "Training the autoencoder", settings, build))


def _aligned_frames(gmm: GmmModel) -> Iterator[tuple[str, Matrix, Matrix]]:
    entries = Index.read(gmm.adapted).entries
    speakers = {entry.key: entry.speaker for entry in entries}
    pdfs = read_transitions(gmm.folder / "final.mdl").pdfs.astype(np.float32)
    for shard in shards_of(entries):
        alignments = read_integers((gmm.adapted / f"{shard}.ali").read_bytes())
        for key, features in read_matrices(gmm.adapted / f"{shard}.ark"):
            if key in alignments:
                yield speakers[key], features, pdfs[alignments[key], None]


def _train(
    stages: Stages,
    utterances: Iterable[tuple[str, Matrix, Matrix]],
    classes: int | None,
    settings: NetworkSettings,
    finish: Callable[[Path, Frames], None],
    jobs: int,
) -> Path:
    """Without `classes`, the targets are vectors to regress on."""
    stages = dataclasses.replace(stages, threads=threads_for(settings.units, jobs))
    frames = Frames(
        stages.run("frames", lambda runner: write_frames(runner.folder, utterances)), settings.splice
    )
    if settings.activation == "relu":
        best = stages.run("epochs", functools.partial(train_relu, frames, classes, settings))
        history = read_json(best / "epochs.json")
    else:
        best, history = train_sigmoid(stages, frames, classes, settings)

    def publish(runner: Runner) -> None:
        copy_files(best, runner.folder, "final.nnet")
        transform = input_transform(settings.splice, frames.mean, frames.deviation)
        write_network(runner.folder / "final.feature_transform", transform)
        finish(runner.folder, frames)
        write_json(runner.folder / SUMMARY, {"kaldi": runner.kaldi.identity, "epochs": history})

    return stages.run("final", publish)
