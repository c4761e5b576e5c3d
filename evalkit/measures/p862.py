"""PESQ as MOS-LQO, by ITU's own code. The signals are at 8 or 16 kHz."""

import math

from pesq import PesqError, pesq

from evalkit.measures.protocol import Signals
from evalkit.samples import Samples

_LONGEST_SECONDS = 40
"""ITU's code overruns its table of 50 speech bursts in long recordings."""


def of_own_band(signals: Signals) -> float | None:
    return signals.shared(wideband if signals.rate == 16000 else narrowband)


def wideband(signals: Signals) -> float | None:
    return _score(signals, "wb")


def narrowband(signals: Signals) -> float | None:
    return _score(signals, "nb")


def _score(signals: Signals, mode: str) -> float | None:
    def score(signal: Samples) -> float:
        """Errors are negative codes, and silence gives NaN."""
        pair = signals.reference.astype(float), signal.astype(float)
        return float(pesq(signals.rate, *pair, mode, on_error=PesqError.RETURN_VALUES))

    if len(signals.reference) > _LONGEST_SECONDS * signals.rate:
        return None
    if (value := score(signals.estimate)) > 0:
        return value
    return -math.inf if score(signals.reference) > 0 else None
