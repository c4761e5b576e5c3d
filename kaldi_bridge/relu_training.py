"""Train a stack of ReLU layers in process, and write it for nnet1, which has no optimiser as good as Adam."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from kaldi_bridge.adam import adam_step
from kaldi_bridge.checkpoints import Checkpoints
from kaldi_bridge.errors import KaldiError
from kaldi_bridge.folders import read_json, remove, write_json
from kaldi_bridge.frames import Frames, in_batches
from kaldi_bridge.network import Component, affine, rectifier, softmax, write_network
from kaldi_bridge.runner import Runner
from kaldi_bridge.settings import NetworkSettings
from kaldi_bridge.tables import Integers, Matrix

type Layers = Sequence[tuple[Matrix, Matrix]]
"""Each layer's weights, outputs × inputs, and its bias."""

_RISING_SHARE = 0.15
_MAPS_A_MINIBATCH = 16


def train_relu(frames: Frames, classes: int | None, settings: NetworkSettings, runner: Runner) -> None:
    """Write `final.nnet` and `epochs.json`. Without `classes`, the targets are vectors to regress on."""
    folder, count = runner.folder, frames.count(frames.utterances)
    sizes = [frames.width, *[settings.units] * settings.layers, classes or frames.targets.shape[1]]
    checkpoints = Checkpoints(runner, "state.npy", "pools.json")
    state = np.load(folder / "state.npy") if checkpoints.done else initial_state(sizes, settings.seed)
    history = read_json(folder / "pools.json") if checkpoints.done else []
    weights, gradient, mean, square = state
    layers, gradients = layers_in(weights, sizes), layers_in(gradient, sizes)
    step, seen = (sum(pool[key] for pool in history) for key in ("steps", "frames"))
    pools = itertools.islice(_pools(frames, settings), checkpoints.done, None)
    with threadpool_limits(runner.threads):
        for number in checkpoints.steps(settings.max_epochs * frames.pool_count(frames.utterances)):
            (epoch, pool), random = next(pools), np.random.default_rng([settings.seed, 3, number])
            batches, loss = in_batches(pool, settings.minibatch), 0.0
            for rows in batches:
                inputs = _jittered(frames.inputs(rows), len(frames.mean), settings, random)
                targets = frames.targets[rows, 0] if classes else frames.targets[rows]
                loss += backpropagate(layers, gradients, inputs, targets, settings, random)
                step, seen = step + 1, seen + len(rows)
                rate = settings.learning_rate * _one_cycle(seen / (count * settings.max_epochs))
                adam_step(weights, gradient, mean, square, rate, settings.weight_decay, step)
            if not math.isfinite(loss):
                raise KaldiError(f"{runner.stage} diverged. Lower the learning rate.")
            history.append({"epoch": epoch, "steps": len(batches), "frames": len(pool), "loss": loss})
            np.save(folder / "state.npy", state)
            write_json(folder / "pools.json", history)
    by_epoch = itertools.groupby(history, lambda pool: pool["epoch"])
    losses = [{"epoch": epoch, "loss": sum(pool["loss"] for pool in own) / count} for epoch, own in by_epoch]
    write_json(folder / "epochs.json", losses)
    write_network(folder / "final.nnet", components(layers, classifies=bool(classes)))
    remove(folder, "state.npy", "pools.json")


def initial_state(sizes: Sequence[int], seed: int) -> Matrix:
    """Four rows: the weights, their gradient, and Adam's two moments."""
    count = sum((inputs + 1) * outputs for inputs, outputs in itertools.pairwise(sizes))
    state, random = np.zeros((4, count), np.float32), np.random.default_rng(seed)
    for weights, _ in layers_in(state[0], sizes):
        weights[:] = random.uniform(-1, 1, weights.shape) / math.sqrt(weights.shape[1])
    return state


def layers_in(values: Matrix, sizes: Sequence[int]) -> Layers:
    """Views of one vector."""
    layers = []
    for inputs, outputs in itertools.pairwise(sizes):
        weights, bias, values = np.split(values, [inputs * outputs, (inputs + 1) * outputs])
        layers.append((weights.reshape(outputs, inputs), bias))
    return layers


def components(layers: Layers, classifies: bool) -> list[Component]:
    network = [part for weights, bias in layers for part in (affine(weights, bias), rectifier(len(bias)))]
    outputs = network.pop().outputs
    return [*network, Component("Softmax", outputs, outputs)] if classifies else network


def backpropagate(
    layers: Layers,
    gradients: Layers,
    inputs: Matrix,
    targets: Matrix,
    settings: NetworkSettings,
    random: np.random.Generator,
) -> float:
    """The summed loss: cross-entropy for a vector of classes, or else half the squared error.

    `gradients` is given that of the loss per frame of a whole minibatch.
    """
    dropped = int(256 * settings.dropout)
    scale = np.float32(256 / (256 - dropped))
    below: list[Matrix] = []
    for weights, bias in layers:
        if below:
            kept = np.frombuffer(random.bytes(inputs.size), np.uint8).reshape(inputs.shape) >= dropped
            inputs *= kept & (inputs > 0)
            inputs *= scale
        below.append(inputs)
        inputs = inputs @ weights.T
        inputs += bias
    if targets.ndim == 1:
        # With a floor, since smaller probabilities would make subnormal gradients.
        error, right = softmax(inputs) + np.float32(1e-20), (np.arange(len(targets)), targets.astype(int))
        loss = -np.log(error[right]).sum()
        error[right] -= 1
    else:
        error = inputs - targets
        loss = np.square(error).sum() / 2
    error /= settings.minibatch
    for (weights, _), (by_weights, by_bias) in zip(layers[::-1], gradients[::-1], strict=True):
        inputs = below.pop()
        np.matmul(error.T, inputs, out=by_weights)
        error.sum(axis=0, out=by_bias)
        if below:
            error = error @ weights
            error *= inputs > 0
            error *= scale
    return float(loss)


def _pools(frames: Frames, settings: NetworkSettings) -> Iterator[tuple[int, Integers]]:
    for epoch in range(1, settings.max_epochs + 1):
        yield from ((epoch, pool) for pool in frames.pools(frames.utterances, [settings.seed, 2, epoch]))


def _jittered(
    inputs: Matrix, dimension: int, settings: NetworkSettings, random: np.random.Generator
) -> Matrix:
    """In place. All the frames that are spliced into a row pass through the same affine map."""
    windows = inputs.reshape(len(inputs), -1, dimension)
    for part in np.array_split(windows, _MAPS_A_MINIBATCH):
        vectors = part.reshape(-1, dimension)
        vectors += vectors @ (settings.jitter * random.standard_normal((dimension, dimension), np.float32))
    windows += settings.offset_jitter * random.standard_normal((len(inputs), 1, dimension), np.float32)
    return inputs


def _one_cycle(share: float) -> float:
    """Of the peak rate, when this share of training is done."""
    falling = (share - _RISING_SHARE) / (1 - _RISING_SHARE)
    return share / _RISING_SHARE if falling < 0 else (1 + math.cos(math.pi * falling)) / 2
