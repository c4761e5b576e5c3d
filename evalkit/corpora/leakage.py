"""Keep test speech out of training."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from evalkit.audio.source import AudioSource
from evalkit.corpora.copies import find_copies
from evalkit.corpora.records import TestSet, Utterance
from evalkit.errors import abridge, refuse_problems

log = logging.getLogger(__name__)


def refuse_leaks(training: Sequence[Utterance], test_sets: Sequence[TestSet]) -> None:
    """Refuse test speech that lies where training speech does. It reads no audio.

    The place decides, not the id: two sets may each count their ids from 1.
    """
    test = [utterance for test_set in test_sets for utterance in test_set.all_utterances()]
    _refuse(_overlaps(training, test))
    if shared := shared_speakers(training, test_sets):
        log.warning("Test speakers are also in the training set: %s.", abridge(shared))


def shared_speakers(training: Sequence[Utterance], test_sets: Sequence[TestSet]) -> list[str]:
    """The labelled speakers who are in both."""
    test = [utterance for test_set in test_sets for utterance in test_set.all_utterances()]
    named = ({u.speaker for u in utterances if u.speaker != u.id} for utterances in (training, test))
    return sorted(set.intersection(*named))


def refuse_copies(
    training: Sequence[Utterance],
    test_sets: Sequence[TestSet],
    signatures: Callable[[Sequence[Utterance]], bytes],
) -> None:
    """Refuse test speech that sounds as training speech does. `signatures` may remember its results."""
    test = [each for test_set in test_sets for each in test_set.utterances or test_set.all_utterances()]
    _refuse(find_copies(training, signatures(training), test, signatures(test)))


def _refuse(leaks: Iterable[tuple[str, str]]) -> None:
    refuse_problems(
        "Test speech is also in the training set",
        [
            f"'{tested}' is the training utterance '{trained}'."
            for tested, trained in sorted(dict(leaks).items())
        ],
    )


def _overlaps(training: Sequence[Utterance], test: Sequence[Utterance]) -> Iterator[tuple[str, str]]:
    by_channel = defaultdict(list)
    for tested in test:
        by_channel[_channel(tested.audio)].append(tested)
    for trained in training:
        for tested in by_channel.get(_channel(trained.audio), ()):
            if _mostly_shared(trained.audio, tested.audio):
                yield tested.id, trained.id


def _channel(audio: AudioSource) -> tuple[int, int, int]:
    status = audio.path.stat()
    return status.st_dev, status.st_ino, audio.channel or 0


def _mostly_shared(*pair: AudioSource) -> bool:
    """Neighbouring segments often overlap a little, by their padding."""
    starts, ends = [audio.start or 0.0 for audio in pair], [audio.end or math.inf for audio in pair]
    shorter = min(end - start for start, end in zip(starts, ends, strict=True))
    return min(ends) - max(starts) >= shorter / 2
