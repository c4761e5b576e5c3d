"""What the rest of evalkit may assume of a measure."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evalkit.errors import EvalkitError
from evalkit.samples import Samples, check_samples, energy

LIMIT_DB = 90.0
"""Beyond it, the smaller of two energies is rounding error."""
ROUNDING = 10 ** (-LIMIT_DB / 10)

type Statistics = float | Sequence[float] | None
"""Of one utterance. None only where its reference leaves the measure undefined, and so for every enhancer."""


class Signals:
    """One utterance as measures get it: aligned, equally long, in float32 or float64, with full scale ±1."""

    def __init__(
        self, estimate: Samples, reference: Samples, noise: Samples | None, rate: int, id: str = ""
    ) -> None:
        self.reference = check_samples(reference, "reference")
        """The clean speech."""
        self.output = self._aligned(estimate, "estimate")
        """The enhancer's output, as it is."""
        self.noise = None if noise is None else self._aligned(noise, "noise")
        """What was added to the clean speech, if that is known."""
        self.rate, self.id = rate, id
        self._shared: dict[object, Any] = {}

    @functools.cached_property
    def estimate(self) -> Samples:
        """The output, or zeros if it is only rounding error."""
        return (
            self.output
            if energy(self.output) > ROUNDING * energy(self.reference)
            else np.zeros_like(self.output)
        )

    def shared[T](self, compute: Callable[[Signals], T]) -> T:
        """Work that several measures need, done once."""
        if compute not in self._shared:
            self._shared[compute] = compute(self)
        return self._shared[compute]

    def _aligned(self, samples: Samples, name: str) -> Samples:
        checked = check_samples(samples, name)
        if len(checked) != len(self.reference):
            raise EvalkitError(
                f"The {name} has {len(checked)} samples, but the reference has {len(self.reference)}."
            )
        return checked


@dataclass(frozen=True)
class MeasureInfo:
    """How to read a measure. A run stores it."""

    label: str
    unit: str = ""
    higher_is_better: bool | None = True
    """None if it is not known, and then no value is marked best."""
    worst: float | None = None
    """The end of its scale, which an output with nothing to measure gets, so that muting gains nothing."""
    code: str = ""
    """A digest of a user's source files, so that runs with different edits of them are not joined."""

    @property
    def heading(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label


@dataclass(frozen=True)
class Measure:
    """A name, a direction, the statistics of an utterance, and their reduction over a set.

    Without `reduce`, the statistic is one number, and a set gets the mean. With it, the measure is pooled:
    the statistics are numbers that add over utterances, and `reduce` turns their sums into the value.
    """

    name: str
    info: MeasureInfo
    statistics: Callable[[Signals], Statistics]
    reduce: Callable[[Sequence[float]], float | None] | None = None
    fingerprint: str | None = ""
    """What decides its values besides evalkit's own code. None if that is unknown, so none is reused."""

    def __call__(self, signals: Signals) -> Statistics:
        """The statistics, with a failure, which is NaN, or anything past the scale's end at `worst`."""
        value = self.statistics(signals) if signals.reference.any() else None
        if not isinstance(value, float) or (worst := self.info.worst) is None:
            return value
        return float((np.fmin if self.info.higher_is_better is False else np.fmax)(value, worst))

    def value(self, statistics: Statistics) -> float | None:
        """For the statistics of one utterance, or for their sums."""
        if isinstance(statistics, Sequence):
            return self.reduce(statistics) if self.reduce else None
        return statistics
