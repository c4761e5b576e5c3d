"""Breithaupt and Martin's feature statistics: the mean and deviation of MFCCs in each HMM state."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import itemgetter

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evalkit.samples import Samples

COEFFICIENTS = 12
LEAST_FRAMES = 5
"""A state with fewer has no usable deviation."""

Stay = tuple[str, int, int]
"""A state's name, its first frame and its number of frames."""
StateSums = dict[str, NDArray[np.float64]]
"""By state: (clean, processed) × (frames, sums, sums of squares) × c1…c12."""
Doubles = NDArray[np.float64]


@dataclass(frozen=True)
class StateStatistics:
    """ES 201 108's c1…c12 in each HMM state of the words, by one alignment of the clean speech."""

    names: list[str]
    frames: list[int]
    clean_means: list[list[float]]
    clean_deviations: list[list[float]]
    means: list[list[float]]
    deviations: list[list[float]]
    variance_ratios: dict[str, float]
    """By speaker: the variance within states over that of the clean speech, averaged over coefficients."""


def expected_likelihood(shift: ArrayLike, variance_ratio: ArrayLike) -> Doubles:
    """Their (2), which is 1 for clean features. `shift` is of the mean, in clean deviations."""
    spread = 1 + np.asarray(variance_ratio, np.float64)
    return np.sqrt(2 / spread) * np.exp(-np.square(shift) / (2 * spread))


def state_sums(stays: Sequence[Stay], processed: Samples, clean: Samples, rate: int) -> StateSums:
    """Of one utterance, whose clean version was aligned to give `stays`."""
    from evalkit.features.es201108 import es201108

    features = np.stack(
        [es201108(each, rate)[:, :COEFFICIENTS] for each in (clean, processed)], dtype=np.float64
    )
    powers = np.stack([np.ones_like(features), features, features * features], axis=1)
    return _total({state: powers[:, :, first : first + count].sum(axis=2)} for state, first, count in stays)


def _total(parts: Iterable[StateSums]) -> StateSums:
    total: StateSums = {}
    for state, values in (item for part in parts for item in part.items()):
        total[state] = total.get(state, 0) + values
    return total


def summarize_states(speakers: Sequence[str], utterances: Sequence[StateSums]) -> StateStatistics | None:
    """From each utterance's speaker and sums. None if no state has enough frames."""
    groups = itertools.groupby(
        sorted(zip(speakers, utterances, strict=True), key=itemgetter(0)), itemgetter(0)
    )
    by_speaker = {speaker: _total(sums for _, sums in group) for speaker, group in groups}
    total, ratios = _total(by_speaker.values()), {}
    for speaker, sums in by_speaker.items():
        if names := _usable(sums):
            frames, _, variances = _moments(sums, names)
            clean, processed = np.tensordot(frames, variances, 1)
            ratios[speaker] = round(float(np.mean(processed / clean)), 5)
    if not (names := _usable(total)):
        return None
    frames, means, variances = _moments(total, names)
    columns = (values[:, side].round(4).tolist() for side in (0, 1) for values in (means, np.sqrt(variances)))
    return StateStatistics(names, frames.astype(int).tolist(), *columns, ratios)  # type: ignore[call-arg]


def pooled(statistics: StateStatistics) -> dict[str, Doubles]:
    """Over all states, weighted by their frames, for each of c1…c12. Sizes are in clean deviations."""
    clean = np.array(statistics.clean_deviations)
    shift = (np.array(statistics.means) - statistics.clean_means) / clean
    ratio = np.square(statistics.deviations / clean)

    def mean(values: Doubles) -> Doubles:
        return np.average(values, axis=0, weights=statistics.frames)

    return {
        "shift": np.sqrt(mean(shift**2)),
        "deviation": np.sqrt(mean(ratio)),
        "likelihood": mean(expected_likelihood(shift, ratio)),
    }


def _usable(sums: StateSums) -> list[str]:
    enough = [state for state, values in sums.items() if values[0, 0, 0] >= LEAST_FRAMES]
    # In digital silence the clean features do not vary, and no ratio is defined.
    return sorted(state for state in enough if _moments(sums, [state])[2][0, 0].min() > 1e-6)


def _moments(sums: StateSums, names: Sequence[str]) -> tuple[Doubles, Doubles, Doubles]:
    """Frames by state; means and unbiased variances by state, side and coefficient."""
    frames, first, second = np.moveaxis(np.array([sums[name] for name in names]), 2, 0)
    means = first / frames
    return frames[:, 0, 0], means, np.maximum(second - first * means, 0) / (frames - 1)
