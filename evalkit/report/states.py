"""Feature statistics by HMM state, as tables and figures."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from evalkit.measures.states import LEAST_FRAMES, pooled
from evalkit.report import layout
from evalkit.report.charts import Chart, Panel, Series, style_of
from evalkit.report.measure_tables import failure_notes, measure_entry
from evalkit.report.outcomes import LIKELIHOOD, Place, System
from evalkit.report.results import Results
from evalkit.report.table import Table, best_rows, mark_notes
from evalkit.report.wording import condition_name, number
from evalkit.results.records import StateStatistics

Quantity = Literal["deviation", "mean"]

_DRAWN = 9
_MOST_DRAWN_PLACES = 6
_CLEAN_STYLE = -1
_METHOD = (
    "ES 201 108 MFCCs before any normalisation, in the states of one forced alignment of the clean speech."
)


def state_places(results: Results) -> list[Place]:
    return list(dict.fromkeys(outcome.place for _, outcome in results.cells if outcome.states))


def state_charts(results: Results) -> list[Chart]:
    systems = {system: system.label for system in results.systems}
    titles: dict[Quantity, str] = {"deviation": "Deviation of the features", "mean": "Mean of the features"}
    return [
        state_chart(
            results, place, systems, quantity, title, f"states {quantity} {condition_name(place.condition)}"
        )
        for place in [place for place in state_places(results) if place.noisy][:_MOST_DRAWN_PLACES]
        for quantity, title in titles.items()
    ]


def state_chart(
    results: Results, place: Place, labels: Mapping[System, str], quantity: Quantity, title: str, name: str
) -> Chart:
    """A panel for each state that the run names, and one for all states together."""
    found = _statistics(results, place)
    shown = [system for system in labels if system in found]
    clean, x = next(iter(found.values())), [float(index) for index in range(1, _DRAWN + 1)]
    ticks = {index: f"c{index:g}" for index in x}

    def panel(title: str, y_label: str, reference: Sequence[float], rows: Sequence[Sequence[float]]) -> Panel:
        series = [
            Series(style_of(results, s), x, list(row[:_DRAWN])) for s, row in zip(shown, rows, strict=True)
        ]
        series.insert(0, Series(_CLEAN_STYLE, x, list(reference[:_DRAWN])))
        return Panel(title, "Coefficient", series, ticks, y_label=y_label)

    panels, notes = [], [_METHOD]
    for state in results.run.states:
        if state not in clean.names:
            notes.append(f"State {state} has under {LEAST_FRAMES} frames; states.csv lists the others.")
            continue
        row = clean.names.index(state)
        rows = [getattr(found[system], f"{quantity}s")[row] for system in shown]
        heading = f"State {state}, {clean.frames[row]:,} frames"
        y_label = "Mean" if quantity == "mean" else "Standard deviation"
        panels.append(panel(heading, y_label, getattr(clean, f"clean_{quantity}s")[row], rows))
    key, y_label = (
        ("shift", "RMS shift of the mean (clean σ)")
        if quantity == "mean"
        else (quantity, "Deviation (clean σ)")
    )
    rows = [pooled(found[system])[key].round(5).tolist() for system in shown]
    panels.append(panel(f"All {len(clean.names)} states", y_label, [float(key != "shift")] * _DRAWN, rows))
    legend = {style_of(results, s): labels[s] + results.marks(s, [place]) for s in shown}
    notes += failure_notes(results, [LIKELIHOOD], [place]) + mark_notes(legend.values())
    title = f"{title}, {condition_name(place.condition)}"
    heading_table = layout.heading(results, title, name, None, place.test_set, notes)
    return Chart(heading_table, "lines", "", {_CLEAN_STYLE: "Clean"} | legend, panels)


def state_table(
    results: Results, place: Place, labels: Mapping[System, str] | None = None, name: str = "states"
) -> Table:
    found = _statistics(results, place)
    labels = {s: label for s, label in (labels or {s: s.label for s in found}).items() if s in found}
    sizes = [pooled(found[system]) for system in labels]
    columns = [[math.sqrt(np.mean(each[key] ** 2)) for each in sizes] for key in ("shift", "deviation")]
    likelihoods = [measure_entry(results, system, LIKELIHOOD, [place]) for system in labels]
    rows = [
        [
            label + results.marks(system, [place]),
            *(likelihoods[row].mark + number(column[row], 3) for column in columns),
            likelihoods[row].mark + number(likelihoods[row].value, 3),
        ]
        for row, (system, label) in enumerate(labels.items())
    ]
    notes = [
        f"{_METHOD} Over c1 to c12 and all states of words, weighted by frames. Shift and deviation are "
        "root mean squares, in clean deviations. The expected likelihood is Breithaupt and Martin's (2): "
        "1 for clean speech.",
        *failure_notes(results, [LIKELIHOOD], [place]),
        *mark_notes(row[0] for row in rows),
    ]
    where = condition_name(place.condition)
    return dataclasses.replace(
        layout.heading(
            results, f"Feature statistics, {where}", f"{name} {where}", None, place.test_set, notes
        ),
        header=["System", "Shift of the mean", "Deviation", "Expected likelihood"],
        rows=rows,
        bold=frozenset((row, 3) for row in best_rows([each.contender for each in likelihoods], highest=True)),
    )


def _statistics(results: Results, place: Place) -> dict[System, StateStatistics]:
    return {system: each.states for system, each in results.cells if each.place == place and each.states}
