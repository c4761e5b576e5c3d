"""One system against another, with one recogniser."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from evalkit.measures.aligning import Numbers
from evalkit.measures.significance import compare, holm
from evalkit.measures.symptoms import NAMES, REMOVED_LATE, STORED
from evalkit.results.comparisons import BETTER, UNDECIDED, WORSE, finding_of
from evalkit.results.why import pockets
from evalkit.results.why.causes import coefficient_changes, mean_place, symptom_changes, symptoms_of
from evalkit.results.why.locating import Locator, Where
from evalkit.results.why.pairing import Pair, Pairing
from evalkit.results.why.pockets import Pocket
from evalkit.results.why.transcripts import FIFTHS, Mistakes, Reading, Transcripts, words_by_fifth
from evalkit.results.why.words import risen_words

KINDS = ("substitutions", "deletions", "insertions")
HARMED, HELPED = "harmed", "helped"
RATES = ["words", "errors", "against_errors", "wer", "against_wer", "change"]
_STEPS_A_DECIBEL = 100
"""Symptoms are stored in these, and are tested as counts of them."""
_MOST_UNALIGNED_SHARE = 0.02


class Changed(NamedTuple):
    """One of the utterances that changed most."""

    effect: str
    rank: int
    rows: Pair
    index_in_cell: int

    @property
    def utterance(self) -> str:
        return self.rows.ours.members.utterances[self.index_in_cell]


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """Why `system` makes more or fewer errors than `against`, as DataFrames.

    All but `errors` cover the noisy conditions that both have, or clean speech if there is no other.
    A `change` is the system's value less the other's. What a run did not store leaves its frame empty.
    """

    system: str
    against: str
    recognizer: str
    scores: Sequence[Pair]
    """With clean speech. `cells` and `distortions` are the rows of those tables for `pairing`'s places."""
    pairing: Pairing
    cells: Sequence[Pair]
    distortions: Sequence[Pair]
    omitted: int
    """Conditions that are left out, since a system has no result there."""
    ranked_as: str | None
    """The finding of a ranking against the same system, if one covers the same conditions."""
    transcripts: Transcripts
    shown: int

    def __post_init__(self) -> None:
        for each, side in itertools.product(self.most_changed, (0, 1)):
            self.transcripts.want(each.rows[side], each.index_in_cell)

    def __repr__(self) -> str:
        frames = (
            ".errors, .speakers, .lengths, .positions, .utterances, .examples, .words, .causes, .coefficients"
        )
        return f"<Explanation of {self.system} against {self.against} with {self.recognizer}. See {frames}.>"

    @cached_property
    def errors(self) -> pd.DataFrame:
        """A row for each SNR and for the average: the change in each kind of error, and a paired test."""
        levels: dict[str, list[Pair]] = {}
        for pair in sorted(self.scores, key=lambda each: (each.ours.noisy, -np.nan_to_num(each.ours.snr_db))):
            levels.setdefault(pair.ours.level, []).append(pair)
        tallies = [Pairing(pairs).tallies() for pairs in levels.values()]
        tests = holm([compare(*each).p for each in tallies])
        rows = [
            _kinds(level, pairs, finding_of(*both, p))
            for (level, pairs), both, p in zip(levels.items(), tallies, tests, strict=True)
        ]
        return pd.DataFrame([*rows, _kinds("average", self.pairing.pairs, self.finding)])

    @cached_property
    def speakers(self) -> pd.DataFrame:
        """A row for each speaker, the most harmed first. Empty without speaker labels."""
        table = self._rates("speaker", *(self.pairing.speakers or (None, [])))
        return table.sort_values("change", ascending=False, kind="stable", ignore_index=True)

    @cached_property
    def lengths(self) -> pd.DataFrame:
        """A row for each quarter of the utterances, by their length in seconds, or else in words."""
        quarters = self.locator.quarters
        return self._rates(
            "length", quarters, [self.locator.length_range([each]) for each in range(quarters.max() + 1)]
        )

    @cached_property
    def positions(self) -> pd.DataFrame:
        """A row for each fifth of the reference: its words that were substituted or deleted."""
        sums = [each.sum(axis=0) for each in self._by_fifth] or np.zeros((4, 0), int)
        return _rate_table("fifth", list(range(1, len(sums[0]) + 1)), *sums)

    @cached_property
    def utterances(self) -> pd.DataFrame:
        """A row for each utterance in each condition, the most harmed first."""
        (ours, theirs), (words, _) = self.pairing.errors, self.pairing.words
        parts = [
            pd.DataFrame(_place(row) | {"utterance": row.members.utterances, "speaker": row.members.speakers})
            for row, _ in self.pairing.pairs
        ]
        table = pd.concat(parts, ignore_index=True)
        table = table.assign(words=words, errors=ours, against_errors=theirs, change=ours - theirs)
        return table.sort_values("change", ascending=False, kind="stable", ignore_index=True)

    @cached_property
    def examples(self) -> pd.DataFrame:
        """The utterances that were most harmed and most helped, with both hypotheses and alignments.

        An alignment is a list of C, S, D or I, each with the word that was said and the one that was heard.
        """
        rows = []
        for each in self.most_changed:
            index, row = each.index_in_cell, each.rows.ours
            own = {"effect": each.effect, "rank": each.rank, **_place(row), "utterance": each.utterance}
            own |= {"speaker": row.members.speakers[index], "words": int(row.observations.sizes[index])}
            for prefix, side, reading in zip(("", "against_"), each.rows, self.readings(each), strict=True):
                found = dict(zip(KINDS, side.kinds[:, index].tolist(), strict=True))
                found |= {
                    "hypothesis": reading and reading.hypothesis,
                    "alignment": reading and reading.steps,
                }
                own |= {"reference": reading and reading.reference} | {
                    prefix + key: found[key] for key in found
                }
            rows.append(own)
        return pd.DataFrame(rows)

    @cached_property
    def words(self) -> pd.DataFrame:
        """The hundred substitutions, deletions and insertions that rose most."""
        ours, theirs = self._mistakes
        return risen_words(ours, theirs, self.transcripts)

    @cached_property
    def causes(self) -> pd.DataFrame:
        """Speech removed, noise left and artifacts added, in dB. `part` is all, or where the loss lies."""
        parts = {"all": None} | ({"loss": self.where.cases, "rest": ~self.where.cases} if self.where else {})
        tables = [
            symptom_changes(self.cells, self.pairing.utterances.numbers, cases).assign(part=part)
            for part, cases in parts.items()
        ]
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """The cepstral distortion ratio of c1 to c12."""
        return coefficient_changes(self.distortions)

    @cached_property
    def finding(self) -> str:
        """As the ranking has it. With too few speakers for that, the test is over utterances."""
        if self.ranked_as in (BETTER, WORSE, UNDECIDED):
            return self.ranked_as
        ours, theirs = self.pairing.tallies()
        return finding_of(ours, theirs, compare(ours, theirs).p)

    @cached_property
    def shares(self) -> dict[str, float]:
        """In percent of the utterances: those that got better and worse, counted in each condition.

        `holding_most` is the fewest that hold four fifths of the errors added, or else of those removed.
        """
        added = self.pairing.added
        own = np.sort(np.maximum(0, self.pairing.by_utterance(added if added.sum() >= 0 else -added)))[::-1]
        holding = np.count_nonzero(own.cumsum() - own < 0.8 * own.sum()) / len(own)
        shares = {"better": np.mean(added < 0), "worse": np.mean(added > 0), "holding_most": holding}
        return {name: 100 * float(share) for name, share in shares.items()}

    @cached_property
    def where(self) -> Where | None:
        """The speakers or lengths that hold most of the added errors, whichever stand out more."""
        return self.locator.find(self.pairing.added, self.pairing.words[1])

    def rise_of(self, symptom: str) -> tuple[Where | None, float]:
        """The same for the rise of a symptom, and for removed speech its mean place in an utterance, 0 to 1.

        A recogniser that adapts to a speaker spreads the errors of a fault, but not the fault itself.
        """
        if not (found := symptoms_of(self.cells)):
            return None, math.nan
        changes = dict(zip(STORED, found[0] - found[1], strict=True))
        known, rise = np.isfinite(changes[symptom]), np.nan_to_num(changes[symptom])
        where, place = self.locator.find(_STEPS_A_DECIBEL * rise, known), math.nan
        if symptom == NAMES[0]:
            chosen = where.cases if where else known
            late = np.nan_to_num(changes[REMOVED_LATE])
            place = mean_place(*(self.pairing.by_utterance(each * chosen) for each in (rise, late)))
        return where, place

    @cached_property
    def locator(self) -> Locator:
        return Locator(self.pairing)

    @cached_property
    def fifths(self) -> Pocket | None:
        """The first or last fifths of the utterances, within `where`, if they hold most of the lost words."""
        if not self._by_fifth:
            return None
        ours, theirs, _, words = self._by_fifth
        chosen = self.where.cases if self.where else np.True_
        sums = (
            np.concatenate([self.pairing.by_utterance(fifth * chosen) for fifth in each.T])
            for each in (ours - theirs, words)
        )
        added, sizes = sums
        return pockets.at_an_end(
            added, sizes, np.repeat(np.arange(FIFTHS), len(self.pairing.utterances.names))
        )

    @cached_property
    def most_changed(self) -> list[Changed]:
        return [
            Changed(effect, rank, *self.pairing.locate(case))
            for effect, sign in ((HARMED, 1), (HELPED, -1))
            for rank, case in enumerate(self.pairing.most_changed(self.shown, sign), 1)
        ]

    def readings(self, changed: Changed) -> list[Reading | None]:
        """Ours and theirs."""
        return [self.transcripts.reading(row, changed.index_in_cell) for row in changed.rows]

    @cached_property
    def unaligned(self) -> int | None:
        """The outputs that `words` and `positions` leave out. None if the run has kept no words."""
        found = [self.transcripts.mistakes(row) for pair in self.pairing.pairs for row in pair]
        return None if any(each is None for each in found) else sum(each.unaligned for each in found if each)

    @property
    def _mistakes(self) -> list[list[Mistakes]]:
        """Ours and theirs, unless too many utterances lack an alignment."""
        if self.unaligned is None or self.unaligned > _MOST_UNALIGNED_SHARE * 2 * len(self.pairing):
            return [[], []]
        return [
            [*filter(None, map(self.transcripts.mistakes, rows))]
            for rows in zip(*self.pairing.pairs, strict=True)
        ]

    @property
    def _by_fifth(self) -> list[Numbers]:
        """Cases × fifths: our lost words and theirs, then our words and theirs."""
        lost = [np.vstack([each.by_fifth for each in side]) for side in self._mistakes if side]
        return lost and [*lost, *map(words_by_fifth, self.pairing.words)]

    def _rates(self, by: str, groups: Numbers | None, names: Sequence[str]) -> pd.DataFrame:
        columns = (*self.pairing.errors, *self.pairing.words)
        sums = (
            np.zeros((4, 0), int)
            if groups is None
            else [np.bincount(groups, each).astype(int) for each in columns]
        )
        return _rate_table(by, names, *sums)


