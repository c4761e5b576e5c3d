"""A graph's records on disk."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from kaldi_bridge.errors import KaldiError
from kaldi_bridge.folders import build_folder, cached_by_file, remove, write_json
from kaldi_bridge.fst_files import map_const_fst
from kaldi_bridge.install import SUMMARY
from kaldi_bridge.locate import Kaldi
from kaldi_bridge.runner import Runner
from kaldi_bridge.settings import SearchSettings
from kaldi_bridge.tables import Integers, Matrix, integer_table, read_integers
from kaldi_bridge.transitions import transition_count

if TYPE_CHECKING:
    from kaldi_bridge.fast.lattice import Lattice

_FILES = {"arcs.npy": 3, "labels.npy": 2}
"""With their columns."""


@dataclass(frozen=True)
class MappedGraph:
    """In place of its `Graph`, it makes a decoder search in process. Processes share its memory."""

    folder: Path
    """Of that graph."""
    mapped: Path

    def lattices(
        self, scores: Iterable[tuple[str, Iterable[Matrix]]], settings: SearchSettings, lattice_beam: float
    ) -> Iterator[tuple[str, Lattice]]:
        """For each name and its blocks of log-likelihoods, frames × pdfs, unless there is no path."""
        from kaldi_bridge.fast.records import Records  # Numba is slow to import.
        from kaldi_bridge.fast.search import Searcher

        searcher = Searcher(
            Records(*(_mapped(self.mapped / name) for name in _FILES)), settings, lattice_beam
        )
        return ((name, lattice) for name, blocks in scores if (lattice := searcher.search(blocks)))


def map_graph(kaldi: Kaldi, folder: Path, graph: Path, model: Path) -> MappedGraph:
    """Lay out the `HCLG.fst` in `graph` for the `final.mdl` in `model`, or load what `folder` holds."""

    def build(runner: Runner) -> None:
        from kaldi_bridge.fast.records import Records, fill_records, row_count

        runner.run("convert", "fstconvert --fst_type=const graph/HCLG.fst const.fst")
        fst, pdfs = map_const_fst(runner.folder / "const.fst"), _pdfs(runner)
        try:
            records = Records(*(np.zeros((row_count(fst), columns), np.int32) for columns in _FILES.values()))
            fill_records(records, fst, pdfs)
        except KaldiError as error:
            raise KaldiError(f"The fast decoder cannot search {graph / 'HCLG.fst'}: {error}.") from None
        for name, rows in zip(_FILES, records, strict=True):
            np.save(runner.folder / name, rows)
        remove(runner.folder, "const.fst")
        write_json(runner.folder / SUMMARY, {"states": len(fst.states), "arcs": len(fst.arcs)})

    links = {"graph": graph, "model": model}
    return MappedGraph(
        graph,
        build_folder(kaldi, folder, "Mapping the graph", {}, lambda s: s.run("records", build, **links)),
    )


def _pdfs(runner: Runner) -> Integers:
    """By transition id, for any kind of model."""
    ids = integer_table({"all": range(1, 1 + transition_count(runner))})
    pdfs = read_integers(runner.run("pdfs", "ali-to-pdf model/final.mdl ark:- ark,t:-", stdin=ids))["all"]
    return np.insert(pdfs, 0, 0)


@cached_by_file
def _mapped(path: Path) -> Integers:
    return np.asarray(np.load(path, mmap_mode="r"))
