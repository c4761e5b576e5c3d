"""The few tables worth showing in a terminal or a notebook."""

from collections.abc import Iterator

from evalkit.report.layout import by_condition, by_level
from evalkit.report.papers import layouts
from evalkit.report.sections import main
from evalkit.report.sections.error_rates import accuracy_averages, error_table
from evalkit.report.sections.provenance import failure_tables
from evalkit.report.sections.ranking import narrow, ranking_table
from evalkit.report.selection import decoded
from evalkit.report.table import Table
from evalkit.results.results import Results

_MOST_COLUMNS = 7
"""Of conditions, in 80 characters. Beyond it, noises are pooled."""


def summary_tables(results: Results) -> list[Table]:
    """A recipe's own or else the error rates, then the main table and its breakdowns, then any failures."""
    tables = [item.exhibit for item in layouts.build(results) if isinstance(item.exhibit, Table)]
    mains = [item.exhibit for item in main.build(results) if isinstance(item.exhibit, Table) and item.on_page]
    return [*(tables or _error_rates(results)), *reversed(mains), *failure_tables(results)]


def _error_rates(results: Results) -> Iterator[Table]:
    for ranking in (each for each in results.rankings if not each.test_set):
        for part in (
            each for each in decoded(results) if each.recognizer is results.recognizers[ranking.recognizer]
        ):
            conditions = by_condition(part.rows.sort_values("noisy", kind="stable"))
            if conditions.column.nunique() > _MOST_COLUMNS:
                yield error_table(part, "by SNR", by_level(part.rows))
            elif conditions.column.nunique() > 1 or len(results.test_sets) > 1:
                yield error_table(part, "in each condition", conditions)
        yield from accuracy_averages(results, ranking.recognizer)
        yield narrow(ranking_table(results, ranking))
