"""What a report keeps of each stored cell: sums by speaker, not transcripts."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from evalkit.errors import EvalkitError
from evalkit.measures.means import Mean, count_muted, mean_of
from evalkit.measures.significance import Tally, tally
from evalkit.measures.states import pooled
from evalkit.results.records import CLEAN, Cell, Condition, Distortion, EnhancerInfo, Run, StateStatistics
from evalkit.storage.digests import digest

CDR = "cdr"
"""The cepstral distortion ratio, as a measure beside those of signal quality."""
LIKELIHOOD = "likelihood"
"""Breithaupt and Martin's expected likelihood over all states, likewise."""


class Place(NamedTuple):
    """A condition on a test set. Systems are compared only in the same places."""

    test_set: str
    condition: Condition

    @property
    def noisy(self) -> bool:
        return self.condition.noise != CLEAN


@dataclass(frozen=True)
class System:
    """An enhancer as a row of the tables."""

    label: str
    info: EnhancerInfo

    @property
    def oracle(self) -> bool:
        return self.info.noise_estimate == "oracle"

    @property
    def key(self) -> str:
        """Unique within a report."""
        return f"{self.label} (oracle)" if self.oracle else self.label

    def __hash__(self) -> int:
        return hash(self.key)


@dataclass(frozen=True)
class Score:
    """One recogniser's counts in a cell."""

    tally: Tally
    substitutions: int
    deletions: int
    insertions: int
    missing: int
    heard_noise: bool
    """Whether the recogniser was trained on this cell's noise."""
    digest: str
    source: Path
    """The folder of the run that it was read from."""


@dataclass(frozen=True)
class Spoken:
    """An example utterance in a cell."""

    reference: str
    heard: dict[str, tuple[str | None, int]]
    """Each recogniser's hypothesis, and its errors."""


@dataclass(frozen=True)
class Outcome:
    place: Place
    enhancer: EnhancerInfo
    scoring: str
    mixtures: str
    utterances: int
    transcripts: str
    """A digest of the utterance ids and speakers. `mixtures` covers the references, which archives lack."""
    scores: dict[str, Score]
    distortion: Distortion | None
    measures: dict[str, Mean]
    rescaled: int
    length_adjusted: int
    examples: dict[str, Spoken]
    states: StateStatistics | None

    @property
    def heard_noise(self) -> bool:
        """Whether the enhancer was trained on this cell's noise."""
        return self.place.condition.noise in self.enhancer.heard_noises


def condense(cell: Cell, run: Run, folder: Path) -> Outcome:
    heard = {info.name: cell.condition.noise in info.heard_noises for info in run.recognizers}
    # Every cell names the same speakers, and a corpus without speakers has one for each utterance.
    speakers = [sys.intern(speaker) for speaker in cell.speakers]
    scores = {}
    for name, found in cell.recognitions.items():
        counts = np.array([found.substitutions, found.deletions, found.insertions], dtype=np.int64)
        substitutions, deletions, insertions = counts.sum(axis=1).tolist()
        scores[name] = Score(
            tally(cell.utterances, speakers, found.words, counts.sum(axis=0)),
            substitutions,
            deletions,
            insertions,
            missing=found.hypotheses.count(None),
            heard_noise=heard[name],
            digest=digest([text is None for text in found.hypotheses], counts),
            source=folder,
        )
    wanted = {example.utterance for example in run.examples if example.test_set == cell.test_set}
    return Outcome(
        Place(cell.test_set, cell.condition),
        cell.enhancer,
        cell.scoring,
        cell.mixtures,
        len(cell.utterances),
        digest(cell.utterances, cell.speakers),
        scores,
        cell.distortion,
        _means(cell),
        cell.rescaled,
        cell.length_adjusted,
        {name: _spoken(cell, row) for row, name in enumerate(cell.utterances) if name in wanted},
        cell.states,
    )


def check_cell(cell: Cell, run: Run, folder: Path) -> None:
    columns: list[Sequence[object]] = [cell.speakers, cell.references, *cell.measures.values()]
    columns += [column for found in cell.recognitions.values() for column in vars(found).values()]
    damaged = f"{folder} is damaged: a cell of '{cell.enhancer.name}'"
    if any(len(column) != len(cell.utterances) for column in columns):
        raise EvalkitError(f"{damaged} does not have one entry for each of its utterances.")
    if not cell.recognitions.keys() <= {info.name for info in run.recognizers}:
        raise EvalkitError(f"{damaged} has results of a recogniser that the run does not list.")


def _means(cell: Cell) -> dict[str, Mean]:
    means = {name: mean_of(name, values) for name, values in cell.measures.items()}
    muted = max(cell.distortion.muted if cell.distortion else 0, count_muted(cell.measures))
    if cell.distortion:
        means = {CDR: Mean(_distortion_ratio(cell.distortion), failed=muted), **means}
    if cell.states:
        # Silence has no variance, which the likelihood rewards. So a muted utterance has none.
        likelihood = float(pooled(cell.states)["likelihood"].mean()) * (1 - muted / len(cell.utterances))
        means[LIKELIHOOD] = Mean(likelihood, failed=muted)
    return means


def coefficient_ratios(distortion: Distortion) -> list[float]:
    """The distortion ratio of each of c1…c12."""
    pairs = zip(distortion.error, distortion.reference, strict=True)
    return [error / reference if reference > 0 else math.nan for error, reference in pairs]


def _distortion_ratio(distortion: Distortion) -> float:
    return float(np.mean(coefficient_ratios(distortion)))


def _spoken(cell: Cell, row: int) -> Spoken:
    heard = {
        name: (found.hypotheses[row], found.substitutions[row] + found.deletions[row] + found.insertions[row])
        for name, found in cell.recognitions.items()
    }
    return Spoken(cell.references[row], heard)
