"""The groups into which `by` breaks results down."""

import bisect
import itertools
from collections.abc import Sequence

from evalkit.corpora.manifest_columns import canonical
from evalkit.corpora.records import LISTED_ID, Utterance
from evalkit.errors import EvalkitError, unknown_name
from evalkit.mixing.conditions import Condition
from evalkit.sweep.grid import MixedSet

_OWN_KEYS = ("speaker", "duration", "noise", "snr_db")
_SECONDS = (0, 2, 4, 8, 16, 32)
_DURATIONS = (*(f"{low}–{high} s" for low, high in itertools.pairwise(_SECONDS)), f"{_SECONDS[-1]} s or more")
_EMPTY = "(not given)"
_MOST_GROUPS = 20_000


class Grouping:
    """Values that differ only in case or spacing are one group, under the first of their spellings."""

    def __init__(self, keys: Sequence[str], grid: Sequence[MixedSet]) -> None:
        self._keys = list(dict.fromkeys(map(canonical, keys)))
        self._spellings: dict[tuple[str, str], str] = {}
        self._durations: dict[int, str] = {}
        spoken = (
            list({id(each): each for mixed in grid for each in mixed.utterances}.values()) if keys else []
        )
        columns = {column for each in spoken for column, _ in each.traits} - {LISTED_ID}
        for key in self._keys:
            if key not in (*_OWN_KEYS, *columns):
                raise unknown_name("key for `by`:", key, [*_OWN_KEYS, *columns])
            values = {each.speaker if key == "speaker" else _trait(each, key) for each in spoken}
            if len(values) > _MOST_GROUPS:
                raise EvalkitError(
                    f"by={key} makes {len(values):,} groups, and the limit is {_MOST_GROUPS:,}."
                )
            self._spellings |= {(key, value.casefold()): value for value in sorted(values, reverse=True)}

    def of(self, speech: MixedSet) -> dict[str, list[str]]:
        """By key: the group of each utterance."""
        return {
            key: [self._group(key, each, speech.condition) for each in speech.utterances]
            for key in self._keys
        }

    def _group(self, key: str, utterance: Utterance, condition: Condition) -> str:
        match key:
            case "speaker":
                return utterance.speaker
            case "noise":
                return condition.noise
            case "snr_db":
                return condition.level
            case "duration":
                if id(utterance) not in self._durations:
                    place = bisect.bisect_right(_SECONDS, utterance.audio.seconds()) - 1
                    self._durations[id(utterance)] = _DURATIONS[place]
                return self._durations[id(utterance)]
        return self._spellings[key, _trait(utterance, key).casefold()]


def _trait(utterance: Utterance, column: str) -> str:
    return " ".join(dict(utterance.traits).get(column, "").split()) or _EMPTY
