"""The decoding graph, HCLG, from an ARPA model or a word loop."""

import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from kaldi_bridge.arpa import arpa_lines
from kaldi_bridge.errors import KaldiError, first_few
from kaldi_bridge.folders import build_folder, copy_files, remove, require_files, write_json
from kaldi_bridge.install import SUMMARY
from kaldi_bridge.lang import RESERVED_WORDS, word_numbers
from kaldi_bridge.locate import Kaldi
from kaldi_bridge.models import GmmModel
from kaldi_bridge.runner import Runner

_FILES = ("words.txt", "phones.txt", "phones/silence.csl", "phones/word_boundary.int")
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Graph:
    """A folder in the layout of Kaldi's `mkgraph.sh`. A GMM and the networks trained from it share one."""

    folder: Path

    def __post_init__(self) -> None:
        require_files(self.folder, "decoding graph", ("HCLG.fst", "words.txt"))


def build_graph(
    kaldi: Kaldi,
    folder: Path,
    gmm: GmmModel,
    grammar: Path | Sequence[str] | None = None,
    insertion_penalty: float = 0.0,
) -> Graph:
    """Compile a graph in `folder`, or load the one that is there.

    `grammar` is an ARPA file, plain or `.gz`, or the words of a loop; None loops over all real words.
    `insertion_penalty` is a cost added to every word, in the language model's units (natural logarithms).
    """

    def build(runner: Runner) -> None:
        compile_graph(runner, write_grammar(runner, grammar, insertion_penalty))
        write_json(runner.folder / SUMMARY, {"kaldi": kaldi.identity})

    links = {"lang": gmm.lang, "model": gmm.folder}
    settings = {"insertion_penalty": insertion_penalty}
    return Graph(
        build_folder(kaldi, folder, "Compiling the graph", settings, lambda s: s.run("HCLG", build, **links))
    )


def write_grammar(runner: Runner, grammar: Path | Sequence[str] | None, penalty: float = 0.0) -> str:
    """Write G for the words in the linked `lang`, and return the file's name."""
    numbers = word_numbers(runner.folder / "lang")
    if isinstance(grammar, Path):
        runner.run(
            "arpa",
            "arpa2fst --disambig-symbol=#0 --read-symbol-table=lang/words.txt - G.fst",
            stdin=_with_penalty(grammar, numbers, penalty),
        )
        return "G.fst"
    if grammar is None:
        fillers = (runner.folder / "lang/fillers.txt").read_text(encoding="utf-8").split()
        grammar = list(numbers.keys() - fillers)
    if missing := set(grammar) - numbers.keys():
        raise KaldiError(f"The lexicon lacks words of the word loop: {first_few(missing)}.")
    if not grammar:
        raise KaldiError("The word loop has no words.")
    return write_unigram(runner, {numbers[word]: 1 for word in grammar}, 1, penalty)


def write_unigram(runner: Runner, counts: Mapping[int, int], sentences: int, penalty: float = 0.0) -> str:
    total = sum(counts.values()) + sentences
    arcs = [
        f"0 0 {word} {word} {math.log(total / count) + penalty}\n" for word, count in sorted(counts.items())
    ]
    runner.run(
        "unigram", "fstcompile - G.fst", stdin=f"{''.join(arcs)}0 {math.log(total / sentences)}\n".encode()
    )
    return "G.fst"


def compile_graph(runner: Runner, grammar: str) -> None:
    """Write `HCLG.fst` and its tables, from the linked `lang` and `model`."""
    tree = dict(line.split() for line in runner.run("tree", "tree-info model/tree").decode().splitlines())
    runner.run(
        "LG",
        f"fsttablecompose lang/L_disambig.fst {grammar}",
        "fstdeterminizestar --use-log=true",
        "fstminimizeencoded",
        "fstpushspecial - LG.fst",
    )
    runner.run(
        "CLG",
        f"fstcomposecontext --context-size={tree['context-width']} "
        f"--central-position={tree['central-position']} "
        "--read-disambig-syms=lang/phones/disambig.int ilabels LG.fst",
        "fstarcsort --sort_type=ilabel - CLG.fst",
    )
    runner.run(
        "H",
        "make-h-transducer --disambig-syms-out=disambig --transition-scale=1.0 "
        "ilabels model/tree model/final.mdl H.fst",
    )
    runner.run("compose", "fsttablecompose H.fst CLG.fst step.fst")
    # One at a time. In a pipe, each would hold its result while the next worked.
    for command in (
        "fstdeterminizestar --use-log=true",
        "fstrmsymbols disambig",
        "fstrmepslocal",
        "fstminimizeencoded",
        "add-self-loops --self-loop-scale=0.1 --reorder=true model/final.mdl",
        "fstconvert --fst_type=const",
    ):
        runner.run(command.split()[0], f"{command} step.fst step.fst")
    (runner.folder / "step.fst").rename(runner.folder / "HCLG.fst")
    remove(runner.folder, grammar, "LG.fst", "CLG.fst", "H.fst", "ilabels", "disambig")
    copy_files(runner.folder / "lang", runner.folder, *_FILES)


def _with_penalty(path: Path, known: Mapping[str, int], penalty: float) -> Iterator[bytes]:
    """The model without its preamble, with the penalty in each word's probability."""
    seen = set()
    for order, fields in arpa_lines(path):
        if order:
            word = fields[order]
            fields[0] = repr(float(fields[0]) - (0 if word in RESERVED_WORDS else penalty) / math.log(10))
            seen.add(word)
        yield f"{' '.join(fields)}\n".encode()
    if not seen & known.keys():
        raise KaldiError(f"No word of {path} is in the lexicon. Do they differ in letter case?")
    if lost := {word for word in seen - known.keys() - RESERVED_WORDS if word.lower() != "<unk>"}:
        log.warning(
            "%d words of %s are not in the lexicon, and are dropped: %s", len(lost), path, first_few(lost)
        )
