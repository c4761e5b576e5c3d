"""Search a graph on likelihoods from this process: with Kaldi's programs, or with the fast search."""

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING

from kaldi_bridge.decoder import Paths
from kaldi_bridge.fast.graph import MappedGraph
from kaldi_bridge.graph import Graph
from kaldi_bridge.rescoring import LATTICE_BEAM, RESCORING
from kaldi_bridge.runner import Runner
from kaldi_bridge.settings import AdaptSettings, SearchSettings
from kaldi_bridge.tables import (
    Matrix,
    Posteriors,
    key_of,
    matrix_header,
    read_integers,
    read_posteriors,
    row_blocks,
)

if TYPE_CHECKING:
    from kaldi_bridge.fast.lattice import Lattice

type Scorer = Callable[[Matrix, slice], Matrix]
"""From an utterance's frames × coefficients to the log-likelihoods of some of its frames, frames × pdfs."""
type AnyGraph = Graph | MappedGraph

# Pruning the lattice less often than every 25 frames takes a third off the time, and leaves it the same.
_LATTICE_SEARCH = "latgen-faster-mapped --allow-partial=true --prune-interval=150"
_INPUTS = "model/final.mdl graph/HCLG.fst ark:-"


def best_paths(
    runner: Runner,
    graph: AnyGraph | None,
    utterances: Mapping[str, Matrix],
    settings: SearchSettings,
    score: Scorer,
    rescored: bool = False,
) -> Paths:
    """`model` and `graph` must be linked, and if `rescored` also `rescorer`."""
    outputs, scale = "ark,t:words ark,t:-", f"--acoustic-scale={1 / settings.lm_weight}"
    rescore = [*RESCORING, f"lattice-best-path {scale} ark:- {outputs}"]
    entries: Iterator[bytes]
    if isinstance(graph, MappedGraph):
        found = _lattices(graph, utterances, settings, score, LATTICE_BEAM if rescored else 0)
        if not rescored:
            best = {name: lattice.best_path() for name, lattice in found}
            return Paths(*({name: path[part] for name, path in best.items()} for part in (0, 1)))
        keys = {name: key_of(number) for number, name in enumerate(utterances)}
        entries = (lattice.entry(keys[name], settings.lm_weight) for name, lattice in found)
        pipeline = [determinize_command(1 / settings.lm_weight, LATTICE_BEAM), *rescore]
    else:
        entries = likelihood_archive(utterances, score)
        search = f"{_LATTICE_SEARCH} {settings.options} --lattice-beam={LATTICE_BEAM}"
        pipeline = [f"decode-faster-mapped {settings.options} {_INPUTS} {outputs}"]
        if rescored:
            pipeline = [f"{search} {_INPUTS} ark:-", *rescore]
    output = runner.run("decode", *pipeline, stdin=entries, may_skip_all=True)
    names, tables = list(utterances), map(read_integers, ((runner.folder / "words").read_bytes(), output))
    return Paths(*({names[int(key)]: row for key, row in table.items()} for table in tables))


def decoded_posteriors(
    graph: AnyGraph, settings: AdaptSettings, runner: Runner, score: Scorer, utterances: Mapping[str, Matrix]
) -> dict[str, Posteriors]:
    """Of transitions, for a pass of adaptation."""
    if settings.lattice_beam is None:
        paths = best_paths(runner, graph, utterances, settings.search, score).transitions
        return {name: Posteriors.of_path(path) for name, path in paths.items()}
    if isinstance(graph, MappedGraph):
        found = _lattices(graph, utterances, settings.search, score, settings.lattice_beam)
        return {name: lattice.posteriors() for name, lattice in found}
    output = runner.run(
        "posteriors",
        f"{_LATTICE_SEARCH} {settings.search.options} --lattice-beam={settings.lattice_beam} "
        f"--determinize-lattice=false {_INPUTS} ark:-",
        f"lattice-to-post --acoustic-scale={1 / settings.search.lm_weight} ark:- ark:-",
        stdin=likelihood_archive(utterances, score),
        may_skip_all=True,
    )
    names = list(utterances)
    return {names[int(key)]: posteriors for key, posteriors in read_posteriors(output)}


def determinize_command(acoustic_scale: float, lattice_beam: float) -> str:
    """What Kaldi's decoders do to a lattice before they write it."""
    options = f"--acoustic-scale={acoustic_scale} --beam={lattice_beam}"
    return f"lattice-determinize-phone-pruned {options} model/final.mdl ark:- ark:-"


def likelihood_blocks(features: Matrix, score: Scorer) -> Iterator[Matrix]:
    return (score(features, rows) for rows in row_blocks(len(features)))


def likelihood_archive(utterances: Mapping[str, Matrix], score: Scorer) -> Iterator[bytes]:
    """An utterance's key is its place."""
    for number, features in enumerate(utterances.values()):
        for index, block in enumerate(likelihood_blocks(features, score)):
            if not index:
                yield matrix_header(key_of(number), len(features), block.shape[1])
            yield block.tobytes()


def _lattices(
    graph: MappedGraph, utterances: Mapping[str, Matrix], settings: SearchSettings, score: Scorer, beam: float
) -> Iterator[tuple[str, Lattice]]:
    scores = ((name, likelihood_blocks(features, score)) for name, features in utterances.items())
    return graph.lattices(scores, settings, beam)
