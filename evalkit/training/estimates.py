"""What a model will cost to train.

The rates were measured on one core of an AMD EPYC. Those of matrix products are measured here and now.
"""

import functools
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from kaldi_bridge.data import FRAMES_AN_HOUR
from kaldi_bridge.parallel import threads_for
from kaldi_bridge.progress import duration
from kaldi_bridge.settings import GmmSettings, NetworkSettings, SmbrSettings, StageSettings
from kaldi_bridge.whole_word import WholeWordSettings

GRAPH_BYTES = 320
"""Of HCLG, for each n-gram."""

_GB = 1e9
_PYTHON_BYTES = 0.4 * _GB
_FEATURE_BYTES_AN_HOUR = 40 * 4 * FRAMES_AN_HOUR
_STATES_A_LEAF = 0.82
_THREAD_EFFICIENCY = 0.8
"""Of each thread after the first."""

# CPU seconds for an hour of speech.
_FEATURES = 4.0
_MONOPHONE_ALIGNMENT = 9.0
_ALIGNMENT = 3.4
_STATISTICS, _STATISTICS_A_GAUSSIAN = 0.6, 0.05
_TRANSFORMS = 12.0
_ADAPTATION = 200.0
_LATTICES_A_THOUSAND_TOKENS = 25.0
_BAUM_WELCH = 12.0


class Estimate(NamedTuple):
    kind: str
    seconds: float
    """By the clock."""
    memory: float = _PYTHON_BYTES
    """In bytes, at the peak, for all processes."""
    disk: float = 0.0
    """In bytes, at the peak."""


class Workload(NamedTuple):
    hours: float
    utterances: int
    jobs: int


class Needed(NamedTuple):
    """A model that a system uses."""

    key: object
    """Systems that share the model agree in this and in the estimate."""
    find: Callable[[], object]
    """It returns the model from the store, and so would train it."""
    estimate: Estimate


def describe(estimates: Iterable[Estimate]) -> str:
    """The total, and then a line for each kind of model."""
    kinds: dict[str, list[Estimate]] = {}
    for each in estimates:
        kinds.setdefault(each.kind, []).append(each)
    lines = [f"  {kind:14}{_total(alike)}" for kind, alike in kinds.items()]
    total = _total([each for alike in kinds.values() for each in alike])
    return "\n".join([f"Training will take about {total}.", *lines])


def _total(estimates: list[Estimate]) -> str:
    _, seconds, memory, disk = zip(*estimates, strict=True)
    return (
        f"{duration(sum(seconds))}, {max(memory) / _GB:.1f} GB of memory and {sum(disk) / _GB:.1f} GB of disk"
    )


def gmm_estimate(settings: GmmSettings, work: Workload) -> Estimate:
    def stage(sizes: StageSettings, rest: float) -> float:
        hours = work.hours * min(1, (sizes.utterances or work.utterances) / work.utterances)
        statistics = _STATISTICS + _STATISTICS_A_GAUSSIAN * sizes.gaussians / (sizes.leaves or 130)
        # Each iteration also starts programs, and sums the statistics of all shards on one core.
        serial = 0.05 + 2e-6 * sizes.gaussians * min(20, 1 + 2 * hours)
        return hours * (sizes.iterations * statistics + rest) / work.jobs + sizes.iterations * serial

    seconds = (
        work.hours * (_FEATURES + _MONOPHONE_ALIGNMENT / work.jobs)
        + stage(settings.mono, 0.6 * settings.mono.iterations * _MONOPHONE_ALIGNMENT)
        + sum(stage(each, 5 * _ALIGNMENT) for each in settings.deltas)
        + sum(stage(each, 5 * _ALIGNMENT + _TRANSFORMS) for each in (settings.lda, settings.sat))
    )
    memory = _PYTHON_BYTES + 2000 * work.utterances + work.jobs * (0.1 * _GB + 2500 * settings.sat.gaussians)
    statistics = 650 * settings.sat.gaussians * min(64, 2 + 4 * work.hours)
    return Estimate("gmm", seconds, memory, 4.5 * work.hours * _FEATURE_BYTES_AN_HOUR + statistics)


def graph_estimate(ngrams: int) -> Estimate:
    return Estimate("graph", 1 + 1.4e-4 * ngrams, _PYTHON_BYTES + 2200 * ngrams, 700 * ngrams)


