"""Baum-Welch training of whole-word HMMs from a flat start, on the schedule of Aurora-2's recipe."""

import functools
import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kaldi_bridge.data import Entry, Index, Utterance
from kaldi_bridge.errors import KaldiError, first_few
from kaldi_bridge.folders import (
    Stages,
    build_folder,
    copy_files,
    read_json,
    remove,
    write_json,
)
from kaldi_bridge.install import SUMMARY
from kaldi_bridge.locate import Kaldi
from kaldi_bridge.parallel import Mapper, choose_mapper
from kaldi_bridge.runner import Runner
from kaldi_bridge.tables import (
    checked_features,
    integer_table,
    key_of,
    matrix_entry,
    write_lines,
)
from kaldi_bridge.viterbi_training import Trainer, keys_in, skipped_utterances
from kaldi_bridge.whole_word.recognition import WholeWordModel
from kaldi_bridge.whole_word.structure import (
    COMPILE_GRAPHS,
    FIRST_WORD,
    SILENCE_STATES,
    fewest_frames,
    write_structure,
)

_SHARDS = 16
_SHARD_UTTERANCES = 100


@dataclass(frozen=True)
class Round:
    """Baum-Welch passes with this many Gaussians in each state."""

    passes: int
    word_gaussians: int
    silence_gaussians: int


@dataclass(frozen=True)
class WholeWordSettings:
    states: int = 16
    rounds: tuple[Round, ...] = (Round(3, 1, 1), Round(3, 1, 2), Round(3, 2, 3), Round(7, 3, 6))
    """The short pause joins after the first."""
    variance_floor: float = 0.01
    """As a share of each coefficient's variance over all training frames."""
    max_skipped: float = 0.1
    """The share of utterances that may be too short for their words."""

    def __post_init__(self) -> None:
        sizes = np.array([(1, 1), *((step.word_gaussians, step.silence_gaussians) for step in self.rounds)])
        if not self.rounds or (np.diff(sizes, axis=0) < 0).any() or min(x.passes for x in self.rounds) < 1:
            raise KaldiError("Each round needs a pass or more, and no fewer Gaussians than the one before.")
        if self.states < 1 or not self.variance_floor > 0:
            raise KaldiError("A whole-word model needs states and a variance_floor above 0.")


def train_whole_word(
    kaldi: Kaldi,
    folder: Path,
    utterances: Iterable[Utterance],
    settings: WholeWordSettings,
    *,
    jobs: int = 1,
    mapper: Mapper | None = None,
) -> WholeWordModel:
    """Train a model of each word in `utterances` in `folder`, or finish or load the one that is there.

    Nothing is random: the same utterances, in any order, give the same model.
    """
    mapper = choose_mapper(jobs, mapper)

    def build(stages: Stages) -> Path:
        last = data = stages.run("flat_start", lambda runner: _flat_start(runner, utterances, settings))
        for number in range(len(settings.rounds)):
            train = functools.partial(_train_round, settings, number, mapper)
            last = stages.run(f"round{number + 1}", train, data=data, previous=last)
        return last

    return WholeWordModel(build_folder(kaldi, folder, "Training the whole-word model", settings, build))


