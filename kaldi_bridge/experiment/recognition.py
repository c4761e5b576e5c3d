"""From samples to words with a checked experiment.

Each speaker is decoded by processes of its own, so that no speaker's words depend on another's.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from kaldi_bridge.decoding import warn_of_skipped, workspace
from kaldi_bridge.experiment.gmm import Fmllr, Gmm
from kaldi_bridge.experiment.mfcc import Mfcc
from kaldi_bridge.experiment.nnet1 import Nnet1
from kaldi_bridge.experiment.nnet3 import Nnet3
from kaldi_bridge.experiment.search import WORD_BOUNDARIES, Search, symbols_in
from kaldi_bridge.experiment.speaker import write_speaker
from kaldi_bridge.lang import RESERVED_WORDS
from kaldi_bridge.locate import Kaldi
from kaldi_bridge.runner import Runner
from kaldi_bridge.tables import (
    Matrix,
    by_speaker,
    checked_features,
    read_integers,
    read_matrices,
    with_frames,
)
from kaldi_bridge.transitions import FRAME_SECONDS, Word, time_words


@dataclass(frozen=True)
class Prepared:
    """What experiments with the same `mfcc` and `fmllr` can share."""

    features: Mapping[str, Matrix]
    """By utterance: fMLLR features if the experiment adapts, else MFCCs."""
    lattices: Mapping[str, bytes] | None = None
    """By speaker: the adapting GMM's own result on these features."""


@dataclass(frozen=True)
class Experiment:
    """Made by `load_experiment`. It holds paths and options, and never writes to the user's folders."""

    kaldi: Kaldi
    mfcc: Mfcc
    fmllr: Fmllr | None
    model: Gmm | Nnet1 | Nnet3
    graph: Path
    graph_files: tuple[Path, ...]
    search: Search
    final_acoustic_scale: float
    insertion_penalty: float

    @property
    def vocabulary(self) -> frozenset[str]:
        return frozenset(symbols_in(self.graph / "words.txt").values()) - RESERVED_WORDS

    @property
    def front_end(self) -> str:
        steps = [*self.fmllr.gmm.steps, "fMLLR"] if self.fmllr else []
        if not (self.fmllr and isinstance(self.model, Gmm)):
            steps += self.model.steps
        return " + ".join([f"{self.mfcc.dimension} MFCC", *steps])

    @property
    def has_times(self) -> bool:
        """Word times need phones that are marked with their place in the word."""
        return self.graph / WORD_BOUNDARIES in self.graph_files

    def prepare(self, samples: Mapping[str, Matrix], speakers: Mapping[str, str], scratch: Path) -> Prepared:
        """Features from samples with full scale ±1, at the rate `mfcc.rate`."""
        with workspace(self.kaldi, scratch, "Computing MFCCs") as runner:
            features = self.mfcc.compute(runner, samples)
        if not self.fmllr:
            return Prepared(features)
        lattices = {}
        links = {"model": self.fmllr.gmm.folder, "graph": self.fmllr.graph}
        with workspace(self.kaldi, scratch, "Adapting to speakers", **links) as runner:
            for speaker, names in by_speaker(with_frames(features), speakers).items():
                write_speaker(runner, names, features)
                archive, lattices[speaker] = self.fmllr.adapt(runner)
                adapted = dict(read_matrices(archive)).values()
                features.update(zip(names, adapted, strict=True))
        return Prepared(features, lattices)

    def decode(
        self, prepared: Prepared, speakers: Mapping[str, str], scratch: Path, *, timed: bool = False
    ) -> dict[str, tuple[Word, ...]]:
        """The words of each utterance. One that Kaldi skips is left out, with a warning."""
        features = prepared.features
        finished = prepared.lattices if self.fmllr and self.fmllr.gmm == self.model else None
        columns = self.fmllr.gmm.dimension if self.fmllr else self.mfcc.dimension
        result: dict[str, tuple[Word, ...]] = {}
        with workspace(self.kaldi, scratch, "Decoding", model=self.model.folder, graph=self.graph) as runner:
            for speaker, names in by_speaker(with_frames(features), speakers).items():
                if finished:
                    lattices = finished[speaker]
                else:
                    write_speaker(
                        runner, names, {x: checked_features(x, features[x], columns) for x in names}
                    )
                    lattices = self.model.lattices(runner, self.search, adapted=bool(self.fmllr))
                if lattices:
                    result |= self._best_words(runner, names, lattices, timed and self.has_times)
        warn_of_skipped("decode", features.keys() - result.keys())
        return result

    def _best_words(
        self, runner: Runner, names: Sequence[str], lattices: bytes, timed: bool
    ) -> dict[str, tuple[Word, ...]]:
        output = runner.run(
            "best_path",
            f"lattice-scale --acoustic-scale={self.final_acoustic_scale} ark:- ark:-",
            f"lattice-add-penalty --word-ins-penalty={self.insertion_penalty} ark:- ark:-",
            "lattice-best-path ark:- ark,t:- ark,t:alignments",
            stdin=lattices,
            may_skip_all=True,
        )
        symbols = symbols_in(self.graph / "words.txt")
        words = {
            names[int(key)]: [symbols[n] for n in row.tolist()] for key, row in read_integers(output).items()
        }
        if not timed:
            return {name: tuple(map(Word, texts)) for name, texts in words.items()}
        table = read_integers((runner.folder / "alignments").read_bytes())
        alignments = {names[int(key)]: row for key, row in table.items()}
        subsampling = self.model.subsampling if isinstance(self.model, Nnet3) else 1
        stretch = subsampling * self.mfcc.frame_seconds / FRAME_SECONDS
        return {
            name: tuple(_stretched(word, stretch) for word in spoken)
            for name, spoken in time_words(runner, self.graph / WORD_BOUNDARIES, words, alignments).items()
        }


def _stretched(word: Word, factor: float) -> Word:
    return Word(word.text, *(round(factor * (time or 0), 4) for time in (word.start, word.duration)))
