"""Two systems side by side, utterance by utterance, in the places that both have."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evalkit.measures.aligning import Numbers
from evalkit.measures.significance import FEWEST_SPEAKERS, Tally, pool
from evalkit.results.pooling import Numbered


class Pair(NamedTuple):
    """Two rows of one of the tables of `Results`, for the same place."""

    ours: Any
    theirs: Any


def paired(rows: Sequence[Any], system: str, against: str) -> list[Pair]:
    theirs = {row.place: row for row in rows if row.system == against}
    return [Pair(row, theirs[row.place]) for row in rows if row.system == system and row.place in theirs]


class Pairing:
    """Its arrays have an entry for each utterance in each place: a case."""

    def __init__(self, pairs: Sequence[Pair]) -> None:
        """Of rows of `Results.scores`."""
        self.pairs = pairs
        self._starts = np.cumsum([0, *(each.ours.utterances for each in pairs)])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def locate(self, case: int) -> tuple[Pair, int]:
        """Its rows, and its place among their utterances."""
        part = int(np.searchsorted(self._starts, case, "right")) - 1
        return self.pairs[part], case - int(self._starts[part])

    def both(self, field: Callable[[Any], NDArray[Any]]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Ours and theirs, joined along the last axis."""
        ours, theirs = (
            np.concatenate([*map(field, rows)], axis=-1) for rows in zip(*self.pairs, strict=True)
        )
        return ours, theirs

    @property
    def errors(self) -> tuple[Numbers, Numbers]:
        return self.both(lambda row: row.observations.totals.astype(int))

    @property
    def words(self) -> tuple[Numbers, Numbers]:
        """They differ only under Hub5 rules, where a reference has choices."""
        return self.both(lambda row: row.observations.sizes.astype(int))

    @property
    def added(self) -> Numbers:
        return np.subtract(*self.errors)

    @property
    def seconds(self) -> NDArray[np.float32] | None:
        known = [
            ours.members.seconds if ours.members.seconds is not None else theirs.members.seconds
            for ours, theirs in self.pairs
        ]
        return None if any(each is None for each in known) else np.concatenate(known)

    @cached_property
    def utterances(self) -> Numbered:
        """Test sets may give one id to the speech of different speakers."""
        ids = Numbered.of(each.ours.members.utterances for each in self.pairs)
        if not self.speakers:
            return ids
        numbers, keys = pd.factorize(self.speakers.numbers.astype(np.int64) * len(ids.names) + ids.numbers)
        return Numbered(numbers.astype(np.int32), [ids.names[each] for each in keys % len(ids.names)])

    @cached_property
    def speakers(self) -> Numbered | None:
        """None without speaker labels."""
        if not any(each.ours.members.has_speakers for each in self.pairs):
            return None
        return Numbered.of(each.ours.members.speakers for each in self.pairs)

    def by_utterance(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """Summed over the places. An utterance that recurs is one piece of evidence."""
        return np.bincount(self.utterances.numbers, values, len(self.utterances.names))

    @property
    def speaker_count(self) -> int:
        return len(set().union(*(each.ours.tally.speakers for each in self.pairs)))

    def tallies(self) -> tuple[Tally, Tally]:
        """Ours and theirs: by speaker, or by utterance if speakers are too few for a test."""
        if self.speaker_count >= FEWEST_SPEAKERS:
            return pool([each.ours.tally for each in self.pairs]), pool(
                [each.theirs.tally for each in self.pairs]
            )
        ours, theirs = (
            Tally(
                tuple(self.utterances.names),
                self.by_utterance(words).astype(int),
                self.by_utterance(errors).astype(int),
            )
            for words, errors in zip(self.words, self.errors, strict=True)
        )
        return ours, theirs

    def most_changed(self, count: int, sign: int) -> list[int]:
        """The cases with most errors added, or removed if `sign` is -1. Shorter ones win a tie."""
        change, seen, found = sign * self.added, set(), list[int]()
        changed = np.flatnonzero(change > 0)
        for case in changed[np.lexsort([self.words[1][changed], -change[changed]])]:
            if len(found) == count:
                break
            pair, index = self.locate(int(case))
            if (name := (pair.ours.members.speakers[index], pair.ours.members.utterances[index])) not in seen:
                seen.add(name)
                found.append(int(case))
        return found
