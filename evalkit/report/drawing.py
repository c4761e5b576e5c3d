"""Draw charts for print. This is the only module that imports matplotlib."""

import contextlib
import io
import math
import textwrap
import warnings
from collections.abc import Iterator
from typing import Any

import matplotlib as mpl
import matplotlib.style
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from evalkit.report.charts import Chart, Panel
from evalkit.report.wording import number, shorten

# Okabe and Ito's palette without its yellow, and Tol's indigo. Marker and dash repeat what colour says.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288")
_MARKERS = "s^Dv<P>Xph*"
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1.2)))
_STYLE: dict[str, Any] = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.1,
    "lines.markersize": 4,
    "lines.markeredgewidth": 0.8,
    "legend.frameon": False,
    "text.parse_math": False,
    # Publishers refuse the default Type 3 fonts.
    "pdf.fonttype": 42,
}
_FONT = "DejaVu Sans"
_DPI = 300
_PAGE_WIDTH, _NARROW_WIDTH = 7.0, 5.0
"""In inches, as all lengths here."""
_CHARACTER_WIDTH, _CAPTION_CHARACTER_WIDTH, _LINE_HEIGHT = 0.068, 0.053, 0.125
_LONGEST_LABEL = 36
_MOST_MARKERS = 25


@contextlib.contextmanager
def print_style(text: str = "") -> Iterator[None]:
    """The same look whatever the user's matplotlib settings, which are left as they were."""
    with mpl.style.context(["default", _STYLE, {"font.family": _fonts_for(text)}]), warnings.catch_warnings():
        # A name in a script that no installed font has is still whole in the page and the tables.
        warnings.filterwarnings("ignore", message="Glyph .* missing")
        yield


def _fonts_for(text: str) -> list[str]:
    """The usual one, and installed ones for any letters that it lacks."""
    families, lacking = [], set(map(ord, text))
    others = sorted(
        (
            each
            for each in font_manager.fontManager.ttflist
            if each.style == "normal" and "Last Resort" not in each.name
        ),
        key=lambda each: (each.name != _FONT, "Sans" not in each.name, each.weight != 400, each.name),
    )
    for font in others:
        with contextlib.suppress(OSError, RuntimeError):
            if lacking and (covered := lacking & font_manager.get_font(font.fname).get_charmap().keys()):
                families.append(font.name)
                lacking -= covered
    return families or [_FONT]


def render(chart: Chart) -> dict[str, bytes]:
    """The chart as PDF and as PNG, by suffix."""
    with print_style(repr(chart)):
        figure = draw(chart)
        png, pdf = io.BytesIO(), io.BytesIO()
        figure.savefig(png, format="png", dpi=_DPI)
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None, "Title": chart.heading.full_title})
    return {"pdf": pdf.getvalue(), "png": png.getvalue()}


def draw(chart: Chart) -> Figure:
    """Margins are worked out from the texts' lengths: matplotlib's own layout would double the time."""
    count, own_axes = len(chart.panels), chart.kind in ("lines", "trials")
    columns = 2 if count == 4 else min(count, 3)
    rows = math.ceil(count / columns)
    width = _NARROW_WIDTH if count == 1 else _PAGE_WIDTH
    labels = {style: shorten(label, _LONGEST_LABEL) for style, label in chart.legend.items()}
    legend_rows = _legend_rows(list(labels.values()), width)
    caption = textwrap.wrap(chart.caption, int((width - 0.2) / _CAPTION_CHARACTER_WIDTH))
    caption_height = _LINE_HEIGHT * len(caption) + 0.12
    bottom = caption_height + 0.17 * legend_rows + 0.5
    left, top, gap, panel_height = 0.7 if own_axes else 0.6, 0.55, 0.72, (2.6, 2.1, 1.7)[columns - 1]
    if chart.kind == "ranking":
        longest = max(map(len, chart.panels[0].ticks.values()))
        left = 0.3 + _CHARACTER_WIDTH * min(longest, _LONGEST_LABEL)
        top, panel_height = 0.35, 0.21 * (len(chart.panels[0].series) + 1)
    height = bottom + rows * panel_height + (rows - 1) * gap + top

    figure = Figure(figsize=(width, height))
    grid = figure.add_gridspec(rows, columns, wspace=0.3 if own_axes else 0.1, hspace=gap / panel_height)
    grid.update(left=left / width, right=1 - 0.15 / width, bottom=bottom / height, top=1 - top / height)
    axes: list[Axes] = []
    for index, panel in enumerate(chart.panels):
        ax = figure.add_subplot(grid[index], sharey=axes[0] if axes and not own_axes else None)
        _PAINTERS[chart.kind](ax, panel)
        ax.set_title(shorten(panel.title, int(width / columns / 0.075)), y=1.0)
        ax.set_xlabel(panel.x_label)
        ax.set_ylabel(panel.y_label or ("" if index % columns else chart.y_label))
        ax.tick_params(labelleft=own_axes or index % columns == 0, length=2.5, width=0.6)
        axes.append(ax)
    if chart.kind in ("curves", "scatter"):
        highest = max(axes[0].get_ylim()[1], 0.01)
        axes[0].set_ylim(-0.02 * highest, highest)
    if labels:
        lines = "none" if chart.kind in ("scatter", "trials") else None
        figure.legend(
            [Line2D([], [], **_look(style, lines)) for style in labels],
            labels.values(),
            loc="lower center",
            bbox_to_anchor=(0.5, (caption_height - 0.05) / height),
            ncols=math.ceil(len(labels) / max(legend_rows, 1)) or 1,
            handlelength=1.0 if lines else 2.8,
            columnspacing=1.4,
        )
    figure.text(
        0.5,
        1 - 0.1 / height,
        shorten(chart.heading.full_title, int(width / 0.072)),
        ha="center",
        va="top",
        size=10,
    )
    figure.text(0.1 / width, 0.07 / height, "\n".join(caption), va="bottom", size=7, color="#444444")
    return figure


