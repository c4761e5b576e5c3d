"""Train a stack of sigmoid layers by Kaldi's nnet1 recipe. Every layer and every epoch is a stage."""

import functools
import itertools
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from kaldi_bridge.checkpoints import Checkpoints
from kaldi_bridge.errors import KaldiError
from kaldi_bridge.folders import Stages, read_json, remove, write_json
from kaldi_bridge.frames import Frames, in_batches
from kaldi_bridge.network import Component, affine, read_network, write_network
from kaldi_bridge.pretraining import pretrain_layer
from kaldi_bridge.progress import reporting
from kaldi_bridge.runner import Runner
from kaldi_bridge.settings import NetworkSettings
from kaldi_bridge.tables import Integers, Matrix, key_of, matrix_entry, posterior_entry

_POOLS_A_STEP = 4


def train_sigmoid(
    stages: Stages, frames: Frames, classes: int | None, settings: NetworkSettings
) -> tuple[Path, list[dict[str, float]]]:
    """The stage that has the best `final.nnet`, and each epoch's figures."""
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
    return best, history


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
        checkpoints = Checkpoints(runner, "final.nnet", "losses.json")
        losses = read_json(runner.folder / "losses.json") if checkpoints.done else []
        pools = self.frames.pools(self.training, [self.settings.seed, 2, number])
        parts = itertools.islice(
            itertools.batched(pools, _POOLS_A_STEP, strict=False), checkpoints.done, None
        )
        for step in checkpoints.steps(math.ceil(self.frames.pool_count(self.training) / _POOLS_A_STEP)):
            part, models = next(parts), f"{'' if step else 'previous/'}final.nnet final.nnet"
            losses.append((self._pass(runner, f"train.{step}", part, options, models), sum(map(len, part))))
            write_json(runner.folder / "losses.json", losses)
        loss = sum(mean * frames for mean, frames in losses) / self.frames.count(self.training)
        report = {"epoch": number, "rate": rate, "loss": loss, "held_out_loss": self._validate(runner)}
        write_json(runner.folder / "epoch.json", report)

    def _validate(self, runner: Runner) -> float:
        pools = self.frames.pools(self.held_out, [self.settings.seed, 2, 0])
        return self._pass(runner, "validate", pools, "--cross-validate=true", "final.nnet")

    def _pass(self, runner: Runner, log: str, pools: Iterable[Integers], options: str, models: str) -> float:
        order = (rows for pool in pools for rows in in_batches(pool))
        batches = [(key_of(number), rows) for number, rows in enumerate(order)]
        with (runner.folder / "targets").open("wb") as file:
            file.writelines(self._targets(key, rows) for key, rows in batches)
        shown = reporting(f"{runner.stage}, in {log}", batches, len(batches))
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