def _rate_table(by: str, names: Sequence[object], *sums: Numbers) -> pd.DataFrame:
    ours, theirs, words, their_words = sums
    now, before = (100 * a / np.where(b, b, np.nan) for a, b in ((ours, words), (theirs, their_words)))
    return pd.DataFrame(
        {by: names} | dict(zip(RATES, (words, ours, theirs, now, before, now - before), strict=True))
    )


def _kinds(level: str, pairs: Sequence[Pair], finding: str) -> dict[str, Any]:
    ours, theirs = (
        {name: sum(getattr(row, name) for row in rows) for name in ("words", *KINDS)}
        for rows in zip(*pairs, strict=True)
    )
    now, before = (
        np.array([each[kind] for kind in KINDS]) * 100 / (each["words"] or math.nan)
        for each in (ours, theirs)
    )
    row: dict[str, Any] = {"snr": level, **ours, **{f"against_{kind}": theirs[kind] for kind in KINDS}}
    row |= {f"{kind}_change": change for kind, change in zip(KINDS, now - before, strict=True)}
    return row | {
        "wer": now.sum(),
        "against_wer": before.sum(),
        "change": now.sum() - before.sum(),
        "finding": finding,
    }


def _place(row: Any) -> dict[str, Any]:
    return {
        "test_set": row.test_set,
        "condition": str(row.condition),
        "noise": row.noise,
        "snr_db": row.snr_db,
    }
