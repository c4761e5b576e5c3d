"""A stack of restricted Boltzmann machines, by one-step contrastive divergence, with Kaldi's recipe."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import islice

import numpy as np

from kaldi_bridge.checkpoints import Checkpoints
from kaldi_bridge.folders import read_json, remove, write_json
from kaldi_bridge.frames import Frames, in_batches
from kaldi_bridge.network import Component, affine, forward, read_network, sigmoid, write_network
from kaldi_bridge.runner import Runner
from kaldi_bridge.settings import NetworkSettings
from kaldi_bridge.tables import Integers, Matrix, key_of, matrix_entry

_MINIBATCH = 100
_MOMENTUM = 0.9
_L2_PENALTY = 0.0002
# The rate falls to a fifth in this many steps.
_RATE_STEPS, _FRAMES_A_RATE_STEP = 40, 500_000


@dataclass
class _Progress:
    frames: int = 0
    restraint: float = 1.0
    """Of the rate, after the weights came near to exploding."""

    @property
    def rate_step(self) -> int:
        return min(_RATE_STEPS, self.frames // _FRAMES_A_RATE_STEP)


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

    def pools() -> Iterator[Integers]:
        return (pool for epoch in range(epochs) for pool in frames.pools(utterances, [*seed, epoch]))

    if below:
        first = frames.inputs(in_batches(next(pools()))[0])
        activity = forward(below, first).mean(axis=0).clip(1e-4, 1 - 1e-4)
        visible_bias = np.log(activity / (1 - activity))
    kinds = b"gauss bern " if gaussian else b"bern bern "
    machine = Component("Rbm", inputs, settings.units, (weights, visible_bias, hidden_bias), kinds)
    count = epochs * frames.pool_count(utterances)
    checkpoints = Checkpoints(runner, "state.*")
    remaining = islice(pools(), checkpoints.done, None)
    steps = ((map(frames.inputs, in_batches(next(remaining)))) for _ in checkpoints.steps(count))
    if settings.seeded_pretraining:
        below_them = ((forward(below, batch) for batch in batches) for batches in steps)
        layer = _train_seeded(runner, machine, below_them, rate, gaussian, random)
    else:
        layer = _train_with_kaldi(runner, machine, below, steps, rate)
    remove(runner.folder, "*.rbm", "state.*")
    return layer


def _train_with_kaldi(
    runner: Runner,
    machine: Component,
    below: Sequence[Component],
    pools: Iterable[Iterable[Matrix]],
    rate: float,
) -> list[Component]:
    write_network(runner.folder / "below.rbm", below)
    progress = _Progress()
    if (saved := runner.folder / "state.json").exists():
        progress = _Progress(**read_json(saved))
    else:
        write_network(runner.folder / "state.rbm", [machine])

    def entries(batches: Iterable[Matrix]) -> Iterator[bytes]:
        for number, batch in enumerate(batches):
            progress.frames += len(batch)
            yield matrix_entry(key_of(number), batch)

    for batches in pools:
        # The program keeps its momentum at the maximum, and lowers its rate by this option.
        runner.run(
            "rbm",
            f"rbm-train-cd1-frmshuff {runner.kaldi.use_gpu} --binary=true --learn-rate={rate} "
            f"--momentum={0.5 + 0.01 * progress.rate_step:.2f} --l2-penalty={_L2_PENALTY} "
            f"{'--feature-transform=below.rbm' if below else ''} state.rbm ark:- state.rbm",
            stdin=entries(batches),
        )
        write_json(saved, asdict(progress))
    runner.run("convert", "rbm-convert-to-nnet state.rbm -", "nnet-copy - layer.rbm")
    return read_network(runner.folder / "layer.rbm")


def _train_seeded(
    runner: Runner,
    machine: Component,
    pools: Iterable[Iterable[Matrix]],
    rate: float,
    gaussian: bool,
    random: np.random.Generator,
) -> list[Component]:
    arrays, progress = [*machine.arrays, *map(np.zeros_like, machine.arrays)], _Progress()
    if (saved := runner.folder / "state.json").exists():
        earlier, random.bit_generator.state = read_json(saved)
        with np.load(saved.with_suffix(".npz")) as stored:
            arrays, progress = list(stored.values()), _Progress(**earlier)
    for batches in pools:
        _update(arrays[:3], arrays[3:], progress, batches, rate, gaussian, random)
        np.savez(saved.with_suffix(".npz"), *arrays)
        write_json(saved, [asdict(progress), random.bit_generator.state])
    return [affine(arrays[0], arrays[2]), Component("Sigmoid", machine.outputs, machine.outputs)]


def _update(
    arrays: Sequence[Matrix],
    velocities: Sequence[Matrix],
    progress: _Progress,
    batches: Iterable[Matrix],
    rate: float,
    gaussian: bool,
    random: np.random.Generator,
) -> None:
    """The updates of `rbm-train-cd1-frmshuff`, in place."""
    weights, visible_bias, hidden_bias = arrays
    minibatches = (
        batch[start : start + _MINIBATCH]
        for batch in batches
        for start in range(0, len(batch) - _MINIBATCH + 1, _MINIBATCH)
    )
    for data in minibatches:
        step = rate * progress.restraint * (0.5 - 0.01 * progress.rate_step)
        progress.frames += _MINIBATCH
        hidden = sigmoid(data @ weights.T + hidden_bias)
        sampled = (hidden > random.random(hidden.shape, np.float32)).astype(np.float32)
        rebuilt: Matrix = sampled @ weights + visible_bias
        if not gaussian:
            rebuilt = sigmoid(rebuilt)
        elif (shrink := float(data.std() / rebuilt.std())) < 0.5:
            # The weights are about to explode.
            for array, velocity in zip(arrays, velocities, strict=True):
                array *= shrink
                velocity[:] = 0
            progress.restraint *= 0.9
            continue
        echoed = sigmoid(rebuilt @ weights.T + hidden_bias)
        hidden *= step / _MINIBATCH
        echoed *= step / _MINIBATCH
        changes = (
            hidden.T @ data - echoed.T @ rebuilt - step * _L2_PENALTY * weights,
            step * (data - rebuilt).mean(axis=0),
            (hidden - echoed).sum(axis=0),
        )
        for array, velocity, change in zip(arrays, velocities, changes, strict=True):
            velocity *= _MOMENTUM
            velocity += change
            array += velocity
