"""The values that a search may try, written as for Hydra's sweepers."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import optuna
from hydra.core.override_parser.types import IntervalSweep, Transformer
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from evalkit.config.overrides import parse_line
from evalkit.config.presets import Spec, as_mapping, merge_dotted
from evalkit.errors import EvalkitError

Point = dict[str, Any]
"""Values by dotted key, such as p1.tau1."""

_MOST_CHOICES = 10_000
_EXAMPLE = "such as 'search.alpha=interval(0.5,0.99)' or search.gain=wiener,lsa"


@dataclass(frozen=True)
class Space:
    axes: dict[str, BaseDistribution]

    def grid(self, most: int) -> list[Point] | None:
        """Every point, if each axis is a list and there are at most so many."""
        lists = [axis.choices for axis in self.axes.values() if isinstance(axis, CategoricalDistribution)]
        if len(lists) < len(self.axes) or math.prod(map(len, lists)) > most:
            return None
        return [dict(zip(self.axes, values, strict=True)) for values in itertools.product(*lists)]

    def suggest(self, tried: Sequence[tuple[Point, float | None]], seed: int) -> Point:
        """Optuna's TPE. It depends on the trials alone, so a resumed search goes on as it would have."""
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        study = optuna.create_study(
            sampler=optuna.samplers.TPESampler(seed=(seed * 100_003 + len(tried)) % 2**32)
        )
        optuna.logging.set_verbosity(verbosity)
        study.add_trials(
            optuna.trial.create_trial(params=point, distributions=self.axes, value=value)
            for point, value in tried
            if value is not None
        )
        return study.ask(self.axes).params

    def extremes(self) -> list[Point]:
        """A point at the low end of every axis, and one at the high end."""
        ends = {
            key: (axis.choices[0], axis.choices[-1])
            if isinstance(axis, CategoricalDistribution)
            else (axis.low, axis.high)  # type: ignore[attr-defined]
            for key, axis in self.axes.items()
        }
        return [{key: both[side] for key, both in ends.items()} for side in (0, 1)]


def read_space(search: Mapping[str, Any]) -> Space:
    axes = {key: _axis(key, value) for key, value in _flattened(search)}
    if not axes:
        raise EvalkitError(f"Name the parameters to search, {_EXAMPLE}.")
    return Space(axes)


def with_point(spec: Spec, point: Point) -> dict[str, Any]:
    """An entry of `enhancers` with these parameters."""
    return merge_dotted(as_mapping(spec), point)


def _flattened(search: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in search.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        elif value is not None:
            yield f"{prefix}{key}", value


def _axis(key: str, typed: object) -> BaseDistribution:
    values: object = typed
    if isinstance(typed, str):
        override = parse_line(f"search.{key}={typed}")
        if override.is_interval_sweep():
            return _interval(key, override.value())  # type: ignore[arg-type]
        values = override.value()
        if override.is_discrete_sweep():
            values = list(itertools.islice(override.sweep_iterator(Transformer.encode), _MOST_CHOICES + 1))
    if not isinstance(values, list) or not 1 < len(values) <= _MOST_CHOICES:
        raise EvalkitError(
            f"search.{key} needs an interval, or from 2 to {_MOST_CHOICES} values, {_EXAMPLE}."
        )
    if any(isinstance(value, list | dict) for value in values):
        raise EvalkitError(f"search.{key} can try numbers and words, but not lists or mappings.")
    return CategoricalDistribution(list(dict.fromkeys(values)))


def _interval(key: str, sweep: IntervalSweep) -> BaseDistribution:
    low, high, log = sweep.start, sweep.end, "log" in sweep.tags
    try:
        if low is None or high is None or not math.isfinite(high - low):
            raise ValueError("its ends must be finite")
        if isinstance(low, int) and isinstance(high, int):
            return IntDistribution(low, high, log=log)
        return FloatDistribution(low, high, log=log)
    except ValueError as error:
        raise EvalkitError(f"search.{key} is no usable interval: {error}") from None
