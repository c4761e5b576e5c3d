"""What `gmm-acc-stats-ali` gathers, in process: the program spends most of its time on allocation."""

import functools
import itertools
import operator
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kaldi_bridge.mixtures import Mixtures, add_statistics, expand, parse_mixtures
from kaldi_bridge.parallel import Mapper
from kaldi_bridge.tables import Integers, Matrix, array_bytes, read_integers, stream_matrices
from kaldi_bridge.transitions import parse_transitions

_ALL_PARAMETERS = 15


class _Statistics(NamedTuple):
    sums: Matrix
    """For each Gaussian, of `expand`'s rows: the features, their squares and 1."""
    transitions: Integers
    """How often each was taken."""
    likelihood: float


def gather_statistics(folder: Path, shards: Sequence[int], mapper: Mapper) -> Iterator[bytes]:
    """For `gmm-est`: those of `final.mdl` in `folder`, over each shard's `.feats` and `.ali`."""
    data = (folder / "final.mdl").read_bytes()
    model, pdfs = parse_mixtures(data), parse_transitions(data).pdfs
    total = _Statistics(np.zeros(model.weights.shape), np.zeros(len(pdfs), np.int64), 0.0)
    early, waiting = {}, list(shards)
    for shard, found in mapper(functools.partial(_of_shard, folder, model, pdfs), shards):
        # In the shards' order, so that the sums do not depend on which finished first.
        early[shard] = found
        while waiting and waiting[0] in early:
            total = _Statistics(*map(operator.add, total, early.pop(waiting.pop(0)), strict=True))
    return _serialized(total, model)


def _of_shard(folder: Path, model: Mixtures, pdfs: Integers, shard: int) -> tuple[int, _Statistics]:
    alignments, sums = read_integers((folder / f"{shard}.ali").read_bytes()), np.zeros(model.weights.shape)
    likelihood, counts = 0.0, np.zeros(len(pdfs), np.int64)
    with (folder / f"{shard}.feats").open("rb") as archive:
        for key, blocks in stream_matrices(archive, rows_at_once=2**14):
            if (path := alignments.get(key)) is not None:
                expanded = expand(np.concatenate(list(blocks)))
                likelihood += add_statistics(expanded, pdfs[path], model.weights, model.starts, sums)
                counts += np.bincount(path, minlength=len(pdfs))
    return shard, _Statistics(sums, counts, likelihood)


def _serialized(total: _Statistics, model: Mixtures) -> Iterator[bytes]:
    def integer(value: int) -> bytes:
        return struct.pack("<bi", 4, value)

    yield b"\0BDV " + integer(len(total.transitions)) + total.transitions.astype("<f8").tobytes()
    yield b"<NUMPDFS> " + integer(len(model.starts) - 1)
    for first, last in itertools.pairwise(model.starts):
        linear, squares, counts = np.hsplit(total.sums[first:last], [model.dimension, -1])
        yield b"<GMMACCS> <VECSIZE> " + integer(model.dimension) + b"<NUMCOMPONENTS> " + integer(last - first)
        yield b"<FLAGS> " + struct.pack("<bH", -2, _ALL_PARAMETERS)
        yield b"<OCCUPANCY> " + array_bytes(counts[:, 0]) + b"<MEANACCS> " + array_bytes(linear)
        yield b"<DIAGVARACCS> " + array_bytes(squares) + b"</GMMACCS> "
    yield b"<total_like> " + struct.pack("<bd", 8, total.likelihood)
    yield b"<total_frames> " + struct.pack("<bd", 8, total.transitions.sum())
