"""Split how far an output's log spectrum is from the clean speech's: speech removed, noise left, artifacts.

Each part is a mean in dB over mel bands and frames, so the parts can be compared. See docs/why.md.
"""

import functools

import numpy as np
from numpy.typing import NDArray

from evalkit.measures.protocol import Measure, MeasureInfo, Signals
from evalkit.samples import Samples, spans

type Powers = NDArray[np.floating]
"""Frames × bands."""

NAMES = ("speech_removed", "noise_left", "artifacts_in_speech", "artifacts_in_pauses")
REMOVED_LATE = "removed_late"
"""The speech removed, weighted by its place in the utterance from 0 to 1. Their ratio says where it lies."""
STORED = (*NAMES, REMOVED_LATE)

_FRAME_SECONDS, _BANDS, _LOWEST_HZ, _HIGHEST_HZ = 0.032, 20, 60, 8000
_PAUSE = 10**-2.5
"""Of the loudest frame's power."""
_MUTED = 1e-6
"""Of the mixture's power."""
_BAND_FLOOR, _LEAST_FLOOR = 10**-2.5, 10**-4.5
"""Of a band's mean power, and of the mean over bands. A recogniser hears little of what lies below."""


def symptoms(signals: Signals) -> list[float] | None:
    """In the order of STORED. A long recording is taken a minute at a time."""
    length, sums, cells, removed = round(_FRAME_SECONDS * signals.rate), np.zeros(len(NAMES)), 0, []
    if signals.mixture is None:
        return None
    for span in spans(len(signals.output) // length * length, length):
        if signals.reference[span].any():
            versions = signals.reference, signals.mixture, signals.output
            parts = _parts(*(_powers(each[span], length, signals.rate) for each in versions))
            sums, cells = sums + [part.sum() for part in parts], cells + parts[1].size
            removed += parts[0].sum(axis=1).tolist()
    late = np.dot(removed, np.linspace(0, 1, len(removed)))
    return (np.append(sums, late) / cells).round(2).tolist() if cells else None


def _parts(clean: Powers, noisy: Powers, output: Powers) -> tuple[Powers, ...]:
    pauses, gain = clean.sum(axis=1) < _PAUSE * clean.sum(axis=1).max(), _gain(clean, noisy, output)
    floor = np.maximum(_BAND_FLOOR * clean.mean(axis=0), _LEAST_FLOOR * clean.mean()) + 1e-30

    # In pauses, noise is what one gain for each band explains. In speech, it is all up to the mixture.
    heard = pauses & (output.sum(axis=1) > _MUTED * gain * noisy.sum(axis=1))
    steady = np.median(output[heard] / (gain * noisy[heard] + 1e-30), axis=0) if heard.any() else 1
    # Another phase, as from a vocoder or a filter's delay, moves the noise's peaks.
    usual = noisy[pauses].mean(axis=0) if pauses.any() else 0
    explained = np.where(pauses[:, None], np.minimum(steady, 1) * np.maximum(noisy, usual), noisy)
    clean, noisy, output, explained = (
        10 * np.log10(each + floor) for each in (clean, noisy, output / gain, explained)
    )
    ceiling = np.maximum(clean, explained)
    removed, left, added = (
        np.maximum(each, 0)
        for each in (np.minimum(clean, noisy) - output, np.minimum(output, ceiling) - clean, output - ceiling)
    )
    return removed[~pauses], left, added[~pauses], added[pauses]


def _gain(clean: Powers, noisy: Powers, output: Powers) -> float:
    """The output's overall level, where speech is loudest and not cut. Recognisers normalise it away."""
    loudest = (clean >= np.sort(clean, axis=None)[-1 - clean.size // 10]) & (noisy > 0)
    ratios = np.sort(output[loudest] / noisy[loudest])
    kept = ratios[ratios > ratios[-1 - len(ratios) // 10] / 100] if len(ratios) else ratios
    return float(kept[len(kept) // 2]) if len(kept) else 1.0


def _powers(samples: Samples, length: int, rate: int) -> Powers:
    spectra, edges = (
        np.fft.rfft(samples.reshape(-1, length).astype(np.float32) * _window(length)),
        _edges(length, rate),
    )
    return np.add.reduceat(np.abs(spectra[:, : edges[-1]]) ** 2, edges[:-1], axis=1).astype(float)


@functools.cache
def _window(length: int) -> Samples:
    return np.hanning(length).astype(np.float32)


@functools.cache
def _edges(length: int, rate: int) -> NDArray[np.intp]:
    hertz = np.geomspace(700 + _LOWEST_HZ, 700 + min(rate / 2, _HIGHEST_HZ), _BANDS + 1) - 700
    return np.unique(np.rint(hertz * length / rate).astype(np.intp))


SYMPTOMS = Measure("(symptoms)", MeasureInfo("Symptoms", "dB"), symptoms)
"""Every run takes it, and it has no column of its own."""
