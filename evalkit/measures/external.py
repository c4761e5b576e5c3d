"""A user's function or class as a measure."""

from dataclasses import dataclass

from evalkit.audio.resample import resample
from evalkit.errors import naming
from evalkit.execution.plugins.plugin import Plugin
from evalkit.measures.protocol import Signals


@dataclass(frozen=True)
class ExternalMeasure(Plugin):
    """`measure(estimate, reference, rate)` returns a number, or None where the reference allows none."""

    _PRODUCT = "number"
    _SOURCES = ("target", "function")

    def __call__(self, signals: Signals) -> float | None:
        rate = self.rate_for(signals.rate)
        estimate, reference = (
            resample(each.astype(float), signals.rate, rate) for each in (signals.output, signals.reference)
        )
        with naming(f"measure {self.target or 'function'}, utterance {signals.id}"):
            output = self.call(estimate, rate, reference, signals.id).output
        return float(output[0]) if len(output) else None
