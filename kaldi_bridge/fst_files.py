"""OpenFst's binary files."""

import struct
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

_MAGIC = 2125659606
_HAS_INPUT_SYMBOLS, _HAS_OUTPUT_SYMBOLS = 1, 2
_SIZES = struct.Struct("<iiQqqq")
"""The version, flags, properties, start state, states and arcs."""
_EXPANDED_AND_MUTABLE = 3

STATE = np.dtype(
    [("final", "<f4"), ("first", "<u4"), ("arcs", "<u4"), ("epsilons", "<u4"), ("unused", "<u4")]
)
ARC = np.dtype([("input", "<i4"), ("output", "<i4"), ("weight", "<f4"), ("next", "<i4")])


class ConstFst(NamedTuple):
    start: int
    states: NDArray[Any]
    arcs: NDArray[Any]


def map_const_fst(path: Path) -> ConstFst:
    """The result of `fstconvert --fst_type=const`, whose two arrays end the file."""
    with path.open("rb") as file:
        _, start, states, arcs = _header(file)
    data = np.asarray(np.memmap(path, np.uint8, "r"))
    middle = len(data) - arcs * ARC.itemsize
    return ConstFst(
        start, data[middle - states * STATE.itemsize : middle].view(STATE), data[middle:].view(ARC)
    )


def output_symbols(path: Path) -> dict[int, str]:
    """OpenFst writes its symbol tables right after the header."""
    with path.open("rb") as file:
        flags = _header(file)[0]
        if flags & _HAS_INPUT_SYMBOLS:
            _table(file)
        return _table(file) if flags & _HAS_OUTPUT_SYMBOLS else {}


def vector_header(arc_type: bytes, states: int, arcs: int) -> bytes:
    """For an FST that starts in state 0."""
    names = b"".join(struct.pack("<i", len(name)) + name for name in (b"vector", arc_type))
    return struct.pack("<i", _MAGIC) + names + _SIZES.pack(2, 0, _EXPANDED_AND_MUTABLE, 0, states, arcs)


def _header(file: BinaryIO) -> tuple[int, int, int, int]:
    if _read(file, "i") != _MAGIC:
        raise ValueError("it is no FST")
    _text(file), _text(file)  # The types of the FST and its arcs.
    _, flags, _, start, states, arcs = _SIZES.unpack(file.read(_SIZES.size))
    return flags, start, states, arcs


def _table(file: BinaryIO) -> dict[int, str]:
    _read(file, "i"), _text(file), _read(file, "q")  # Its magic number, its name and its next free key.
    entries = [(_text(file), _read(file, "q")) for _ in range(_read(file, "q"))]
    return {number: word for word, number in entries}


def _read(file: BinaryIO, code: str) -> int:
    return struct.unpack(f"<{code}", file.read(struct.calcsize(code)))[0]


def _text(file: BinaryIO) -> str:
    return file.read(_read(file, "i")).decode()
