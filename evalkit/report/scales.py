"""Axes: their ends, their ticks, and where a value lies on them."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from evalkit.report.wording import number

_MARGIN = 0.05


class Scale(NamedTuple):
    low: float
    high: float
    ticks: Mapping[float, str]

    def at(self, value: float) -> float:
        """From 0 to 1."""
        return round((value - self.low) / (self.high - self.low), 4)

    @property
    def placed_ticks(self) -> list[tuple[float, str]]:
        return [(self.at(value), label) for value, label in self.ticks.items() if 0 <= self.at(value) <= 1]


def around(values: Iterable[float], most_ticks: int, ticks: Mapping[float, str] = {}) -> Scale:
    """For the finite ones, with a margin. `ticks` replace the round numbers."""
    finite = [each for each in (*values, *ticks) if math.isfinite(each)] or [0.0]
    low, high = min(finite), max(finite)
    margin = _MARGIN * (high - low if not math.isclose(low, high) else abs(low) or 1)
    return Scale(low - margin, high + margin, ticks or round_ticks(low - margin, high + margin, most_ticks))


def from_zero(values: Iterable[float], most_ticks: int) -> Scale:
    high = (1 + _MARGIN) * max([0.01, *filter(math.isfinite, values)])
    return Scale(-0.02 * high, high, round_ticks(0, high, most_ticks))


def round_ticks(low: float, high: float, most: int) -> dict[float, str]:
    """At the smallest step of 1, 2 or 5 times a power of ten that gives at most `most` intervals."""
    power = math.floor(math.log10((high - low) / most))
    step = next(step for each in (1, 2, 5, 10) if (step := each * 10.0**power) * most >= high - low)
    decimals = max(0, -math.floor(math.log10(step) + 1e-9))
    values = (count * step for count in range(math.ceil(low / step), math.floor(high / step) + 1))
    return {each: number(each, decimals) for each in values}
