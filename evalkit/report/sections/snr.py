"""Error rates against SNR."""

from collections.abc import Iterator

from evalkit.report.charts import Chart
from evalkit.report.curves import legend_of, snr_panel
from evalkit.report.layout import in_blocks
from evalkit.report.sections import Item
from evalkit.report.selection import Selection, decoded
from evalkit.report.wording import mark_notes
from evalkit.results.results import Results

_MOST_PANELS = 12
_FEWEST_FILES_A_POINT = 3
_MOST_CURVES_WITH_INTERVALS = 5


def build(results: Results) -> Iterator[Item]:
    for part in decoded(results):
        few = len(results.systems) <= _MOST_CURVES_WITH_INTERVALS or part.rows.level.nunique() <= 2
        notes = ["Bars are 95% intervals."] if few else []
        yield from map(Item, snr_charts(part, results.metric, f"{results.metric} (%)", notes, few))


def snr_charts(
    part: Selection, quantity: str, y_label: str, notes: list[str], with_intervals: bool = False
) -> Iterator[Chart]:
    """With a panel for each noise. None if each point has a few files of its own, which it would show."""
    if part.rows.premixed.all() and part.rows.utterances.median() < _FEWEST_FILES_A_POINT:
        return
    part = part.having(part.rows[part.rows.snr_db.notna() | ~part.rows.noisy])
    blocks = {str(name): rows for name, rows in in_blocks(part.rows).groupby("block") if rows.noisy.any()}
    # A curve whose points average different noises would show the noises, not the SNR.
    if len(blocks) > 1 and len({frozenset(rows.level) for rows in blocks.values()}) == 1:
        blocks = {"all noises": part.rows} | blocks
    panels = [snr_panel(part.having(rows), name, with_intervals) for name, rows in blocks.items()]
    legend, title = legend_of(part), f"{quantity} against SNR"
    heading = part.heading(title, title, notes + mark_notes(legend.values()))
    for first in range(0, len(panels), _MOST_PANELS):
        yield Chart(heading, "curves", y_label, legend, panels[first : first + _MOST_PANELS])
