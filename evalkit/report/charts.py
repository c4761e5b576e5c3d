"""What each figure shows, as plain data. Equal data draws an equal figure, so none is drawn twice."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from evalkit.measures.significance import interval
from evalkit.report import layout
from evalkit.report.comparisons import Ranking, noisy_or_all
from evalkit.report.error_tables import ranking_scope
from evalkit.report.measure_tables import failure_notes, measure_entry, measured_places
from evalkit.report.outcomes import CDR, Place, System
from evalkit.report.prediction import predictions, scale
from evalkit.report.results import Results
from evalkit.report.table import Table, mark_notes
from evalkit.report.wording import number
from evalkit.results.records import CLEAN, RecognizerInfo

_MOST_PANELS = 12
_MOST_CURVES_WITH_INTERVALS = 5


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
    heading: Table
    """Its title and file name. Its context and footnotes are printed in it, to go wherever it is pasted."""
    kind: Literal["curves", "lines", "trials", "scatter", "ranking"]
    """A ranking lies on its side: x is the value and has the intervals, and the ticks are on y."""
    y_label: str
    legend: dict[int, str]
    panels: list[Panel]

    @property
    def caption(self) -> str:
        return " ".join([f"{self.heading.context}.", *self.heading.footnotes])


def ranking_chart(results: Results, ranking: Ranking) -> Chart:
    standings = list(enumerate(ranking.standings))
    series = [
        Series(style_of(results, each.system), [each.tally.rate], [row], [(each.low, each.high)])
        for row, each in standings
    ]
    labels = {float(row): each.label for row, each in standings}
    reference = "; the dotted line is the baseline" if ranking.standings[0].baseline else ""
    notes = [f"Bars are 95% intervals{reference}.", *mark_notes(labels.values())]
    title = f"{results.metric} {ranking_scope(ranking.places)}"
    heading = layout.heading(results, title, "ranking", ranking.recognizer, ranking.test_set, notes)
    return Chart(heading, "ranking", "", {}, [Panel("", f"{results.metric} (%)", series, labels)])


def snr_charts(results: Results, recognizer: RecognizerInfo | None, test_set: str) -> list[Chart]:
    """The error rate against SNR, with a panel for each noise; without a recogniser, the distortion."""
    held = results.recognized(recognizer, test_set) if recognizer else measured_places(results, CDR, test_set)
    places = [place for place in held if place.condition.snr_db is not None or not place.noisy]
    settings = layout.settings_with_clean(places)
    settings = {name: members for name, members in settings.items() if members[0].noisy}
    snrs = {frozenset(place.condition.snr_db for place in members) for members in settings.values()}
    # A curve whose points average different noises would show the noises, not the SNR.
    if len(settings) > 1 and len(snrs) == 1:
        settings = {"all noises": places} | settings
    with_intervals = bool(recognizer) and (
        len(results.systems) <= _MOST_CURVES_WITH_INTERVALS or len(layout.by_level(places)) <= 2
    )
    panels = [
        snr_panel(results, recognizer, name, members, with_intervals) for name, members in settings.items()
    ]
    legend = legend_of(results, places, recognizer)
    quantity = results.metric if recognizer else "Distortion ratio"
    notes = ["Bars are 95% intervals."] * with_intervals + mark_notes(legend.values())
    notes += [] if recognizer else failure_notes(results, [CDR], places)
    title = f"{quantity} against SNR"
    heading = layout.heading(results, title, title, recognizer, test_set, notes)
    y_label = f"{quantity} (%)" if recognizer else quantity
    pages = range(0, len(panels), _MOST_PANELS)
    return [
        Chart(heading, "curves", y_label, legend, panels[first : first + _MOST_PANELS]) for first in pages
    ]


def prediction_chart(results: Results, recognizer: RecognizerInfo) -> Chart | None:
    panels = []
    for found in predictions(results, recognizer):
        series = [
            Series(style_of(results, system), [point[1] for point in points], [point[2] for point in points])
            for system in results.systems
            if (points := [point for point in found.points if point[0] == system])
        ]
        title = f"ρ = {number(found.overall, 2)}; within {number(found.within, 2)}"
        if series:
            panels.append(Panel(title, scale(found.measure).heading, series))
    places = noisy_or_all(results.recognized(recognizer))
    legend = legend_of(results, places, recognizer)
    notes = [
        "A point is one system in one condition. ρ is Spearman's correlation over all points, then its "
        "mean within a condition; +1 means that a better measure always goes with fewer errors.",
        *failure_notes(results, results.measures, places),
        *mark_notes(legend.values()),
    ]
    title = f"{results.metric} against each measure"
    heading = layout.heading(results, title, "prediction", recognizer, notes=notes)
    return Chart(heading, "scatter", f"{results.metric} (%)", legend, panels) if panels else None


def style_of(results: Results, system: System) -> int:
    """Style 0 is the baseline's alone."""
    return results.systems.index(system) + (results.baseline is None)


def legend_of(results: Results, places: Sequence[Place], recognizer: RecognizerInfo | None) -> dict[int, str]:
    shown = [system for system in results.systems if results.outcomes[system].keys() & set(places)]
    return {style_of(results, system): results.marked(system, places, recognizer) for system in shown}


def snr_panel(
    results: Results,
    recognizer: RecognizerInfo | None,
    title: str,
    places: Sequence[Place],
    with_intervals: bool,
) -> Panel:
    levels = list(layout.by_level(places).values())[::-1]
    x = [snr for members in levels if (snr := members[0].condition.snr_db) is not None]
    ticks = {snr: f"{snr:zg}".replace("-", "−") for snr in x}
    clean = None
    if len(x) < len(levels):
        clean = x[-1] + (1.2 * (x[-1] - x[0]) / (len(x) - 1) if len(x) > 1 else 10)
        ticks[clean] = CLEAN
    series = []
    for system in results.systems:
        intervals = []
        if recognizer:
            tallies = [results.tally(system, recognizer, members) for members in levels]
            y = [counts.rate if counts else math.nan for counts in tallies]
            if with_intervals:
                intervals = [interval(counts) if counts else (math.nan, math.nan) for counts in tallies]
        else:
            y = [measure_entry(results, system, CDR, members).value for members in levels]
        series.append(Series(style_of(results, system), list(ticks), y, intervals))
    return Panel(title, "SNR (dB)", series, ticks, clean)
