"""The graph and the beams of one decoding pass."""

from dataclasses import dataclass
from pathlib import Path

from kaldi_bridge.decoder import WORD_BOUNDARIES
from kaldi_bridge.errors import KaldiError
from kaldi_bridge.experiment.options import read_count
from kaldi_bridge.folders import require_files
from kaldi_bridge.runner import Runner
from kaldi_bridge.symbols import graph_words, symbols_in
from kaldi_bridge.tables import read_integers
from kaldi_bridge.transitions import transition_count

SPLIT_GRAPH = ("HCLr.fst", "Gr.fst", "disambig_tid.int")
"""The files of `utils/mkgraph_lookahead.sh`, which the decoder composes as it searches."""
_SAMPLED_PATHS = 20


@dataclass(frozen=True)
class Search:
    acoustic_scale: float
    beam: float
    lattice_beam: float
    max_active: int = 7000

    @property
    def min_active(self) -> int:
        return min(200, self.max_active - 1)

    def __str__(self) -> str:
        return (
            f"--acoustic-scale={self.acoustic_scale} --beam={self.beam} --lattice-beam={self.lattice_beam} "
            f"--max-active={self.max_active} --min-active={self.min_active} --allow-partial=true"
        )


def is_split(graph: Path) -> bool:
    return (graph / SPLIT_GRAPH[0]).exists() and not (graph / "HCLG.fst").exists()


def graph_files(graph: Path) -> tuple[Path, ...]:
    """Those that a decode may read."""
    names = (
        *(SPLIT_GRAPH if is_split(graph) else ["HCLG.fst"]),
        "words.txt",
        "phones/silence.csl",
        WORD_BOUNDARIES,
    )
    return tuple(graph / name for name in names if (graph / name).exists())


def check_graph(runner: Runner, graph: Path, model: Path, pdfs: int) -> None:
    """Refuse a graph that was compiled for another model. Kaldi would decode with it, and print nonsense."""
    require_files(graph, "decoding graph", SPLIT_GRAPH if is_split(graph) else ["HCLG.fst"])
    graph_words(graph)
    mismatch = f"The graph {graph} was not made for the model in {model}"
    if (graph / "num_pdfs").exists() and (count := read_count(graph / "num_pdfs")) != pdfs:
        raise KaldiError(f"{mismatch}: it has {count} pdfs, and the model has {pdfs}.")
    tables = [folder / "phones.txt" for folder in (graph, model)]
    if all(table.exists() for table in tables) and _phones(tables[0]) != _phones(tables[1]):
        raise KaldiError(f"{mismatch}: their phones.txt differ.")
    runner.link("model", model)
    runner.link("graph", graph)
    if not is_split(graph) and not _paths_fit(runner, graph):
        raise KaldiError(f"{mismatch}: by the model's transitions, its paths do not spell its words.")


def _phones(table: Path) -> dict[int, str]:
    return {number: phone for number, phone in symbols_in(table).items() if not phone.startswith("#")}


def _paths_fit(runner: Runner, graph: Path) -> bool:
    """Two trees often have equally many pdfs, so read some paths of the graph with the model."""
    sample = (
        f"fstrandgen --select=log_prob --seed=1 --npath={_SAMPLED_PATHS} --max_length=100000 graph/HCLG.fst"
    )
    lattice = b"path\n" + runner.run("sample", sample, "fstprint --numeric") + b"\n"
    split = f"lattice-to-nbest --n={_SAMPLED_PATHS} ark:- ark:-"
    tables = "nbest-to-linear ark:- ark,t:- ark,t:words"
    paths = read_integers(runner.run("paths", split, tables, stdin=lattice))
    words = {
        number for row in read_integers((runner.folder / "words").read_bytes()).values() for number in row
    }
    if not words <= graph_words(graph).keys():
        raise KaldiError(f"{graph / 'words.txt'} lacks words of the HCLG.fst beside it.")
    transitions = transition_count(runner)
    if any(row.max(initial=0) > transitions for row in paths.values()):
        return False
    if not (graph / WORD_BOUNDARIES).exists():
        return True
    align = (
        f"lattice-align-words --output-error-lats=false graph/{WORD_BOUNDARIES} model/final.mdl ark:- ark:-"
    )
    aligned = runner.run("align", split, align, stdin=lattice, may_skip_all=True)
    return 2 * len(runner.run("count", tables, stdin=aligned, may_skip_all=True).splitlines()) > len(paths)