def _legend_rows(labels: list[str], width: float) -> int:
    """The fewest that fit. A legend fills column by column."""
    for rows in range(1, len(labels)):
        columns = [labels[first : first + rows] for first in range(0, len(labels), rows)]
        if sum(0.56 + _CHARACTER_WIDTH * max(map(len, column)) for column in columns) <= width:
            return rows
    return len(labels)


def _look(style: int, linestyle: str | None = None) -> dict[str, Any]:
    if style < 0:
        return {"color": "#b0b0b0", "marker": "", "linestyle": "-", "linewidth": 3, "zorder": 1}
    if style == 0:
        return {"color": "black", "marker": "o", "linestyle": linestyle or "-", "linewidth": 1.6, "zorder": 3}
    lap, position = divmod(style - 1, len(_COLOURS))
    return {
        "color": _COLOURS[position],
        "marker": _MARKERS[(style - 1) % len(_MARKERS)],
        "markerfacecolor": "white" if lap % 2 else _COLOURS[position],
        "linestyle": linestyle or _DASHES[lap % len(_DASHES)],
    }


def _curves(ax: Axes, panel: Panel) -> None:
    ticks = list(panel.ticks)
    step = min(np.diff(ticks), default=10.0)
    for index, series in enumerate(panel.series):
        x, y, look = np.array(series.x, dtype=float), np.array(series.y), _look(series.style)
        on_scale = x != panel.apart
        # Side by side, so that bars and lone points do not hide each other.
        offset = step * min(0.07, 0.6 / len(panel.series)) * (index - (len(panel.series) - 1) / 2)
        x += offset * (~on_scale | bool(series.intervals) | (on_scale.sum() == 1))
        if series.intervals:
            ax.vlines(x, *np.transpose(series.intervals), color=look["color"], linewidth=0.7, alpha=0.7)
        ax.plot(x[on_scale], y[on_scale], **look)
        ax.plot(x[~on_scale], y[~on_scale], **look)
    if panel.apart is not None:
        ax.axvline((ticks[-1] + ticks[-2]) / 2, color="#999999", linewidth=0.6, linestyle=":")
    every = math.ceil(len(ticks) / 8)
    ax.set_xticks(ticks[::-every], list(panel.ticks.values())[::-every])
    ax.set_xlim(ticks[0] - 0.45 * step, ticks[-1] + 0.5 * step)
    ax.grid(axis="y")


def _lines(ax: Axes, panel: Panel) -> None:
    for index, series in enumerate(panel.series):
        # A smooth curve has a few markers, staggered so that curves which coincide all show.
        every = max(1, len(series.x) // 8) if len(series.x) > _MOST_MARKERS else 1
        ax.plot(
            series.x, series.y, **_look(series.style), markevery=(index * every // len(panel.series), every)
        )
    if panel.ticks:
        ax.set_xticks(list(panel.ticks), list(panel.ticks.values()))
    ax.grid()


def _scatter(ax: Axes, panel: Panel) -> None:
    for series in panel.series:
        ax.plot(series.x, series.y, **_look(series.style, "none"), markersize=3.5, alpha=0.85)
    ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    if panel.ticks:
        ax.set_xticks(list(panel.ticks), list(panel.ticks.values()))
    ax.grid()


def _ranking(ax: Axes, panel: Panel) -> None:
    beside = ax.get_yaxis_transform()
    for series in panel.series:
        look = _look(series.style, "none")
        ax.hlines(series.y, *series.intervals[0], color=look["color"], linewidth=1.2)
        ax.plot(series.x, series.y, **look, markersize=5)
        ax.text(0.99, series.y[0], number(series.x[0]), transform=beside, ha="right", va="center")
        if series.style == 0:
            ax.axvline(series.x[0], color="black", linewidth=0.6, linestyle=":", zorder=0)
    ax.set_yticks(list(panel.ticks), [shorten(label, _LONGEST_LABEL) for label in panel.ticks.values()])
    ax.set_ylim(len(panel.series) - 0.4, -0.6)
    end = ax.get_xlim()[1]
    ax.set_xticks([tick for tick in MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(0, end) if tick <= end])
    ax.set_xlim(0, 1.16 * end)
    ax.grid(axis="x")


_PAINTERS = {"curves": _curves, "lines": _lines, "scatter": _scatter, "trials": _scatter, "ranking": _ranking}
