"""Find test speech that is training speech under another name, format, rate or level."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from evalkit.corpora.rates import NARROWBAND
from evalkit.corpora.records import Utterance

_STEP_HZ = 5
_BAND_HZ = 200, 3400
"""What the telephone passes, so that a narrowband copy still matches."""
SIGNATURE_BYTES = (_BAND_HZ[1] - _BAND_HZ[0]) // _STEP_HZ // 8
_SUSPECT_AGREEMENT = 0.35
"""Unrelated recordings agree to 0 ± 0.05, on a scale where equal ones agree to 1."""
_COPY_CORRELATION = 0.9
_AT_ONCE = 2048


def signature(utterance: Utterance) -> bytes:
    """Where the spectrum of the whole utterance rises from one bin to the next.

    Gain, delay, silent padding, resampling and smooth filters all leave that fine structure as it is.
    """
    samples, rate = utterance.audio.read()
    period = round(rate / _STEP_HZ)
    # Folding a signal samples its spectrum, with the same bins at every rate.
    folded = np.pad(samples, (0, -len(samples) % period)).reshape(-1, period).sum(axis=0)
    low, high = (hz // _STEP_HZ for hz in _BAND_HZ)
    magnitudes = np.abs(np.fft.fft(folded).take(range(low, high + 1), mode="wrap"))
    return np.packbits(np.diff(magnitudes) > 0).tobytes()


def find_copies(
    training: Sequence[Utterance], trained: bytes, test: Sequence[Utterance], tested: bytes
) -> Iterator[tuple[str, str]]:
    """Pairs of a test id and a training id. `trained` and `tested` are the utterances' joined signatures."""
    agreement, nearest = np.zeros(len(test)), np.zeros(len(test), int)
    for row, column in itertools.product(range(0, len(test), _AT_ONCE), range(0, len(training), _AT_ONCE)):
        scores = _signs(tested, row) @ _signs(trained, column).T / (8 * SIGNATURE_BYTES)
        closer = np.flatnonzero(scores.max(axis=1) > agreement[row : row + _AT_ONCE])
        agreement[row + closer] = scores[closer].max(axis=1)
        nearest[row + closer] = column + scores[closer].argmax(axis=1)
    for index in np.flatnonzero(agreement > _SUSPECT_AGREEMENT).tolist():
        # Two mixtures with one noise have similar spectra too.
        if _same_waveform(test[index], original := training[nearest[index]]):
            yield test[index].id, original.id


def _signs(signatures: bytes, first: int) -> NDArray[np.float32]:
    rows = np.frombuffer(signatures, np.uint8).reshape(-1, SIGNATURE_BYTES)[first : first + _AT_ONCE]
    return np.unpackbits(rows, axis=1).astype(np.float32) * 2 - 1


def _same_waveform(*pair: Utterance) -> bool:
    from scipy.signal import butter, correlate, sosfilt  # Slow to import, and seldom needed.

    band = butter(4, _BAND_HZ, "bandpass", fs=NARROWBAND, output="sos")
    first, second = (sosfilt(band, np.append(each.audio.load(NARROWBAND), 0)) for each in pair)
    peak = np.abs(correlate(first, second)).max()
    return bool(peak > _COPY_CORRELATION * np.linalg.norm(first) * np.linalg.norm(second))
