"""Decoding and forced alignment with whole-word HMMs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kaldi_bridge.alignment import Alignment
from kaldi_bridge.decoder import Words, warn_of_skipped, words_of, workspace
from kaldi_bridge.errors import KaldiError, first_few
from kaldi_bridge.folders import read_json, require_files
from kaldi_bridge.install import SUMMARY
from kaldi_bridge.locate import Kaldi
from kaldi_bridge.mixtures import read_mixtures
from kaldi_bridge.searching import best_paths
from kaldi_bridge.settings import SearchSettings
from kaldi_bridge.tables import (
    Integers,
    Matrix,
    checked_features,
    integer_table,
    key_of,
    matrix_entry,
    read_integers,
    with_frames,
)
from kaldi_bridge.transitions import read_transitions, time_words
from kaldi_bridge.whole_word.structure import COMPILE_GRAPHS, FIRST_WORD

SILENCE, SHORT_PAUSE = "<sil>", "<sp>"
_UNPRUNED = SearchSettings(lm_weight=1.0, beam=1e6, max_active=10**9)


@dataclass(frozen=True)
class WholeWordModel:
    folder: Path

    def __post_init__(self) -> None:
        require_files(self.folder, "whole-word model", ("final.mdl", "tree", "L.fst", "boundaries", SUMMARY))

    @property
    def words(self) -> list[str]:
        return read_json(self.folder / SUMMARY)["words"]

    def scaled(self, features: Mapping[str, Matrix]) -> dict[str, Matrix]:
        """The utterances that have frames, in the units of the Gaussians."""
        scale = np.array(read_json(self.folder / SUMMARY)["scale"], np.float32)
        return {
            name: checked_features(name, features[name], len(scale)) * scale for name in with_frames(features)
        }


def decode_whole_word(
    kaldi: Kaldi,
    model: WholeWordModel,
    features: Mapping[str, Matrix],
    scratch: Path,
    *,
    insertion_penalty: float = 0.0,
    timed: bool = False,
) -> Words:
    """The best string of one or more words, by an unpruned search.

    `insertion_penalty` is a cost for each word, in natural logarithms of the likelihood.
    """
    spellings = dict(enumerate(model.words, FIRST_WORD))
    with workspace(kaldi, scratch, "Decoding", model=model.folder) as runner:
        loop = [f"{state} 1 {word} {word} {insertion_penalty}\n" for state in (0, 1) for word in spellings]
        (runner.folder / "graph").mkdir()
        compile_graph = "compile-graph model/tree model/final.mdl model/L.fst - graph/HCLG.fst"
        runner.run("graph", "fstcompile", compile_graph, stdin="".join([*loop, "1\n"]).encode())
        score = read_mixtures(model.folder / "final.mdl").log_likelihoods
        paths = best_paths(runner, None, model.scaled(features), _UNPRUNED, score)
        warn_of_skipped("decode", features.keys() - paths.words.keys())
        return words_of(runner, paths, spellings, model.folder / "boundaries" if timed else None)


def align_whole_word(
    kaldi: Kaldi,
    model: WholeWordModel,
    features: Mapping[str, Matrix],
    transcripts: Mapping[str, Sequence[str]],
    scratch: Path,
) -> dict[str, Alignment]:
    """Each frame's word (in `phones`; else `SILENCE` or `SHORT_PAUSE`) and state, counted from 0."""
    if missing := features.keys() - transcripts.keys():
        raise KaldiError(f"{len(missing)} utterances have no transcript: {first_few(missing)}.")
    numbers = {word: number for number, word in enumerate(model.words, FIRST_WORD)}
    if unknown := {word for name in features for word in transcripts[name]} - numbers.keys():
        raise KaldiError(f"The whole-word model lacks words of the transcripts: {first_few(unknown)}.")
    scaled = model.scaled(features)
    names = {key_of(number): name for number, name in enumerate(scaled)}
    with workspace(kaldi, scratch, "Aligning", model=model.folder) as runner:
        texts = integer_table(
            {key: [numbers[word] for word in transcripts[name]] for key, name in names.items()}
        )
        graphs = f"{COMPILE_GRAPHS} model/tree model/final.mdl model/L.fst ark:- ark:fsts"
        runner.run("graphs", graphs, stdin=texts, may_skip_all=True)
        table = runner.run(
            "align",
            "gmm-align-compiled --transition-scale=0 --self-loop-scale=0 --acoustic-scale=1 --beam=1e6 "
            "model/final.mdl ark:fsts ark,s,cs:- ark,t:-",
            stdin=(matrix_entry(key, scaled[name]) for key, name in names.items()),
            may_skip_all=True,
        )
        paths: dict[str, Integers] = {names[key]: path for key, path in read_integers(table).items()}
        words = time_words(runner, model.folder / "boundaries", transcripts, paths)
    warn_of_skipped("align", features.keys() - paths.keys())
    meaning = read_transitions(model.folder / "final.mdl")
    labels = np.array(["", SILENCE, SHORT_PAUSE, *numbers], object)[meaning.phones]
    return {
        name: Alignment(words[name], tuple(labels[path]), meaning.states[path], meaning.pdfs[path])
        for name, path in paths.items()
    }
