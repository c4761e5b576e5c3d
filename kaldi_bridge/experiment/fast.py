"""The fast search for users' models. Its lattices go on through Kaldi's programs."""

from collections.abc import Iterable
from typing import IO

from kaldi_bridge.experiment.search import Search
from kaldi_bridge.fast.graph import MappedGraph
from kaldi_bridge.runner import Runner
from kaldi_bridge.searching import determinize_command
from kaldi_bridge.settings import SearchSettings
from kaldi_bridge.tables import Matrix, stream_matrices


def write_raw_lattices(
    runner: Runner, graph: MappedGraph, search: Search, scores: Iterable[tuple[str, Iterable[Matrix]]]
) -> None:
    """To the file `lattices`, as a decoder with `--determinize-lattice=false` does."""
    settings = SearchSettings(1 / search.acoustic_scale, search.beam, search.max_active, search.min_active)
    found = graph.lattices(scores, settings, search.lattice_beam)
    with (runner.folder / "lattices").open("wb") as archive:
        archive.writelines(lattice.entry(key, settings.lm_weight) for key, lattice in found)


def determinized(runner: Runner, search: Search) -> bytes:
    """The file `lattices`. With a lattice beam of 0 it has only best paths, which need no such work."""
    raw = (runner.folder / "lattices").read_bytes()
    if not search.lattice_beam:
        return raw
    command = determinize_command(search.acoustic_scale, search.lattice_beam)
    return runner.run("determinize", command, stdin=raw, may_skip_all=True)


def network_lattices(runner: Runner, graph: MappedGraph, search: Search, *scoring: str) -> bytes:
    """For the log-likelihoods that a pipeline writes."""

    def read(archive: IO[bytes]) -> None:
        write_raw_lattices(runner, graph, search, stream_matrices(archive))

    runner.run("likelihoods", *scoring, reader=read, may_skip_all=True)
    return determinized(runner, search)
