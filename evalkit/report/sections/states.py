"""Feature statistics by HMM state, as tables and figures."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from evalkit.measures.states import LEAST_FRAMES, StateStatistics, pooled
from evalkit.report.charts import Chart, Panel, Series
from evalkit.report.curves import legend_of, style_of
from evalkit.report.sections import Item
from evalkit.report.selection import Selection
from evalkit.report.table import Table
from evalkit.report.wording import mark_notes
from evalkit.results.results import Results
from evalkit.results.rows import LIKELIHOOD

type Quantity = Literal["deviation", "mean"]

_DRAWN = 9
_MOST_DRAWN_PLACES = 6
_CLEAN_STYLE = -1
_METHOD = (
    "ES 201 108 MFCCs before any normalisation, in the states of one forced alignment of the clean speech."
)
_TABLE_NOTE = (
    f"{_METHOD} Over c1 to c12 and all states of words, weighted by frames. Shift and deviation are root "
    "mean squares, in clean deviations. The expected likelihood is Breithaupt and Martin's (2): 1 for clean "
    "speech."
)


def build(results: Results) -> Iterator[Item]:
    parts = with_states(results)
    yield from (Item(state_table(part), index == 0) for index, part in enumerate(parts))
    quantities: tuple[Quantity, ...] = ("deviation", "mean")
    for part in [each for each in parts if each.rows.noisy.any()][:_MOST_DRAWN_PLACES]:
        for quantity in quantities:
            name = f"states {quantity} {part.rows.condition.iloc[0]}"
            yield Item(state_chart(part, quantity, f"{quantity.capitalize()} of the features", name))


def with_states(results: Results) -> list[Selection]:
    """For each place that has them: the expected likelihoods, with the `statistics` behind them."""
    if results.states.empty:
        return []
    rows = results.means[results.means.measure == LIKELIHOOD].merge(
        results.states[["system", "place", "statistics"]]
    )
    return [Selection(results, own, None, own.test_set.iloc[0]) for _, own in rows.groupby("place")]


def state_chart(part: Selection, quantity: Quantity, title: str, name: str) -> Chart:
    """A panel for each state that the run names, and one for all states together."""
    results, found = part.results, _statistics(part)
    clean, x = part.rows.statistics.iloc[0], [float(index) for index in range(1, _DRAWN + 1)]

    def panel(title: str, y_label: str, reference: Sequence[float], rows: Sequence[Sequence[float]]) -> Panel:
        styles = [_CLEAN_STYLE, *(style_of(results, system) for system in found)]
        series = [
            Series(style, x, list(row[:_DRAWN]))
            for style, row in zip(styles, [reference, *rows], strict=True)
        ]
        return Panel(title, "Coefficient", series, {index: f"c{index:g}" for index in x}, y_label=y_label)

    panels, notes = [], [_METHOD]
    for state in results.run.states:
        if state not in clean.names:
            notes.append(f"State {state} has under {LEAST_FRAMES} frames; states.csv lists the others.")
            continue
        row, y_label = clean.names.index(state), "Mean" if quantity == "mean" else "Standard deviation"
        rows = [getattr(each, f"{quantity}s")[row] for each in found.values()]
        panels.append(
            panel(
                f"State {state}, {clean.frames[row]:,} frames",
                y_label,
                getattr(clean, f"clean_{quantity}s")[row],
                rows,
            )
        )
    key, y_label = (
        ("shift", "RMS shift of the mean (clean σ)")
        if quantity == "mean"
        else (quantity, "Deviation (clean σ)")
    )
    rows = [pooled(each)[key].round(5).tolist() for each in found.values()]
    panels.append(panel(f"All {len(clean.names)} states", y_label, [float(key != "shift")] * _DRAWN, rows))
    legend = legend_of(part)
    notes += [*part.failure_notes(), *mark_notes(legend.values())]
    heading = part.heading(f"{title}, {part.rows.condition.iloc[0]}", name, notes)
    return Chart(heading, "lines", "", {_CLEAN_STYLE: "Clean"} | legend, panels)


def state_table(part: Selection, name: str = "states") -> Table:
    part, found = part.having(part.rows.assign(column="Expected likelihood")), _statistics(part)
    likelihoods = [each for each in part.entries() if each.row in found]
    sizes = [
        each._replace(
            column=column, value=math.sqrt(np.mean(pooled(found[each.row])[key] ** 2)), highest=None
        )
        for key, column in (("shift", "Shift of the mean"), ("deviation", "Deviation"))
        for each in likelihoods
    ]
    where, notes = part.rows.condition.iloc[0], [_TABLE_NOTE, *part.failure_notes()]
    return part.table(f"Feature statistics, {where}", f"{name} {where}", notes, sizes + likelihoods)


def _statistics(part: Selection) -> dict[str, StateStatistics]:
    """By system, in the order shown."""
    found = dict(zip(part.rows.system, part.rows.statistics, strict=True))
    return {system: found[system] for system in part.labels() if system in found}
