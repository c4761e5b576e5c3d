"""The units in which a cell's work is stored: a speaker each, several speakers, or a part of one."""

import functools
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version

import soundfile

from evalkit.corpora.records import Utterance
from evalkit.errors import EvalkitError
from evalkit.storage.digests import digest
from evalkit.storage.stored_work import code_digest
from evalkit.sweep.grid import MixedSet

_MOST_LONE_SPEAKERS = 500
_UTTERANCES_A_UNIT = 48
_AUDIO_LIBRARIES = ("av", "desphere", "numba", "numpy", "scipy", "soundfile", "soxr")


def units_of(utterances: Sequence[Utterance], whole_speakers: bool) -> dict[str, str]:
    """By utterance id. A unit ends by chance of a name, so a change to the set moves few others."""
    counts = Counter(each.speaker for each in utterances)
    units, first = {}, None
    for speaker in sorted(counts):
        units[speaker] = first = speaker if first is None else first
        if (
            len(counts) <= _MOST_LONE_SPEAKERS
            or zlib.crc32(speaker.encode()) % _UTTERANCES_A_UNIT < counts[speaker]
        ):
            first = None
    by_id, parts = {}, Counter[str]()
    for each in utterances:
        part = parts[each.speaker]
        by_id[each.id] = f"{each.speaker}\n{part}" if part else units[each.speaker]
        if not whole_speakers and counts[each.speaker] > 2 * _UTTERANCES_A_UNIT:
            parts[each.speaker] += zlib.crc32(each.id.encode()) % _UTTERANCES_A_UNIT == 0
    return by_id


class Stamps:
    """Digests of all that decides a unit's mixtures, from the sizes and times of its files."""

    def __init__(self) -> None:
        self._known: dict[int, str | None] = {}

    def of(self, speech: MixedSet, spoken: Iterable[Utterance], units: Mapping[str, str]) -> dict[str, str]:
        """By unit, but for those with audio that may change unseen."""
        mixer, unscored = speech.mixer, {each.id for each in speech.context}
        sounds = [self._once(each, digest) for each in (mixer.noise, mixer.room)]
        setting = digest(_code(), replace(mixer, noise=None, room=None), sounds)
        files: dict[str, list[str | None]] = {}
        for each in spoken:
            clean = speech.clean.get(each.id)
            files.setdefault(units[each.id], []).extend(
                [
                    self._once(each, _stamp),
                    self._once(clean, _stamp) if clean else "",
                    str(each.id in unscored),
                ]
            )
        return {unit: digest(setting, own) for unit, own in files.items() if None not in own}

    def _once[T](self, value: T, compute: Callable[[T], str | None]) -> str | None:
        """A plan keeps its objects alive, and shares them between conditions."""
        if id(value) not in self._known:
            self._known[id(value)] = compute(value)
        return self._known[id(value)]


def _stamp(utterance: Utterance) -> str | None:
    audio = utterance.audio
    try:
        return digest(utterance.id, utterance.speaker, audio.fingerprint()) if audio.is_stamped else None
    except EvalkitError:
        return None  # The cell that reads it will say why.


@functools.cache
def _code() -> str:
    return digest(
        code_digest("evalkit"), list(map(version, _AUDIO_LIBRARIES)), soundfile.__libsndfile_version__
    )
