"""Train an nnet1 network by frames: the cross-entropy DNN, and the denoising autoencoder."""

import dataclasses
import functools
import itertools
import math
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from kaldi_bridge.data import Index, shards_of
from kaldi_bridge.errors import KaldiError
from kaldi_bridge.folders import Stages, build_folder, copy_files, read_json, remove, write_json
from kaldi_bridge.frames import Frames, write_frames
from kaldi_bridge.install import SUMMARY
from kaldi_bridge.locate import Kaldi
from kaldi_bridge.models import Autoencoder, DnnModel, GmmModel, write_priors
from kaldi_bridge.network import Component, affine, input_transform, read_network, write_network
from kaldi_bridge.parallel import threads_for
from kaldi_bridge.pretraining import pretrain_layer
from kaldi_bridge.progress import reporting
from kaldi_bridge.runner import Runner
from kaldi_bridge.settings import NetworkSettings
from kaldi_bridge.tables import (
    Integers,
    Matrix,
    checked_features,
    key_of,
    matrix_entry,
    posterior_entry,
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
    """Every layer and every epoch is a stage. Without `classes`, the targets are vectors to regress on."""
    stages = dataclasses.replace(stages, threads=threads_for(settings.units, jobs))
    frames = Frames(
        stages.run("frames", lambda runner: write_frames(runner.folder, utterances)), settings.splice
    )
    trainer = _Trainer(frames, *frames.split(settings.held_out, settings.seed), classes, settings)
    if (
        frames.count(trainer.held_out) < settings.minibatch
        or frames.count(trainer.training) < settings.minibatch
    ):
        raise KaldiError(f"{stages.title}: too little speech to train on one minibatch and hold out another.")
    hidden: list[Component] = []
    with threadpool_limits(stages.threads):
        for layer in range(1, settings.layers + 1):
            stage = stages.run(f"layer{layer}", functools.partial(trainer.add_layer, hidden))
            hidden = hidden + read_network(stage / "layer.nnet")
    best = stages.run("epoch0", functools.partial(trainer.start, hidden))
    history = [read_json(best / "epoch.json")]
    loss, rate, halving = history[0]["held_out_loss"], settings.learning_rate, False
    for epoch in range(1, settings.max_epochs + 1):
        stage = stages.run(f"epoch{epoch}", functools.partial(trainer.epoch, epoch, rate), previous=best)
        history.append(read_json(stage / "epoch.json"))
        gain = 1 - history[-1]["held_out_loss"] / loss
        if gain > 0:
            best, loss = stage, history[-1]["held_out_loss"]
        if halving and gain < settings.stop_halving:
            break
        halving = halving or gain < settings.start_halving
        rate /= 2 if halving else 1
    if best.name == "epoch0":
        raise KaldiError(
            f"{stages.title} failed: no epoch lowered the held-out loss. Lower the learning rate."
        )

    def publish(runner: Runner) -> None:
        copy_files(best, runner.folder, "final.nnet")
        transform = input_transform(settings.splice, frames.mean, frames.deviation)
        write_network(runner.folder / "final.feature_transform", transform)
        finish(runner.folder, frames)
        write_json(runner.folder / SUMMARY, {"kaldi": runner.kaldi.identity, "epochs": history})

    return stages.run("final", publish)


@dataclass(frozen=True)
class _Trainer:
    frames: Frames
    training: Integers
    held_out: Integers
    classes: int | None
    settings: NetworkSettings

    def add_layer(self, below: list[Component], runner: Runner) -> None:
        units = self.settings.units
        if self.settings.pretrain_epochs:
            layer = pretrain_layer(runner, self.frames, self.training, below, self.settings)
        else:
            random = np.random.default_rng([self.settings.seed, 0, len(below)])
            inputs, scale = (units, 3.5) if below else (self.frames.width, 1.0)
            weights = scale * _glorot(random, units, inputs)
            layer = [affine(weights, random.uniform(-4, 0, units)), Component("Sigmoid", units, units)]
        write_network(runner.folder / "layer.nnet", layer)

    def start(self, hidden: list[Component], runner: Runner) -> None:
        outputs = self.classes or self.frames.targets.shape[1]
        weights = _glorot(np.random.default_rng(self.settings.seed), outputs, self.settings.units)
        top = [affine(weights, np.zeros(outputs), bias_rate=0.1)]
        if self.classes:
            top.append(Component("Softmax", outputs, outputs))
        write_network(runner.folder / "final.nnet", hidden + top)
        write_json(runner.folder / "epoch.json", {"epoch": 0, "held_out_loss": self._validate(runner)})

    def epoch(self, number: int, rate: float, runner: Runner) -> None:
        # Kaldi sums the squared error over coefficients. With their mean, one rate suits both objectives.
        options = f"--learn-rate={rate / self.frames.targets.shape[1]}"
        loss = self._pass(runner, "train", self.training, number, options, "previous/final.nnet final.nnet")
        report = {"epoch": number, "rate": rate, "loss": loss, "held_out_loss": self._validate(runner)}
        write_json(runner.folder / "epoch.json", report)

    def _validate(self, runner: Runner) -> float:
        return self._pass(runner, "validate", self.held_out, 0, "--cross-validate=true", "final.nnet")

    def _pass(
        self, runner: Runner, log: str, utterances: Integers, epoch: int, options: str, models: str
    ) -> float:
        def batches() -> Iterator[tuple[str, Integers]]:
            order = self.frames.batches(utterances, [self.settings.seed, 2, epoch])
            return zip(map(key_of, itertools.count()), order, strict=False)

        with (runner.folder / "targets").open("wb") as file:
            file.writelines(self._targets(key, rows) for key, rows in batches())
        shown = reporting(runner.stage, batches(), self.frames.batch_count(utterances))
        runner.run(
            log,
            f"nnet-train-frmshuff {runner.kaldi.use_gpu} --randomize=false "
            f"--minibatch-size={self.settings.minibatch} {options} "
            f"--objective-function={'xent' if self.classes else 'mse'} ark:- ark,s,cs:targets {models}",
            stdin=(matrix_entry(key, self.frames.inputs(rows)) for key, rows in shown),
        )
        remove(runner.folder, "targets")
        loss = float(re.findall(r"AvgLoss: (\S+)", runner.read_log(log))[-1])
        if not math.isfinite(loss):
            raise KaldiError(
                f"{runner.stage} diverged. Lower the learning rate.\n  Log: {runner.log_path(log)}"
            )
        return loss

    def _targets(self, key: str, rows: Integers) -> bytes:
        targets = self.frames.targets[rows]
        if self.classes:
            return posterior_entry(key, targets.astype(np.int32), np.ones_like(targets))
        return posterior_entry(key, np.arange(targets.shape[1]), targets)


def _glorot(random: np.random.Generator, outputs: int, inputs: int) -> Matrix:
    return random.normal(0, math.sqrt(2 / (inputs + outputs)), (outputs, inputs))
