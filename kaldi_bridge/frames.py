"""A network's training frames: on disk, and served spliced, standardised and shuffled from a seed.

Kaldi's own shuffling takes no seed, so its trainer is given frames that are already shuffled.
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from kaldi_bridge.errors import KaldiError
from kaldi_bridge.folders import read_json, write_json
from kaldi_bridge.tables import Integers, Matrix

_SHUFFLED_TOGETHER = 500_000
_BATCH = 4000
_LEAST_SPEAKERS = 20


def write_frames(folder: Path, utterances: Iterable[tuple[str, Matrix, Matrix]]) -> None:
    """Store each (speaker, features, targets). Targets are frames × values."""
    speakers, lengths = [], []
    moments = np.zeros(())
    with (folder / "features").open("wb") as inputs, (folder / "targets").open("wb") as outputs:
        for speaker, features, targets in utterances:
            inputs.write(features.astype(np.float32).tobytes())
            outputs.write(targets.astype(np.float32).tobytes())
            speakers.append(speaker)
            lengths.append(len(features))
            moments = moments + np.stack([features, np.square(features)]).sum(axis=1, dtype=np.float64)
    if len(lengths) < 2:
        raise KaldiError("A network needs at least two utterances: one to train on, and one to hold out.")
    mean, square = np.divide(moments, sum(lengths))
    deviation = np.sqrt(np.maximum(square - mean**2, 1e-10))
    index = {"speakers": speakers, "lengths": lengths, "mean": mean.tolist(), "deviation": deviation.tolist()}
    write_json(folder / "index.json", index)


def in_batches(rows: Integers, size: int = _BATCH) -> list[Integers]:
    return np.split(rows, range(size, len(rows), size))


class Frames:
    def __init__(self, folder: Path, context: int) -> None:
        index = read_json(folder / "index.json")
        self._speakers = index["speakers"]
        self._lengths = np.array(index["lengths"])
        self._ends = self._lengths.cumsum()
        self._offsets = np.arange(-context, context + 1)
        self.mean, self.deviation = (np.array(index[name], np.float32) for name in ("mean", "deviation"))
        self._folder = folder
        self._map()
        self.width = len(self._offsets) * len(self.mean)
        self.utterances = np.arange(len(self._lengths))

    def _map(self) -> None:
        """Afresh, so that the pages which were read do not count as this process's memory."""
        self.features, self.targets = (
            np.memmap(self._folder / name, np.float32, "r").reshape(self._ends[-1], -1)
            for name in ("features", "targets")
        )

    def split(self, held_out: float, seed: int) -> tuple[Integers, Integers]:
        """Utterances to train on and to hold out: by speaker, unless speakers are too few to spare."""
        names, groups = np.unique(self._speakers, return_inverse=True)
        if len(names) < _LEAST_SPEAKERS:
            groups = np.arange(len(groups))
        count = int(groups.max()) + 1
        chosen = np.random.default_rng(seed).permutation(count)[
            : min(count - 1, max(1, round(held_out * count)))
        ]
        is_held = np.isin(groups, chosen)
        return np.flatnonzero(~is_held), np.flatnonzero(is_held)

    def count(self, utterances: Integers) -> int:
        return int(self._lengths[utterances].sum())

    def pool_count(self, utterances: Integers) -> int:
        return min(len(utterances), 1 + self.count(utterances) // _SHUFFLED_TOGETHER)

    def pools(self, utterances: Integers, seed: Sequence[int]) -> Iterator[Integers]:
        """Frame numbers in random order. They are shuffled a pool at a time, which memory can hold."""
        random = np.random.default_rng(seed)
        for pool in np.array_split(random.permutation(utterances), self.pool_count(utterances)):
            spans = [np.arange(self._ends[u] - self._lengths[u], self._ends[u]) for u in pool]
            self._map()
            yield random.permutation(np.concatenate(spans))

    def inputs(self, rows: Integers) -> Matrix:
        owners = np.searchsorted(self._ends, rows, side="right")[:, None]
        ends = self._ends[owners]
        neighbours = np.clip(rows[:, None] + self._offsets, ends - self._lengths[owners], ends - 1)
        spliced = np.take(self.features, neighbours, axis=0).reshape(len(rows), -1)
        spliced -= np.tile(self.mean, len(self._offsets))
        spliced *= np.tile(1 / self.deviation, len(self._offsets))
        return spliced
