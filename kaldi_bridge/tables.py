"""Kaldi's archives, as bytes, and keys that are safe in them."""

import io
import math
import struct
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kaldi_bridge.errors import KaldiError

Matrix = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
ALL_ROWS = slice(None)

_MATRIX_HEADER = struct.Struct("<3sbibi")
_BLOCK_ROWS = 256


def checked_features(name: str, features: Matrix, columns: int | None = None) -> Matrix:
    """An utterance's features as float32, frames by coefficients."""
    matrix = np.asarray(features, np.float32)
    if matrix.ndim != 2:
        raise KaldiError(f"The features of {name} must be frames × coefficients, not {matrix.shape}.")
    if columns is not None and len(matrix) and matrix.shape[1] != columns:
        raise KaldiError(f"The features of {name} have {matrix.shape[1]} coefficients, not {columns}.")
    if not np.isfinite(matrix).all():
        raise KaldiError(f"The features of {name} hold NaN or infinity.")
    return matrix


def with_frames(features: Mapping[str, Matrix]) -> list[str]:
    return [name for name, matrix in features.items() if len(matrix)]


def by_speaker(names: Iterable[str], speakers: Mapping[str, str]) -> dict[str, list[str]]:
    """Each speaker's utterances, in an order that does not depend on the order given."""
    groups: dict[str, list[str]] = {}
    for name in sorted(names):
        if name not in speakers:
            raise KaldiError(f"Utterance {name} has no speaker.")
        groups.setdefault(speakers[name], []).append(name)
    return dict(sorted(groups.items()))


def key_of(number: int) -> str:
    """What Kaldi sees in place of a user's id. Keys sort as their numbers do."""
    return f"{number:09d}"


def array_bytes(array: Matrix) -> bytes:
    """A vector or a matrix in Kaldi's binary form."""
    sizes = b"".join(struct.pack("<bi", 4, size) for size in array.shape)
    return (b"FV " if array.ndim == 1 else b"FM ") + sizes + array.astype("<f4", copy=False).tobytes()


def read_array(data: bytes | bytearray, start: int) -> tuple[Matrix, int]:
    """The binary vector or matrix at `start`, and where it ends."""
    axes = 1 if data[start : start + 2] == b"FV" else 2
    shape = struct.unpack_from("<" + "xi" * axes, data, start + 3)
    start += 3 + 5 * axes
    array = np.frombuffer(data, "<f4", math.prod(shape), start).reshape(shape)
    return array, start + array.nbytes


def matrix_entry(key: str, matrix: Matrix) -> bytes:
    return f"{key} \0B".encode() + array_bytes(matrix)


def matrix_header(key: str, rows: int, columns: int) -> bytes:
    """What stands before the float32 values of an entry."""
    return f"{key} \0B".encode() + _MATRIX_HEADER.pack(b"FM ", 4, rows, 4, columns)


def row_blocks(rows: int, size: int = _BLOCK_ROWS) -> list[slice]:
    """By default small enough for the processor's cache."""
    return [slice(start, min(rows, start + size)) for start in range(0, rows, size)]


def stream_matrices(
    archive: IO[bytes], rows_at_once: int = _BLOCK_ROWS
) -> Iterator[tuple[str, Iterator[Matrix]]]:
    """Each key, and its matrix in blocks, which go when the next is taken. Keys are from `key_of`."""

    def blocks(rows: int, columns: int) -> Iterator[Matrix]:
        for block in row_blocks(rows, rows_at_once):
            data = archive.read(size := 4 * columns * (block.stop - block.start))
            if len(data) == size:  # Or else the program's exit status says why not.
                yield np.frombuffer(bytearray(data), np.float32).reshape(-1, columns)

    size = len(matrix_header(key_of(0), 0, 0))
    while len(header := archive.read(size)) == size:
        _, _, rows, _, columns = _MATRIX_HEADER.unpack(header[-_MATRIX_HEADER.size :])
        yield header.split()[0].decode(), (unread := blocks(rows, columns))
        deque(unread, maxlen=0)


def posterior_entry(key: str, indices: Integers, weights: Matrix) -> bytes:
    """Posteriors with equally many (index, weight) pairs in every frame."""
    pair = np.dtype([("a", "i1"), ("index", "<i4"), ("b", "i1"), ("weight", "<f4")])
    frames = np.empty(len(weights), [("c", "i1"), ("count", "<i4"), ("pairs", pair, weights.shape[1:])])
    pairs = frames["pairs"]
    frames["c"] = pairs["a"] = pairs["b"] = 4
    frames["count"], pairs["index"], pairs["weight"] = weights.shape[1], indices, weights
    return f"{key} \0B".encode() + struct.pack("<bi", 4, len(frames)) + frames.tobytes()


class Posteriors(NamedTuple):
    """A weight for each pair of a frame and an index."""

    frames: Integers
    indices: Integers
    weights: Matrix

    @classmethod
    def of_path(cls, indices: Integers) -> Posteriors:
        return cls(np.arange(len(indices)), indices, np.ones(len(indices)))


def read_posteriors(data: bytes) -> Iterator[tuple[str, Posteriors]]:
    """A binary archive. After each key, every value is a size byte and four more."""
    position = 0
    while position < len(data):
        start = data.index(b" \0B", position) + 3
        cells: Integers = np.ndarray((len(data) - start) // 5, "<i4", data, start + 1, (5,))
        heads, cell = [], 1
        for _ in range(cells[0]):
            heads.append(cell)
            cell += 1 + 2 * cells.item(cell)
        pairs = np.delete(cells[:cell], [0, *heads])
        frames = np.repeat(np.arange(len(heads)), cells[heads])
        yield data[position : start - 3].decode(), Posteriors(frames, pairs[::2], pairs[1::2].view("<f4"))
        position = start + 5 * cell


def read_matrices(source: Path | bytes) -> Iterator[tuple[str, Matrix]]:
    import kaldiio

    with source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as archive:
        yield from kaldiio.load_ark(archive)


def integer_table(rows: Mapping[str, Sequence[int] | Integers]) -> bytes:
    return "".join(f"{key} {' '.join(map(str, row))}\n" for key, row in rows.items()).encode()


def read_integers(text: bytes) -> dict[str, Integers]:
    """A text archive of integer vectors."""
    rows = (line.replace(b";", b"").strip().partition(b" ") for line in text.splitlines())
    return {key.decode(): np.fromstring(numbers, np.int32, sep=" ") for key, _, numbers in rows}


def read_symbols(path: Path) -> dict[int, str]:
    """An OpenFst symbol table, by number."""
    rows = (line.split() for line in path.read_bytes().splitlines())
    return {int(number): symbol.decode() for symbol, number in rows}


def write_lines(path: Path, lines: Iterable[object]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
