"""From results to the series of a chart."""

import math

from evalkit.mixing.conditions import CLEAN
from evalkit.report.charts import Panel, Series
from evalkit.report.layout import by_level
from evalkit.report.selection import Selection
from evalkit.results.pooling import records
from evalkit.results.results import Results


def style_of(results: Results, system: str) -> int:
    """Style 0 is the baseline's alone."""
    return list(results.systems).index(system) + (results.baseline is None)


def legend_of(part: Selection) -> dict[int, str]:
    """For the systems that have any of its rows."""
    shown = set(part.rows.system)
    return {
        style_of(part.results, system): label for system, label in part.labels().items() if system in shown
    }


def snr_panel(part: Selection, title: str, with_intervals: bool = False) -> Panel:
    """Each system's error rate or mean against SNR, with clean speech set apart."""
    levels = by_level(part.rows).drop_duplicates("level")[::-1]
    x = levels.snr_db.dropna().tolist()
    ticks = {snr: f"{snr:zg}".replace("-", "−") for snr in x}
    clean = None
    if len(x) < len(levels):
        clean = x[-1] + (1.2 * (x[-1] - x[0]) / (len(x) - 1) if len(x) > 1 else 10)
        ticks[clean] = CLEAN
    found, series = {(row.system, row.level): vars(row) for row in records(part.pooled("level"))}, []
    for system in part.results.systems:
        points = [found.get((system, level), {}) for level in levels.level]
        y, low, high = (
            [each.get(key, math.nan) for each in points] for key in ("value", "ci_low", "ci_high")
        )
        intervals = list(zip(low, high, strict=True)) if with_intervals else []
        series.append(Series(style_of(part.results, system), list(ticks), y, intervals))
    return Panel(title, "SNR (dB)", series, ticks, clean)
