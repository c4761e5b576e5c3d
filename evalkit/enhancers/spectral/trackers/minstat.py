"""Minimum statistics (Martin 2001), with the constants and the bias table that VOICEBOX uses."""

import math
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from evalkit.enhancers.spectral.ranges import Seconds
from evalkit.enhancers.spectral.stft import POWER_FLOOR, Framing
from evalkit.enhancers.spectral.trackers.base import CausalTracker, Update
from evalkit.kernels.compiling import inlined, kernel
from evalkit.kernels.fft import Floats

_M_FRAMES = np.array([1, 2, 5, 8, 10, 15, 20, 30, 40, 60, 80, 120, 140, 160, 180, 220, 260, 300])
_M = np.array([0, 260, 480, 580, 610, 668, 705, 762, 800, 841, 865, 890, 900, 910, 920, 930, 935, 940]) / 1000
_SHORTEST_SUBWINDOW = 4


class _Constants(NamedTuple):
    hop_seconds: float
    correction_smoothing: float
    most_smoothing: float
    least_smoothing: float
    moment_smoothing: float
    window: int
    window_m: float
    subwindow: int
    subwindow_m: float


class _State(NamedTuple):
    frame: np.ndarray
    correction: np.ndarray
    estimate: np.ndarray
    smoothed: np.ndarray
    mean: np.ndarray
    mean_square: np.ndarray
    floor: np.ndarray
    variance: np.ndarray
    """Normalised: the inverse of the equivalent degrees of freedom."""
    window_minimum: np.ndarray
    """The present subwindow's minimum, corrected for the bias of a whole window."""
    subwindow_minimum: np.ndarray
    found_minimum: np.ndarray
    past_minima: np.ndarray


@dataclass(frozen=True)
class MinimumStatistics(CausalTracker):
    window_seconds: Seconds = 1.536
    subwindows: Annotated[int, Field(ge=1, le=100)] = 8
    correction_seconds: Seconds = 0.0449
    """This and the next three are time constants: of α_c, α_max, α_min and β_max in the paper."""
    slowest_seconds: Seconds = 0.392
    fastest_seconds: Seconds = 0.0133
    moments_seconds: Seconds = 0.0717

    def start(self, opening: Floats, framing: Framing) -> Update:
        return self._start(opening[0], np.inf, framing)

    def start_from(self, noise: Floats, framing: Framing) -> Update:
        # As the minimum of the time before the signal, it keeps speech at the very start out of the estimate.
        return self._start(noise, noise[: framing.bins, np.newaxis], framing)

    def _start(self, power: Floats, past_minima: Floats | float, framing: Framing) -> Update:
        hop, bins, subwindows = framing.hop_seconds, framing.bins, self.subwindows
        subwindow = math.floor(self.window_seconds / (subwindows * hop) + 0.5)
        if subwindow < _SHORTEST_SUBWINDOW:
            subwindow, subwindows = (
                _SHORTEST_SUBWINDOW,
                framing.frames_in(self.window_seconds / _SHORTEST_SUBWINDOW),
            )
        window = subwindows * subwindow
        constants = _Constants(
            hop_seconds=hop,
            correction_smoothing=math.exp(-hop / self.correction_seconds),
            most_smoothing=math.exp(-hop / self.slowest_seconds),
            least_smoothing=math.exp(-hop / self.fastest_seconds),
            moment_smoothing=math.exp(-hop / self.moments_seconds),
            window=window,
            window_m=_tabulated_m(window),
            subwindow=subwindow,
            subwindow_m=_tabulated_m(subwindow),
        )
        first = power[:bins].astype(np.float64)
        state = _State(
            frame=np.zeros(1, np.intp),
            correction=np.ones(1),
            estimate=first.copy(),
            smoothed=first.copy(),
            mean=first.copy(),
            mean_square=first**2,
            floor=first,
            variance=np.empty(bins),
            window_minimum=np.full(bins, np.inf),
            subwindow_minimum=np.full(bins, np.inf),
            found_minimum=np.zeros(bins, np.bool_),
            past_minima=np.full((bins, subwindows), past_minima, np.float64),
        )
        return lambda power, noise: _update(power, noise, state, constants)


