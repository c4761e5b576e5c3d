"""What a reader found, before its audio has been checked."""

import logging
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter
from pathlib import Path

from evalkit.audio.decoded import decoded_copy
from evalkit.audio.headers import AudioInfo
from evalkit.audio.io import OverrunError
from evalkit.audio.pipes import PipedSource
from evalkit.audio.source import AudioSource
from evalkit.corpora.records import Hub5References, ReadyMix, TestSet, Utterance
from evalkit.errors import MOST_TO_MEND, EvalkitError, abridge, refuse_problems
from kaldi_bridge.progress import reporting

log = logging.getLogger(__name__)

KALDI_OVERSHOOT = 0.5
"""Seconds by which Kaldi lets a segment pass the end of its recording."""
_MOST_OVERRUNNING_SHARE = 0.05


@dataclass
class Listing:
    origin: Path
    """The file or folder that was read."""
    utterances: list[Utterance] = field(default_factory=list)
    ready_mixes: list[ReadyMix] = field(default_factory=list)
    hub5: Hub5References | None = None
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    overshoot: float = 0.0
    """A segment that passes the end of its recording by no more than this is cut there."""

    def match(self, audio: Iterable[str], transcripts: Iterable[str]) -> list[str]:
        """The keys that have both audio and a transcript. Each of the others is a problem."""
        heard, written = set(audio), set(transcripts)
        self.problems += [f"'{key}' has a transcript but no audio." for key in sorted(written - heard)]
        self.problems += [f"'{key}' has audio but no transcript." for key in sorted(heard - written)]
        return sorted(heard & written)


def check_listing(listing: Listing, cache: Path, name: str = "") -> TestSet:
    """The speech sorted by id, once all of it is known to be readable. Problems are reported together."""
    return check_listings({name: listing}, listing.origin, cache)[0]


def check_training(listing: Listing, cache: Path) -> TestSet:
    """As `check_listing`, but a few segments that run past the end of their recording are left out."""
    return check_listings({"": listing}, listing.origin, cache, _MOST_OVERRUNNING_SHARE)[0]


def check_listings(
    listings: dict[str, Listing], subject: Path, cache: Path, may_overrun: float = 0
) -> list[TestSet]:
    sets, problems = [], []
    for name, listing in listings.items():
        checker = _Checker(cache, listing.overshoot)
        clean = checker.check(listing.utterances)
        mixes = [replace(mix, utterances=checker.check(mix.utterances)) for mix in listing.ready_mixes]
        sets.append(TestSet(name, clean, mixes, listing.hub5))
        problems += listing.problems + checker.problems
        # Many would mean wrong units, or the wrong recordings.
        if len(checker.overrunning) > math.ceil(may_overrun * len(listing.utterances)):
            problems += [f"'{key}': {cause}" for key, cause in checker.overrunning.items()]
        elif late := list(checker.overrunning):
            message = "%d training segments run past the end of their recording, and are left out: %s."
            log.warning(message, len(late), abridge(late, MOST_TO_MEND))
        if not (listing.utterances or listing.ready_mixes or listing.problems):
            problems.append(f"There are no utterances in {listing.origin}.")
        if checker.cut:
            log.info("Segments that pass the end of their recording are cut there: %s.", abridge(checker.cut))
    refuse_problems(subject, list(dict.fromkeys(problems)))
    return sets


class _Checker:
    def __init__(self, cache: Path, overshoot: float) -> None:
        self.problems: list[str] = []
        self.cut: list[str] = []
        self.overrunning: dict[str, str] = {}
        """By id: how far it runs past the end of its recording."""
        self._cache = cache
        self._overshoot = overshoot
        self._recordings: dict[object, tuple[AudioInfo, Path | None] | None] = {}
        self._decoding = False

    def check(self, utterances: Sequence[Utterance]) -> list[Utterance]:
        counts = Counter(utterance.id for utterance in utterances)
        self.problems += [f"Duplicate id '{key}' ({n} times)." for key, n in counts.items() if n > 1]
        checked = []
        for utterance in reporting(
            "Checking the audio", sorted(utterances, key=attrgetter("id")), len(utterances)
        ):
            try:
                checked.append(self._check_audio(utterance))
            except OverrunError as error:
                self.overrunning[utterance.id] = str(error)
            except EvalkitError as error:
                self.problems.append(f"'{utterance.id}': {error}")
        return checked

    def _check_audio(self, utterance: Utterance) -> Utterance:
        audio = utterance.audio
        key = str(audio.path) if type(audio) is AudioSource else audio.whole()
        if key not in self._recordings:
            self._recordings[key] = None  # A bad recording is reported once, not for each of its segments.
            self._recordings[key] = self._open(audio)
        if (recording := self._recordings[key]) is None:
            return utterance
        info, copy = recording
        if audio.end is not None and info.seconds < audio.end <= info.seconds + self._overshoot:
            audio = replace(audio, end=info.seconds)
            self.cut.append(utterance.id)
        first, last = audio.locate(info)
        if first == last:
            raise EvalkitError(f"{audio} holds no samples.")
        if copy:
            audio = AudioSource(copy, audio.channel, audio.start, audio.end)
        return utterance if audio is utterance.audio else replace(utterance, audio=audio)

    def _open(self, audio: AudioSource) -> tuple[AudioInfo, Path | None]:
        if not isinstance(audio, PipedSource):
            info = audio.probe()
            is_whole = audio.start is None and audio.end is None
            if info.seekable or (is_whole and not info.shorten):
                return info, None
        if not self._decoding:
            self._decoding = True
            log.info("Piped and compressed recordings are decoded once, into %s.", self._cache / "decoded")
        copy = decoded_copy(audio.whole(), self._cache)
        return AudioSource(copy).probe(), copy
