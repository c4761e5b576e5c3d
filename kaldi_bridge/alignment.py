"""Forced alignment of known words, to times and HMM states."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from kaldi_bridge.adaptation import adapt_speakers, for_decoding
from kaldi_bridge.decoder import warn_of_skipped, workspace
from kaldi_bridge.errors import KaldiError, first_few
from kaldi_bridge.lang import encode_transcripts
from kaldi_bridge.locate import Kaldi
from kaldi_bridge.models import GmmModel
from kaldi_bridge.runner import Runner
from kaldi_bridge.searching import Scorer, likelihood_archive
from kaldi_bridge.settings import AdaptSettings
from kaldi_bridge.tables import (
    Integers,
    Matrix,
    Posteriors,
    by_speaker,
    integer_table,
    key_of,
    read_integers,
    read_symbols,
    with_frames,
)
from kaldi_bridge.transitions import Word, read_transitions, time_words
from kaldi_bridge.viterbi_training import ALIGN_OPTIONS, compile_graphs_command


@dataclass(frozen=True)
class Alignment:
    """Besides `words`, each field has one item a frame."""

    words: tuple[Word, ...]
    phones: tuple[str, ...]
    """With their place in the word: `_B`, `_I`, `_E` or `_S`. Optional silence has none."""
    states: Integers
    """The state within the phone's HMM."""
    pdfs: Integers
    """The tied state."""


def align(
    kaldi: Kaldi,
    gmm: GmmModel,
    features: Mapping[str, Matrix],
    speakers: Mapping[str, str],
    transcripts: Mapping[str, Sequence[str]],
    scratch: Path,
    *,
    map_unknown_words: bool = False,
) -> dict[str, Alignment]:
    """Align raw features, with fMLLR. An utterance that Kaldi skips is left out, with a warning."""
    if missing := features.keys() - transcripts.keys():
        raise KaldiError(f"{len(missing)} utterances have no transcript: {first_few(missing)}.")
    texts = encode_transcripts(gmm.lang, {name: transcripts[name] for name in features}, map_unknown_words)
    aligner = functools.partial(_forced_paths, texts)

    def posteriors(runner: Runner, score: Scorer, utterances: Mapping[str, Matrix]) -> dict[str, Posteriors]:
        return {name: Posteriors.of_path(path) for name, path in aligner(runner, score, utterances).items()}

    paths: dict[str, Integers] = {}
    with workspace(kaldi, scratch, "Aligning", model=gmm.folder, lang=gmm.lang) as runner:
        adapted = adapt_speakers(runner, gmm, features, speakers, AdaptSettings(passes=1), posteriors)
        for names in by_speaker(with_frames(features), speakers).values():
            paths |= aligner(runner, *for_decoding(gmm, adapted, names))
        words = time_words(runner, gmm.lang / "phones/word_boundary.int", transcripts, paths)
    warn_of_skipped("align", features.keys() - paths.keys())
    transitions = read_transitions(gmm.folder / "final.mdl")
    symbols = read_symbols(gmm.lang / "phones.txt")
    return {
        name: Alignment(
            words[name],
            tuple(symbols[phone] for phone in transitions.phones[path].tolist()),
            transitions.states[path],
            transitions.pdfs[path],
        )
        for name, path in paths.items()
    }


def _forced_paths(
    texts: Mapping[str, Sequence[int]], runner: Runner, score: Scorer, utterances: Mapping[str, Matrix]
) -> dict[str, Integers]:
    names = {key_of(number): name for number, name in enumerate(utterances)}
    table = integer_table({key: texts[name] for key, name in names.items()})
    runner.run("graphs", f"{compile_graphs_command('model/')} ark:- ark:fsts", stdin=table)
    output = runner.run(
        "align",
        f"align-compiled-mapped {ALIGN_OPTIONS} model/final.mdl ark,s,cs:fsts ark:- ark,t:-",
        stdin=likelihood_archive(utterances, score),
        may_skip_all=True,
    )
    return {names[key]: path for key, path in read_integers(output).items()}