def _tabulated_m(frames: int) -> float:
    return float(np.interp(-(frames**-0.5), -(_M_FRAMES**-0.5), _M))


@inlined
def _smooth(power: Floats, state: _State, c: _Constants) -> float:
    """Smooth the periodogram optimally, and return the mean of its normalised variance."""
    bins = len(state.estimate)
    heard = smoothed = noise = 0.0
    for k in range(bins):
        heard += power[k]
        smoothed += state.smoothed[k]
        noise += state.estimate[k]
    agreement = max(c.correction_smoothing, 1 / (1 + (smoothed / heard - 1) ** 2))
    state.correction[0] += (1 - c.correction_smoothing) * (agreement - state.correction[0])
    most = c.most_smoothing * state.correction[0]
    least = min(c.least_smoothing, (smoothed / noise) ** (-c.hop_seconds / 0.064))
    least_variance = 1 / (14 * (state.frame[0] + 1))
    variance = 0.0
    for k in range(bins):
        inverse = 1 / state.estimate[k]
        a = max(most / (1 + (state.smoothed[k] * inverse - 1) ** 2), least)
        s = a * state.smoothed[k] + (1 - a) * power[k]
        b = min(a * a, c.moment_smoothing)
        mean = b * state.mean[k] + (1 - b) * s
        mean_square = b * state.mean_square[k] + (1 - b) * s * s
        q = min(max((mean_square - mean * mean) * inverse * inverse / 2, least_variance), 0.5)
        state.smoothed[k], state.mean[k], state.mean_square[k], state.variance[k] = s, mean, mean_square, q
        variance += q
    return variance / bins


@inlined
def _minimum_bias(variance: float, frames: int, m: float) -> float:
    return 1 + 2 * (frames - 1) * (1 - m) * variance / (1 - 2 * m * variance)


@inlined
def _close_subwindow(state: _State, k: int, slot: int, still_falling: bool, steepest_rise: float) -> None:
    past = state.past_minima[k]
    past[slot] = state.window_minimum[k]
    floor = np.inf
    for minimum in past:
        floor = min(floor, minimum)
    local = state.subwindow_minimum[k]
    if state.found_minimum[k] and not still_falling and floor < local < steepest_rise * floor:
        floor = local
        past[:] = local
    state.floor[k], state.found_minimum[k], state.window_minimum[k] = floor, False, np.inf


@kernel
def _update(power: Floats, noise: Floats, state: _State, c: _Constants) -> None:
    bins = len(state.estimate)
    for t in range(len(power)):
        variance = _smooth(power[t], state, c)
        inflation = 1 + 2.12 * math.sqrt(variance)
        db_per_second = (
            47.0 if variance < 0.03 else 31.4 if variance < 0.05 else 15.7 if variance < 0.06 else 4.1
        )
        steepest_rise = 10 ** (db_per_second * c.subwindow * c.hop_seconds / 10)
        closed, position = divmod(state.frame[0], c.subwindow)
        slot = closed % state.past_minima.shape[1]
        for k in range(bins):
            level = state.smoothed[k] * inflation
            candidate = level * _minimum_bias(state.variance[k], c.window, c.window_m)
            local = level * _minimum_bias(state.variance[k], c.subwindow, c.subwindow_m)
            lower = candidate < state.window_minimum[k]
            state.subwindow_minimum[k] = local if lower else state.subwindow_minimum[k]
            state.window_minimum[k] = min(candidate, state.window_minimum[k])
            if position == 0:
                _close_subwindow(state, k, slot, lower, steepest_rise)
            elif position > 1:
                state.found_minimum[k] |= lower
                state.estimate[k] = state.floor[k] = min(state.floor[k], state.subwindow_minimum[k])
            noise[t, k] = state.estimate[k]
        noise[t, bins:] = POWER_FLOOR
        state.frame[0] += 1
