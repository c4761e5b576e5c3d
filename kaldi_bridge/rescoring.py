"""Rescore lattices with a language model too large for a graph, as `steps/lmrescore_const_arpa.sh` does."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from kaldi_bridge.arpa import arpa_lines
from kaldi_bridge.folders import build_folder, remove, require_files, write_json
from kaldi_bridge.graph import write_grammar
from kaldi_bridge.install import SUMMARY
from kaldi_bridge.locate import Kaldi
from kaldi_bridge.models import GmmModel
from kaldi_bridge.runner import Runner
from kaldi_bridge.tables import read_symbols

LATTICE_BEAM = 6.0
RESCORING = (
    "lattice-lmrescore --lm-scale=-1.0 ark:- rescorer/first.fst ark:-",
    "lattice-lmrescore-const-arpa --lm-scale=1.0 ark:- rescorer/larger.carpa ark:-",
)
"""From lattices to lattices, where `rescorer` is a link to the folder."""


@dataclass(frozen=True)
class Rescorer:
    """A folder with a graph's language model, to take out of lattices, and a larger one to put in."""

    folder: Path

    def __post_init__(self) -> None:
        require_files(self.folder, "rescoring model", ("first.fst", "larger.carpa"))


def build_rescorer(kaldi: Kaldi, folder: Path, gmm: GmmModel, first: Path, larger: Path) -> Rescorer:
    """From two ARPA files, for graphs of `gmm` with `first`. A graph's insertion penalty stays in force."""

    def build(runner: Runner) -> None:
        grammar = write_grammar(runner, first)
        runner.run("first", f"fstproject --project_type=output {grammar}", "fstarcsort - first.fst")
        remove(runner.folder, grammar)
        numbers = {word: number for number, word in read_symbols(gmm.lang / "words.txt").items()}
        symbols = f"--bos-symbol={numbers['<s>']} --eos-symbol={numbers['</s>']}"
        lines = _numbered(larger, numbers)
        runner.run("larger", f"arpa-to-const-arpa {symbols} - larger.carpa", stdin=lines)
        write_json(runner.folder / SUMMARY, {"kaldi": kaldi.identity})

    title = "Compiling the rescoring model"
    return Rescorer(build_folder(kaldi, folder, title, {}, lambda s: s.run("models", build, lang=gmm.lang)))


def _numbered(path: Path, numbers: Mapping[str, int]) -> Iterator[bytes]:
    """With numbers for words, and without the n-grams of words that no lattice can hold."""
    for order, fields in arpa_lines(path):
        words = fields[1 : order + 1]
        if all(word in numbers for word in words):
            fields[1 : order + 1] = (str(numbers[word]) for word in words)
            yield f"{' '.join(fields)}\n".encode()