def mapping_estimate(graph_bytes: int) -> Estimate:
    return Estimate(
        "mapped_graph", 1 + 2e-8 * graph_bytes, _PYTHON_BYTES + 2.5 * graph_bytes, 2.2 * graph_bytes
    )


def rescorer_estimate(ngrams: int) -> Estimate:
    return Estimate("rescorer", 1 + 8e-6 * ngrams, _PYTHON_BYTES + 150 * ngrams, 30 * ngrams)


def ngram_estimate(words: int) -> Estimate:
    """For a model of a text of so many words."""
    return Estimate("ngram", 2 + 1.5e-5 * words, _PYTHON_BYTES + 150 * words, 60 * words)


def dnn_estimate(settings: NetworkSettings, gmm: GmmSettings, work: Workload) -> Estimate:
    return _network_estimate("dnn", settings, gmm.dimension, _states(gmm), work)


def autoencoder_estimate(settings: NetworkSettings, gmm: GmmSettings, work: Workload) -> Estimate:
    """Its speech is first adapted without transcripts, in noise and clean."""
    network = _network_estimate("autoencoder", settings, gmm.dimension, gmm.dimension, work)
    seconds = network.seconds + 2 * work.hours * _ADAPTATION / work.jobs
    return network._replace(seconds=seconds, disk=2 * network.disk)


def smbr_estimate(settings: SmbrSettings, dnn: NetworkSettings, gmm: GmmSettings, work: Workload) -> Estimate:
    hours, weights = (
        min(work.hours, settings.hours or work.hours),
        sum(_layers(dnn, gmm.dimension, _states(gmm))),
    )
    forward = 2 * weights * hours * FRAMES_AN_HOUR / _flops()
    search = hours * _LATTICES_A_THOUSAND_TOKENS * settings.search.max_active / 1000
    epochs = settings.epochs * (3.5 * forward / _speed_up(dnn, work) + 10 * hours)
    seconds = (2 * forward + search) / work.jobs + epochs + forward * min(1, 2000 / work.utterances)
    memory = _PYTHON_BYTES + work.jobs * (0.1 * _GB + 12 * weights)
    return Estimate("smbr", seconds, memory, 0.05 * _GB * hours + 4 * weights * (settings.epochs + 2))


def whole_word_estimate(settings: WholeWordSettings, work: Workload) -> Estimate:
    passes, features = sum(each.passes for each in settings.rounds), work.hours * _FEATURE_BYTES_AN_HOUR
    seconds = work.hours * (_FEATURES + passes * _BAUM_WELCH / work.jobs) + 0.1 * passes
    return Estimate("whole_word", seconds, _PYTHON_BYTES + 3 * features, features)


def _network_estimate(
    kind: str, settings: NetworkSettings, dimension: int, outputs: int, work: Workload
) -> Estimate:
    layers = _layers(settings, dimension, outputs)
    # A step has three matrix products for each layer, and one of an RBM has five.
    products: float = 3 * sum(layers) * settings.max_epochs
    if settings.activation == "sigmoid":
        rbms = sum(5 * size + sum(layers[:index]) for index, size in enumerate(layers[:-1])) + 5 * layers[0]
        products = 1.5 * (products + settings.pretrain_epochs * rbms)
    seconds = 1.25 * 2 * products * work.hours * FRAMES_AN_HOUR / _flops() / _speed_up(settings, work)
    disk = work.hours * _FEATURE_BYTES_AN_HOUR + 4 * sum(layers) * max(12, settings.max_epochs)
    return Estimate(kind, 2 + seconds, _PYTHON_BYTES + 0.1 * _GB + 32 * sum(layers), disk)


def _layers(settings: NetworkSettings, dimension: int, outputs: int) -> list[int]:
    """The weights of each."""
    below = [dimension * (2 * settings.splice + 1), *[settings.units] * (settings.layers - 1), outputs]
    return [settings.units * size for size in below]


def _states(gmm: GmmSettings) -> int:
    return round(_STATES_A_LEAF * (gmm.sat.leaves or 0))


def _speed_up(settings: NetworkSettings, work: Workload) -> float:
    return (threads_for(settings.units, work.jobs) - 1) ** 0.85 * _THREAD_EFFICIENCY + 1


@functools.cache
def _flops() -> float:
    """Of one core, in single precision."""
    matrix, times = np.ones((512, 512), np.float32), []
    with threadpool_limits(1):
        for _ in range(5):
            start = time.perf_counter()
            matrix @ matrix
            times.append(time.perf_counter() - start)
    return 2 * len(matrix) ** 3 / min(times)
