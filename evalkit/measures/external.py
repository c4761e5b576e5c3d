"""A user's function or class as a measure."""

from dataclasses import dataclass

from evalkit.errors import naming
from evalkit.execution.plugins.plugin import Plugin
from evalkit.measures.protocol import Signals


@dataclass(frozen=True)
class ExternalMeasure(Plugin):
    """`measure(estimate, reference, rate)` returns a number, or None where the reference allows none."""

    _PRODUCT = "number"
    _SOURCES = ("target", "function")

    def __call__(self, signals: Signals) -> float | None:
        reference = signals.reference.astype(float) if signals.has_reference else None
        with naming(f"measure {self.target or 'function'}, utterance {signals.id}"):
            output = self.call(signals.output.astype(float), signals.rate, reference, signals.id).output
        return float(output[0]) if len(output) else None
