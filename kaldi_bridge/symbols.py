"""The words of a decoding graph, from `words.txt` or from the FST itself."""

import struct
from pathlib import Path
from typing import BinaryIO

from kaldi_bridge.errors import KaldiError
from kaldi_bridge.folders import cached_by_file
from kaldi_bridge.tables import read_symbols

_FST_MAGIC = 2125659606
_HAS_INPUT_SYMBOLS, _HAS_OUTPUT_SYMBOLS = 1, 2

symbols_in = cached_by_file(read_symbols)


def graph_words(graph: Path) -> dict[int, str]:
    """By number. Vosk's small models have no `words.txt`."""
    if (graph / "words.txt").exists():
        return symbols_in(graph / "words.txt")
    for path in filter(Path.exists, (graph / "HCLG.fst", graph / "Gr.fst")):
        if words := _output_symbols(path):
            return words
    raise KaldiError(f"{graph} is not a complete decoding graph: it lacks words.txt.")


@cached_by_file
def _output_symbols(path: Path) -> dict[int, str]:
    """OpenFst writes its symbol tables right after the header."""
    with path.open("rb") as file:
        if _read(file, "i") != _FST_MAGIC:
            raise ValueError("it is no FST")
        _text(file), _text(file), _read(file, "i")  # The types of the FST and its arcs, and the version.
        flags = _read(file, "i")
        file.read(struct.calcsize("<Qqqq"))
        if flags & _HAS_INPUT_SYMBOLS:
            _table(file)
        return _table(file) if flags & _HAS_OUTPUT_SYMBOLS else {}


def _table(file: BinaryIO) -> dict[int, str]:
    _read(file, "i"), _text(file), _read(file, "q")  # Its magic number, its name and its next free key.
    entries = [(_text(file), _read(file, "q")) for _ in range(_read(file, "q"))]
    return {number: word for word, number in entries}


def _read(file: BinaryIO, code: str) -> int:
    return struct.unpack(f"<{code}", file.read(struct.calcsize(code)))[0]


def _text(file: BinaryIO) -> str:
    return file.read(_read(file, "i")).decode()
