"""From samples to words with a checked experiment."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kaldi_bridge.decoder import (
    WORD_BOUNDARIES,
    Paths,
    Prepared,
    Words,
    search_speakers,
    workspace,
)
from kaldi_bridge.experiment.features import Features
from kaldi_bridge.experiment.gmm import Fmllr, Gmm
from kaldi_bridge.experiment.nnet1 import Nnet1
from kaldi_bridge.experiment.nnet3 import Nnet3
from kaldi_bridge.experiment.search import Search, is_split
from kaldi_bridge.experiment.speaker import write_speaker
from kaldi_bridge.fast.graph import MappedGraph
from kaldi_bridge.lang import RESERVED_WORDS
from kaldi_bridge.locate import Kaldi
from kaldi_bridge.runner import Runner
from kaldi_bridge.symbols import graph_words
from kaldi_bridge.tables import (
    Matrix,
    by_speaker,
    checked_features,
    read_integers,
    read_matrices,
    with_frames,
)


@dataclass(frozen=True)
class Experiment:
    """A `Decoder`, made by `load_experiment`. It never writes to the user's folders."""

    kaldi: Kaldi
    features: Features
    fmllr: Fmllr | None
    model: Gmm | Nnet1 | Nnet3
    graph: Path
    graph_files: tuple[Path, ...]
    search: Search
    final_acoustic_scale: float
    insertion_penalty: float
    rescoring: tuple[Path, ...] = ()
    """The graph's own `G.fst` and a larger `G.carpa`, if it rescores."""
    mapped: MappedGraph | None = None

    @property
    def why_not_fast(self) -> str | None:
        if is_split(self.graph):
            return "its graph is composed during the search, from HCLr.fst and Gr.fst"
        if isinstance(self.model, Nnet3) and self.model.looped:
            return "only Kaldi's decoder keeps its recurrent network's state between chunks"
        for gmm in (self.model, self.fmllr and self.fmllr.gmm):
            for path in gmm.files if isinstance(gmm, Gmm) else ():
                with path.open("rb") as file:
                    if path.suffix != ".mat" and file.read(2) != b"\0B":
                        return f"{path} is in text form, which gmm-copy can convert"
        return None

    def made_fast(self, mapped: Callable[[Path, Path], MappedGraph]) -> Experiment:
        """With the fast search. `mapped` takes the folders of a graph and a model, as `map_graph` does."""
        fmllr = self.fmllr and replace(self.fmllr, mapped=mapped(self.fmllr.graph, self.fmllr.gmm.folder))
        search = self.search
        if math.isclose(self.final_acoustic_scale, search.acoustic_scale) and not (
            self.insertion_penalty or self.rescoring
        ):
            search = replace(search, lattice_beam=0)  # The search's own best path is the result.
        return replace(self, fmllr=fmllr, search=search, mapped=mapped(self.graph, self.model.folder))

    @property
    def vocabulary(self) -> frozenset[str]:
        return frozenset(graph_words(self.graph).values()) - RESERVED_WORDS

    @property
    def front_end(self) -> str:
        steps = [*self.fmllr.gmm.steps, "fMLLR"] if self.fmllr else []
        if not (self.fmllr and isinstance(self.model, Gmm)):
            steps += self.model.steps
        return " + ".join([self.features.name, *steps])

    @property
    def has_times(self) -> bool:
        """Word times need phones that are marked with their place in the word."""
        return self.graph / WORD_BOUNDARIES in self.graph_files

    def prepare(self, inputs: Mapping[str, Matrix], speakers: Mapping[str, str], scratch: Path) -> Prepared:
        """Its features, with fMLLR if it adapts, from samples with full scale ±1 at `features.rate`."""
        with workspace(self.kaldi, scratch, "Computing features") as runner:
            features = Prepared(self.features.compute(runner, inputs))
        if not self.fmllr:
            return features
        links = {"model": self.fmllr.gmm.folder, "graph": self.fmllr.graph}
        with workspace(self.kaldi, scratch, "Adapting to speakers", **links) as runner:
            for speaker, names in by_speaker(with_frames(features), speakers).items():
                write_speaker(runner, names, features)
                archive, features.lattices[speaker] = self.fmllr.adapt(runner)
                adapted = dict(read_matrices(archive)).values()
                features.update(zip(names, adapted, strict=True))
        return features

    def decode(
        self,
        prepared: Mapping[str, Matrix],
        speakers: Mapping[str, str],
        scratch: Path,
        *,
        timed: bool = False,
    ) -> Words:
        """The words of each utterance. One that Kaldi skips is left out, with a warning."""
        finished = Prepared(prepared).lattices if self.fmllr and self.fmllr.gmm == self.model else {}
        columns = self.fmllr.gmm.dimension if self.fmllr else self.features.dimension
        subsampling = self.model.subsampling if isinstance(self.model, Nnet3) else 1

        def search(speaker: str, names: list[str]) -> Paths:
            if (lattices := finished.get(speaker)) is None:
                write_speaker(runner, names, {x: checked_features(x, prepared[x], columns) for x in names})
                lattices = self.model.lattices(runner, self.search, bool(self.fmllr), self.mapped)
            return self._best_paths(runner, names, lattices) if lattices else Paths({}, {})

        with workspace(self.kaldi, scratch, "Decoding", model=self.model.folder, graph=self.graph) as runner:
            frame_seconds = subsampling * self.features.frame_seconds
            return search_speakers(
                runner, prepared, speakers, search, timed and self.has_times, frame_seconds
            )

    def _best_paths(self, runner: Runner, names: Sequence[str], lattices: bytes) -> Paths:
        for name, path in zip(("first", "larger"), self.rescoring, strict=False):
            runner.link(name, path)
        rescore = (
            f"lattice-lmrescore-pruned --acoustic-scale={self.search.acoustic_scale} --add-const-arpa=true"
        )
        output = runner.run(
            "best_path",
            *([f"{rescore} first larger ark:- ark:-"] if self.rescoring else []),
            f"lattice-scale --acoustic-scale={self.final_acoustic_scale} ark:- ark:-",
            f"lattice-add-penalty --word-ins-penalty={self.insertion_penalty} ark:- ark:-",
            "lattice-best-path ark:- ark,t:- ark,t:alignments",
            stdin=lattices,
            may_skip_all=True,
        )
        tables = map(read_integers, (output, (runner.folder / "alignments").read_bytes()))
        return Paths(*({names[int(key)]: row for key, row in table.items()} for table in tables))
