"""The words of a decoding graph, from `words.txt` or from the FST itself."""

from pathlib import Path

from kaldi_bridge.errors import KaldiError
from kaldi_bridge.folders import cached_by_file
from kaldi_bridge.fst_files import output_symbols
from kaldi_bridge.tables import read_symbols

symbols_in = cached_by_file(read_symbols)
_output_symbols = cached_by_file(output_symbols)


def graph_words(graph: Path) -> dict[int, str]:
    """By number. Vosk's small models have no `words.txt`."""
    if (graph / "words.txt").exists():
        return symbols_in(graph / "words.txt")
    for path in filter(Path.exists, (graph / "HCLG.fst", graph / "Gr.fst")):
        if words := _output_symbols(path):
            return words
    raise KaldiError(f"{graph} is not a complete decoding graph: it lacks words.txt.")
