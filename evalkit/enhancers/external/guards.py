"""Checks on what an enhancer returns. Each message says what was wrong and what to do."""

import numpy as np

from evalkit.enhancers.external.comparison import find_delay
from evalkit.errors import EvalkitError
from evalkit.samples import Samples, check_samples, fit_length

MOST_PEAK = 10.0
"""Times full scale."""
MOST_LENGTH_DIFFERENCE = 0.15
"""Seconds: a long analysis window."""

CHANGED_INPUT = "changed its input in place. Work on a copy: samples = samples.copy()."
_ONE_FRAME = 0.032


def check_output(output: np.ndarray, given: Samples) -> Samples:
    """One channel of finite floats, on the scale of `given`."""
    if output.ndim > 1 and output.size == max(output.shape):
        output = output.reshape(-1)
    if output.dtype.kind == "f" and np.isnan(output).any():
        raise EvalkitError(f"returned NaN in {np.isnan(output).sum()} of {output.size} samples.")
    samples = check_samples(output, "its output")
    peak, given_peak = (float(np.abs(signal).max(initial=0)) for signal in (samples, given))
    too_loud = peak > MOST_PEAK * max(1, given_peak)
    if too_loud or (0 < peak < 1e-4 * given_peak and _resemble(samples, given)):
        raise EvalkitError(
            f"returned audio on the wrong scale: its peak is {peak:.3g}, and the input's {given_peak:.3g}. "
            "Full scale is ±1 both ways, not ±32768."
        )
    return samples


def is_framing(length: int, expected: int, rate: int) -> bool:
    """Whether framing explains the difference."""
    return abs(length - expected) <= min(
        max(0.4 * expected, _ONE_FRAME * rate), MOST_LENGTH_DIFFERENCE * rate
    )


def check_length(length: int, expected: int, rate: int, advice: str) -> None:
    if not is_framing(length, expected, rate):
        raise EvalkitError(
            f"returned the wrong length: {length} samples for {expected} at {rate} Hz, "
            f"too far off to trim or pad. {advice}"
        )


def check_alignment(output: Samples, given: Samples, rate: int, declared: int = 0) -> None:
    """`output` has had the `declared` delay removed."""
    if lag := find_delay(given, output, rate):
        total = lag + declared
        raise EvalkitError(
            f"has a delay of {total} samples ({1000 * total / rate:.3g} ms at {rate} Hz)"
            + (f", not the {declared} declared" if declared else "")
            + f". Declare delay: {total} to have it removed."
        )


def _resemble(output: Samples, given: Samples) -> bool:
    x, y = (signal.astype(np.float64) for signal in (given, fit_length(output, len(given))))
    return bool(abs(x @ y) > 0.5 * np.linalg.norm(x) * np.linalg.norm(y))
