"""What the rest of evalkit may assume of a measure."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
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
        self,
        estimate: Samples,
        reference: Samples | None,
        noise: Samples | None,
        rate: int,
        id: str = "",
        mixture: Samples | None = None,
    ) -> None:
        self.has_reference = reference is not None
        self.reference = check_samples(
            np.zeros(len(estimate)) if reference is None else reference, "reference"
        )
        """The clean speech, or zeros if that is unknown."""
        self.output = self._aligned(estimate, "estimate")
        """The enhancer's output, as it is."""
        self.noise = None if noise is None else self._aligned(noise, "noise")
        """What was added to the clean speech, if that is known."""
        self.mixture = mixture
        """The enhancer's input, in a run."""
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

    def at(self, rate: int) -> Signals:
        """The output and the reference at another rate, without the noise."""
        from evalkit.audio.resample import resample

        if rate != self.rate and rate not in self._shared:
            output, reference = (resample(each, self.rate, rate) for each in (self.output, self.reference))
            self._shared[rate] = Signals(
                output, reference if self.has_reference else None, None, rate, self.id
            )
        return self._shared.get(rate, self)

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
    rates: tuple[int, ...] = field(default=(), compare=False)
    """The sample rates that it is defined for, rising. Empty if it takes any."""
    is_opinion_score: bool = field(default=False, compare=False)

    def rate_for(self, rate: int) -> int:
        """The sample rate at which it is taken in a run at `rate`."""
        return max((each for each in self.rates if each <= rate), default=min(self.rates, default=rate))

    @property
    def decimals(self) -> int:
        return 1 if self.unit == "dB" else 2 if self.is_opinion_score else 3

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
    needs_reference: bool = True
    extra: str = ""
    """The one that must be installed."""
    in_narrowband: str = ""
    """If it means nothing at 8 kHz: the measure to take there."""
    weight: Callable[[Sequence[float]], float] | None = None
    """If it is pooled: how much an utterance with these statistics counts in the value."""

    def __call__(self, signals: Signals) -> Statistics:
        """The statistics, with a failure, which is NaN, or anything past the scale's end at `worst`."""
        if self.needs_reference and not signals.reference.any():
            return None
        value = self.statistics(signals.at(self.info.rate_for(signals.rate)))
        if not isinstance(value, float) or (worst := self.info.worst) is None:
            return value
        return float((np.fmin if self.info.higher_is_better is False else np.fmax)(value, worst))

    def value(self, statistics: Statistics) -> float | None:
        """For the statistics of one utterance, or for their sums."""
        if isinstance(statistics, Sequence):
            return self.reduce(statistics) if self.reduce else None
        return statistics
