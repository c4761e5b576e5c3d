"""From a chart to what `figure.typ` draws. A point's x and y run from 0 to 1, with y upwards."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any

from evalkit.report.charts import Chart, Panel, Series
from evalkit.report.looks import look_of
from evalkit.report.scales import Scale, around, from_zero, round_ticks
from evalkit.report.wording import number, one_line, shorten

type Plot = dict[str, Any]

_PAGE_WIDTH, _NARROW_WIDTH = 7.0, 5.0
"""In inches, as the heights."""
_HEIGHTS, _RANK_HEIGHT = (2.6, 2.1, 1.7), 0.21
_LONGEST_LABEL, _LONGEST_TITLE = 36, 200
_MOST_MARKERS = 25
_LEAST_TICK_GAP = 0.115
"""Of the axis, so that labels do not touch."""


def plot(chart: Chart) -> Plot:
    count = len(chart.panels)
    columns = 2 if count == 4 else min(count, 3)
    shared = from_zero(_heights(chart.panels), 6) if chart.kind in ("curves", "scatter") else None
    panels = []
    for index, panel in enumerate(chart.panels):
        y = shared or around(_heights([panel]), 6)
        own = _ranking(panel) if chart.kind == "ranking" else _PAINTERS[chart.kind](panel, y, 8 - columns)
        is_labelled = not shared or index % columns == 0
        y_label = panel.y_label or ("" if index % columns else chart.y_label)
        texts = {
            "title": _short(panel.title, 100 // columns),
            "x_label": _short(panel.x_label, 100),
            "y_label": _short(y_label, 60),
        }
        panels.append({"rules": [], "values": [], "is_labelled": is_labelled} | texts | own)
    styles = {*chart.legend, *(each.style for panel in chart.panels for each in panel.series)}
    return {
        "title": _short(chart.heading.full_title, _LONGEST_TITLE),
        "caption": one_line(chart.caption),
        "width": _NARROW_WIDTH if count == 1 else _PAGE_WIDTH,
        "height": _RANK_HEIGHT * (len(chart.panels[0].series) + 1)
        if chart.kind == "ranking"
        else _HEIGHTS[columns - 1],
        "columns": columns,
        "has_lines": chart.kind in ("curves", "lines"),
        "looks": {str(style): look_of(style) for style in styles},
        "legend": [(str(style), _short(label, _LONGEST_LABEL)) for style, label in chart.legend.items()],
        "panels": panels,
    }


def _short(text: str, most: int) -> str:
    return shorten(one_line(text), most)


def _heights(panels: Iterable[Panel]) -> list[float]:
    return [y for panel in panels for each in panel.series for y in itertools.chain(each.y, *each.intervals)]


def _points(x: Scale, y: Scale, points: Iterable[tuple[float, float]]) -> list[tuple[float, float]]:
    return [(x.at(a), y.at(b)) for a, b in points if math.isfinite(a + b)]


def _paths(x: Scale, y: Scale, points: Iterable[tuple[float, float]]) -> list[list[tuple[float, float]]]:
    """A value that is not finite leaves a gap."""
    runs = (
        _points(x, y, run) for _, run in itertools.groupby(points, lambda point: math.isfinite(sum(point)))
    )
    return [each for each in runs if len(each) > 1]


def _series(
    series: Series, marks: Sequence[object], paths: Sequence[object] = (), bars: Sequence[object] = ()
) -> Plot:
    return {"style": str(series.style), "marks": marks, "paths": paths, "bars": bars}


def _axes(x: Scale, y: Scale, grid: str, series: Iterable[Plot]) -> Plot:
    """A reference lies lowest, and the baseline on top."""
    ordered = sorted(series, key=lambda each: {"-1": 0, "0": 2}.get(each["style"], 1))
    return {"x_ticks": x.placed_ticks, "y_ticks": y.placed_ticks, "grid": grid, "series": ordered}


def _curves(panel: Panel, y: Scale, _: int) -> Plot:
    ticks, drawn = list(panel.ticks), []
    step = min((b - a for a, b in itertools.pairwise(ticks)), default=10.0)
    shown: dict[float, str] = {}
    x = Scale(ticks[0] - 0.45 * step, ticks[-1] + 0.5 * step, shown)
    for tick in reversed(ticks):
        if not shown or x.at(min(shown)) - x.at(tick) >= _LEAST_TICK_GAP:
            shown[tick] = panel.ticks[tick]
    for index, series in enumerate(panel.series):
        # Side by side, so that bars and lone points do not hide each other.
        offset = step * min(0.07, 0.6 / len(panel.series)) * (index - (len(panel.series) - 1) / 2)
        on_scale = [each != panel.apart for each in series.x]
        is_spread = bool(series.intervals) or sum(on_scale) == 1
        places = [each + offset * (is_spread or not on) for each, on in zip(series.x, on_scale, strict=True)]
        points = list(zip(places, series.y, strict=True))
        bars = [
            bar
            for at, ends in zip(places, series.intervals, strict=False)
            for bar in _paths(x, y, [(at, end) for end in ends])
        ]
        drawn.append(
            _series(series, _points(x, y, points), _paths(x, y, itertools.compress(points, on_scale)), bars)
        )
    rules = [x.at((ticks[-1] + ticks[-2]) / 2)] if panel.apart is not None else []
    return _axes(x, y, "y", drawn) | {"rules": rules}


def _x_scale(panel: Panel, most_ticks: int) -> Scale:
    return around((value for each in panel.series for value in each.x), most_ticks, panel.ticks)


def _lines(panel: Panel, y: Scale, most_ticks: int) -> Plot:
    x, drawn = _x_scale(panel, most_ticks), []
    for index, series in enumerate(panel.series):
        # A smooth curve has a few markers, staggered so that curves which coincide all show.
        every = len(series.x) // 8 if len(series.x) > _MOST_MARKERS else 1
        points = list(zip(series.x, series.y, strict=True))
        marks = _points(x, y, points[index * every // len(panel.series) :: every])
        drawn.append(_series(series, marks, _paths(x, y, points)))
    return _axes(x, y, "xy", drawn)


def _scatter(panel: Panel, y: Scale, most_ticks: int) -> Plot:
    x, drawn = _x_scale(panel, most_ticks), []
    for series in panel.series:
        points = _points(x, y, zip(series.x, series.y, strict=True))
        drawn.append(
            _series(series, points) if series.style >= 0 else _series(series, [], [points] if points else [])
        )
    return _axes(x, y, "xy", drawn)


def _ranking(panel: Panel) -> Plot:
    end = from_zero((value for each in panel.series for value in (*each.x, *each.intervals[0])), 7).high
    x = Scale(0, 1.16 * end, round_ticks(0, end, 7))
    y = Scale(
        len(panel.series) - 0.4,
        -0.6,
        {at: _short(label, _LONGEST_LABEL) for at, label in panel.ticks.items()},
    )
    drawn = [
        _series(
            each,
            _points(x, y, [(each.x[0], each.y[0])]),
            _paths(x, y, [(at, each.y[0]) for at in each.intervals[0]]),
        )
        for each in panel.series
    ]
    return _axes(x, y, "x", drawn) | {
        "rules": [x.at(each.x[0]) for each in panel.series if each.style == 0 and math.isfinite(each.x[0])],
        "values": [(y.at(each.y[0]), number(each.x[0])) for each in panel.series],
    }


_PAINTERS = {"curves": _curves, "lines": _lines, "scatter": _scatter, "trials": _scatter}
