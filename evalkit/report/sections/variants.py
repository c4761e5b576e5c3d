"""The error rate against each parameter that was given a list of values."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from evalkit.config.spelling import as_typed
from evalkit.report.charts import Chart, Panel, Series
from evalkit.report.sections import Item
from evalkit.report.sections.main import columns_of, key_of
from evalkit.report.selection import Selection
from evalkit.report.wording import mark_notes, shorten
from evalkit.results.pooling import noisy_or_all, records
from evalkit.results.results import Results

_MOST_PANELS, _MOST_TICKS, _LONGEST_TICK = 6, 8, 14


def build(results: Results) -> Iterator[Item]:
    """Without a recogniser, the measures are drawn."""
    families: dict[tuple[str, str], list[str]] = defaultdict(list)
    for system, info in results.systems.items():
        for key in info.varied:
            families[info.family, key].append(system)
    for (_, key), systems in families.items():
        if len({as_typed(results.systems[each].varied[key]) for each in systems}) > 1:
            yield from (Item(_chart(results, test_set, key, systems)) for test_set in results.test_sets)


def _chart(results: Results, test_set: str, key: str, systems: list[str]) -> Chart:
    rows = results.scores if len(results.scores) else results.cells
    part = Selection(results, noisy_or_all(rows[rows.test_set == test_set]), None, test_set)
    summary = results.summary[(results.summary.test_set == test_set) & (results.summary.by == "")]
    values = {(key_of(row), row.system): row.value for row in records(summary)}
    x, ticks = _positions({system: results.systems[system].varied[key] for system in systems})
    lines: dict[str, list[str]] = defaultdict(list)
    labels = part.labels()
    for system in sorted(systems, key=x.__getitem__):
        setting = f"{key}={as_typed(results.systems[system].varied[key])}"
        lines[
            labels[system]
            .replace(f"{setting}, ", "")
            .replace(f", {setting}", "")
            .replace(f" ({setting})", "")
            if setting in labels[system]
            else key
        ].append(system)
    columns, panels = list(columns_of(results).values()), []
    for column in (columns[-len(results.recognizers) :] if results.recognizers else columns)[:_MOST_PANELS]:
        series = [
            Series(
                style, [x[each] for each in line], [values.get((column.key, each), math.nan) for each in line]
            )
            for style, line in enumerate(lines.values(), 1)
        ]
        if results.baseline and results.baseline not in systems:
            level = values.get((column.key, results.baseline), math.nan)
            series.append(Series(-1, [min(x.values()), max(x.values())], [level, level]))
        title, axis = (
            (column.heading, column.title)
            if results.recognizers
            else ("", f"{column.title} {column.heading}".strip())
        )
        panels.append(Panel(title, key, series, ticks, y_label=axis))
    legend = dict(enumerate(lines, 1))
    if results.baseline and results.baseline not in systems:
        legend[-1] = labels[results.baseline]
    shown = results.metric if results.recognizers else "Measures"
    heading = part.heading(
        f"{shown} against {key} {part.scope()}", f"{shown} against {key}", mark_notes(legend.values())
    )
    return Chart(heading, "lines", "", legend, panels)


def _positions(values: Mapping[str, Any]) -> tuple[dict[str, float], dict[float, str]]:
    """By system, and the ticks. What is not a number stands in the order given."""
    texts = list(dict.fromkeys(map(as_typed, values.values())))
    are_numbers = all(
        isinstance(each, int | float) and not isinstance(each, bool) for each in values.values()
    )
    x = {
        system: float(each if are_numbers else texts.index(as_typed(each))) for system, each in values.items()
    }
    ticks = {x[system]: shorten(as_typed(each), _LONGEST_TICK) for system, each in values.items()}
    return x, {} if are_numbers and len(ticks) > _MOST_TICKS else ticks