def _flat_start(runner: Runner, utterances: Iterable[Utterance], settings: WholeWordSettings) -> None:
    """Store the data in shards, and give every state the mean and variance of all of it."""
    ordered = sorted(utterances, key=lambda utterance: utterance.id)
    words = sorted({word for utterance in ordered for word in utterance.words})
    if not words:
        raise KaldiError("There is no transcribed training speech.")
    if repeated := {first.id for first, second in itertools.pairwise(ordered) if first.id == second.id}:
        raise KaldiError(f"Training utterances share ids: {first_few(repeated)}.")
    spoken = [x for x in ordered if len(x.features) >= fewest_frames(len(x.words), settings.states)]
    everything = [Entry(x.id, x.id, x.speaker, 0, len(x.features)) for x in ordered]
    skipped = skipped_utterances(runner, everything, {x.id for x in spoken}, settings.max_skipped)
    if unheard := set(words).difference(*(utterance.words for utterance in spoken)):
        raise KaldiError(f"Every training utterance with these words is too short: {first_few(unheard)}.")
    columns = np.shape(spoken[0].features)[-1]
    matrices = [checked_features(utterance.id, utterance.features, columns) for utterance in spoken]
    deviations = np.concatenate(matrices).std(axis=0, dtype=np.float64)
    if not deviations.all():
        raise KaldiError(f"Coefficient {deviations.argmin()} of the training features never changes.")
    # Kaldi has one variance floor for all coefficients. A fixed scale changes no decision of a diagonal GMM.
    scale = (1 / deviations).astype(np.float32)
    numbers = {word: number for number, word in enumerate(words, FIRST_WORD)}
    shards = min(_SHARDS, 2 + 2 * (len(spoken) // (2 * _SHARD_UTTERANCES)))
    entries = []
    for number, (utterance, matrix) in enumerate(zip(spoken, matrices, strict=True)):
        key, shard = key_of(number), number * shards // len(spoken)
        entries.append((utterance.id, key, key, shard, len(matrix)))
        with (runner.folder / f"{shard}.ark").open("ab") as archive:
            archive.write(matrix_entry(key, matrix * scale))
        with (runner.folder / f"{shard}.text").open("ab") as text:
            text.write(integer_table({key: [numbers[word] for word in utterance.words]}))
    write_json(runner.folder / "index.json", {"entries": entries, "empty": [], "dimension": columns})
    summary = {"kaldi": runner.kaldi.identity, "words": words, "scale": scale.tolist(), "skipped": skipped}
    write_json(runner.folder / SUMMARY, summary)
    write_structure(runner, list(numbers.values()), settings.states)
    pooled = (matrix_entry("all", matrix * scale) for matrix in matrices)
    runner.run("init", "gmm-init-model-flat tree topo final.mdl ark:-", stdin=pooled)


def _train_round(settings: WholeWordSettings, number: int, mapper: Mapper, runner: Runner) -> None:
    step, index = settings.rounds[number], Index.read(runner.folder / "data")
    words = len(read_json(runner.folder / "data" / SUMMARY)["words"])
    copy_files(runner.folder / "previous", runner.folder, "tree", "L.fst", "boundaries", SUMMARY)
    # gmm-mixup splits a state while each Gaussian keeps over --min-count, so these counts fix every size.
    sizes = [step.silence_gaussians] * SILENCE_STATES + [step.word_gaussians] * (settings.states * words)
    write_lines(runner.folder / "counts", ["[ " + " ".join(str(size + 0.5) for size in sizes) + " ]"])
    split = f"gmm-mixup --mix-up={sum(sizes)} --min-count=1 --perturb-factor=0.2"
    runner.run("split", f"{split} previous/final.mdl counts final.mdl")

    lexicon = "paused" if number else "plain"
    trainer = Trainer(runner, mapper)  # After the split, since it may bring back a later model.
    trainer.entries = index.entries
    for iteration in trainer.iterations(step.passes):
        # Posteriors over an undeterminised lattice of the transcript's states are those of forward-backward.
        trainer.each(
            f"accumulate.{iteration}",
            f"{COMPILE_GRAPHS} tree final.mdl data/{lexicon}.fst ark:data/JOB.text ark:-",
            "gmm-latgen-faster --acoustic-scale=1 --beam=1e6 --lattice-beam=10 --determinize-lattice=false "
            "final.mdl ark:- ark,s,cs:data/JOB.ark ark:- ark,t:JOB.done",
            "lattice-to-post ark:- ark:-",
            "gmm-acc-stats final.mdl ark:data/JOB.ark ark,s,cs:- JOB.acc",
        )
        floors = f"--min-variance={settings.variance_floor} --min-gaussian-occupancy=3"
        trainer.update(f"update.{iteration}", f"{floors} --remove-low-count-gaussians=false", "final.mdl")
    aligned = keys_in(runner.folder, "*.done")
    skipped_utterances(runner, index.entries, aligned, limit=0)
    remove(runner.folder, "*.acc", "*.done", "counts")
