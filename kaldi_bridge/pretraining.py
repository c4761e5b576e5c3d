"""A stack of restricted Boltzmann machines, by one-step contrastive divergence, with Kaldi's recipe."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from kaldi_bridge.folders import remove
from kaldi_bridge.frames import Frames
from kaldi_bridge.network import Component, affine, forward, read_network, sigmoid, write_network
from kaldi_bridge.progress import reporting
from kaldi_bridge.runner import Runner
from kaldi_bridge.settings import NetworkSettings
from kaldi_bridge.tables import Integers, Matrix, key_of, matrix_entry

_MINIBATCH = 100
_MOMENTUM = 0.9
_L2_PENALTY = 0.0002


def pretrain_layer(
    runner: Runner,
    frames: Frames,
    utterances: Integers,
    below: Sequence[Component],
    settings: NetworkSettings,
) -> list[Component]:
    """One more layer on top of `below`. The first has Gaussian inputs, and the others Bernoulli."""
    gaussian = not below
    seed = [settings.seed, 1, len(below)]
    random = np.random.default_rng(seed)
    inputs = below[-1].outputs if below else frames.width
    weights = 0.1 * random.standard_normal((settings.units, inputs), np.float32)
    visible_bias, hidden_bias = np.zeros(inputs, np.float32), np.zeros(settings.units, np.float32)
    rate, epochs = (0.01, 2 * settings.pretrain_epochs) if gaussian else (0.4, settings.pretrain_epochs)

    def batches() -> Iterator[Matrix]:
        rows = (each for epoch in range(epochs) for each in frames.batches(utterances, [*seed, epoch]))
        return map(frames.inputs, reporting(runner.stage, rows, epochs * frames.batch_count(utterances)))

    if below:
        activity = forward(below, next(batches())).mean(axis=0).clip(1e-4, 1 - 1e-4)
        visible_bias = np.log(activity / (1 - activity))
    kinds = b"gauss bern " if gaussian else b"bern bern "
    machine = Component("Rbm", inputs, settings.units, (weights, visible_bias, hidden_bias), kinds)
    if not settings.seeded_pretraining:
        return _train_with_kaldi(runner, machine, below, batches(), rate)
    _train_seeded(machine, (forward(below, batch) for batch in batches()), rate, gaussian, random)
    return [affine(weights, hidden_bias), Component("Sigmoid", settings.units, settings.units)]


def _train_with_kaldi(
    runner: Runner, machine: Component, below: Sequence[Component], batches: Iterable[Matrix], rate: float
) -> list[Component]:
    write_network(runner.folder / "start.rbm", [machine])
    write_network(runner.folder / "below.rbm", below)
    runner.run(
        "rbm",
        f"rbm-train-cd1-frmshuff {runner.kaldi.use_gpu} --binary=true --learn-rate={rate} "
        f"--l2-penalty={_L2_PENALTY} {'--feature-transform=below.rbm' if below else ''} "
        "start.rbm ark:- final.rbm",
        stdin=map(matrix_entry, map(key_of, itertools.count()), batches, strict=False),
    )
    runner.run("convert", "rbm-convert-to-nnet final.rbm -", "nnet-copy - layer.rbm")
    layer = read_network(runner.folder / "layer.rbm")
    remove(runner.folder, "*.rbm")
    return layer


def _train_seeded(
    machine: Component, batches: Iterable[Matrix], rate: float, gaussian: bool, random: np.random.Generator
) -> None:
    """The updates of `rbm-train-cd1-frmshuff`, in place."""
    weights, visible_bias, hidden_bias = machine.arrays
    velocities = [np.zeros_like(array) for array in machine.arrays]
    minibatches = (
        batch[start : start + _MINIBATCH]
        for batch in batches
        for start in range(0, len(batch) - _MINIBATCH + 1, _MINIBATCH)
    )
    restraint = 1.0
    for number, data in enumerate(minibatches):
        hidden = sigmoid(data @ weights.T + hidden_bias)
        sampled = (hidden > random.random(hidden.shape, np.float32)).astype(np.float32)
        rebuilt: Matrix = sampled @ weights + visible_bias
        if not gaussian:
            rebuilt = sigmoid(rebuilt)
        elif (shrink := float(data.std() / rebuilt.std())) < 0.5:
            # The weights are about to explode.
            for array, velocity in zip(machine.arrays, velocities, strict=True):
                array *= shrink
                velocity[:] = 0
            restraint *= 0.9
            continue
        echoed = sigmoid(rebuilt @ weights.T + hidden_bias)
        # The rate falls to a fifth in 40 steps of 500,000 frames.
        step = rate * restraint * (0.5 - 0.01 * min(40, number * _MINIBATCH // 500_000))
        hidden *= step / _MINIBATCH
        echoed *= step / _MINIBATCH
        changes = (
            hidden.T @ data - echoed.T @ rebuilt - step * _L2_PENALTY * weights,
            step * (data - rebuilt).mean(axis=0),
            (hidden - echoed).sum(axis=0),
        )
        for array, velocity, change in zip(machine.arrays, velocities, changes, strict=True):
            velocity *= _MOMENTUM
            velocity += change
            array += velocity
