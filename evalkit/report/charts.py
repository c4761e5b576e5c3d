"""What a figure shows, as plain data. Equal data draws an equal figure, so none is drawn twice."""

from dataclasses import dataclass, field
from typing import Literal

from evalkit.report.table import Heading, Table


@dataclass(frozen=True)
class Series:
    style: int
    """Its place in the legend, which fixes its colour and marker in every figure. -1 is a reference."""
    x: list[float]
    y: list[float]
    """NaN leaves a gap."""
    intervals: list[tuple[float, float]] = field(default_factory=list)


@dataclass(frozen=True)
class Panel:
    title: str
    x_label: str
    series: list[Series]
    ticks: dict[float, str] = field(default_factory=dict)
    apart: float | None = None
    """An x that is not on the scale, such as clean speech: no line leads to it."""
    y_label: str = ""
    """For a panel of lines, which has a y axis of its own."""


@dataclass(frozen=True)
class Chart:
    heading: Heading
    """Its title and file name. Its context and notes are printed in it, to go wherever it is pasted."""
    kind: Literal["curves", "lines", "trials", "scatter", "ranking"]
    """A ranking lies on its side: x is the value and has the intervals, and the ticks are on y."""
    y_label: str
    legend: dict[int, str]
    panels: list[Panel]

    @property
    def caption(self) -> str:
        return " ".join([f"{self.heading.context}.", *self.heading.notes])


type Exhibit = Table | Chart
