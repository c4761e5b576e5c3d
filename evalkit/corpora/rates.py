"""The sample rate at which speech is used."""

import math
from collections.abc import Sequence

from evalkit.corpora.records import TestSet, Utterance
from evalkit.errors import EvalkitError

NARROWBAND, WIDEBAND = 8000, 16000
_MOST_PROBED = 100
"""Audio from a pipe has to be decoded to learn its rate."""


def own_rates(utterances: Sequence[Utterance]) -> dict[int, Utterance]:
    """The rates, of 8000 and 16000 Hz, that the recordings fill, each with an example.

    A large set is judged by evenly spaced utterances.
    """
    probed = utterances[:: max(1, math.ceil(len(utterances) / _MOST_PROBED))]
    return {WIDEBAND if each.audio.probe().rate >= WIDEBAND else NARROWBAND: each for each in probed}


def default_rate(test_sets: Sequence[TestSet]) -> int:
    """The test speech's own rate, at most 16000 Hz."""
    rates = {rate: each for part in test_sets for rate, each in own_rates(part.all_utterances()).items()}
    if len(rates) > 1:
        narrow, wide = (
            f"{each.audio} is at {each.audio.probe().rate} Hz" for _, each in sorted(rates.items())
        )
        raise EvalkitError(
            f"The test speech has no one sample rate: {narrow}, and {wide}. Choose rate=8000 or rate=16000."
        )
    return next(iter(rates))
