"""The systems in order, with their tests against the baseline."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any

from evalkit.measures.significance import ALPHA, FEWEST_SPEAKERS
from evalkit.report import wording
from evalkit.report.charts import Chart, Panel, Series
from evalkit.report.curves import style_of
from evalkit.report.layout import ARROWS
from evalkit.report.sections import Item
from evalkit.report.selection import ranked
from evalkit.report.table import Table, best_rows
from evalkit.report.wording import count, mark_notes, number, p_value, span
from evalkit.results.comparisons import BASELINE, UNTESTED, Ranking
from evalkit.results.pooling import records
from evalkit.results.results import Results


def build(results: Results) -> Iterator[Item]:
    """The narrow table and the figure are for papers. The page draws the intervals within its wider table."""
    for ranking in results.rankings:
        table = ranking_table(results, ranking)
        yield Item(table, False if ranking.test_set else None, in_files=False)
        yield Item(narrow(table), on_page=False, is_main=True)
        if not ranking.test_set:
            yield Item(_chart(results, ranking), on_page=False)


def labelled_rows(results: Results, ranking: Ranking) -> tuple[list[Any], list[str]]:
    """Its rows, each with a marked `label` and `is_tested`, and the labels of the systems that it lacks."""
    labels, rows = ranked(results, ranking).labels(), records(ranking.table)
    for row in rows:
        row.label, row.is_tested = labels.pop(row.system), row.finding not in (BASELINE, UNTESTED)
    return rows, list(labels.values())


def ranking_table(results: Results, ranking: Ranking) -> Table:
    (rows, unranked), part = labelled_rows(results, ranking), ranked(results, ranking)
    header = ["System", f"{results.metric} (%)", "95% interval"]
    cells = [[row.label, number(row.wer), span(row.ci_low, row.ci_high)] for row in rows]
    if any(row.is_tested for row in rows):
        header += ["Reduction (%)", "95% interval", "p", "Finding"]
        for line, row in zip(cells, rows, strict=True):
            test = [
                number(row.reduction),
                span(row.reduction_low, row.reduction_high),
                p_value(row.p_adjusted),
            ]
            line += [*(test if row.is_tested else [""] * len(test)), row.finding]
    notes = list(_test_notes(results, rows))
    if ranking.omitted:
        notes.append(
            f"Left out for all, since some systems lack them: {count(ranking.omitted, 'condition')}."
        )
    if unranked:
        notes.append(f"Not ranked, for lack of results in these conditions: {', '.join(unranked)}.")
    heading = part.heading(
        f"Ranking {part.scope()}", "ranking", notes + mark_notes(row.label for row in rows)
    )
    bold = frozenset((row, 1) for row in best_rows([row.wer for row in rows]))
    return Table(heading, header, cells, bold=bold, bars=_bars(rows))


def narrow(table: Table) -> Table:
    """A ranking's table with an arrow in place of the column of findings."""
    if table.header[-1] != "Finding":
        return table
    rows = [[name, ARROWS.get(finding, "") + rate, *rest] for name, rate, *rest, finding in table.rows]
    notes = list(table.heading.notes)
    if any(row[-1] in ARROWS for row in table.rows):
        notes.insert(
            0, f"Significantly {wording.BETTER} fewer or {wording.WORSE} more errors, at {ALPHA:.0%}."
        )
    return Table(dataclasses.replace(table.heading, notes=notes), table.header[:-1], rows, bold=table.bold)


def _test_notes(results: Results, rows: list[Any]) -> Iterator[str]:
    speakers, tests = rows[0].speakers, sum(row.is_tested for row in rows)
    if speakers == 1:
        yield "With one speaker, intervals are over utterances and hold for that speaker alone."
    else:
        yield f"Intervals are over {speakers:,} speakers."
    if tests and results.baseline:
        baseline = results.systems[results.baseline].label
        yield f"Reduction is the share of the errors of {baseline} that a system removes."
        correction = f", with Holm's correction for {tests} comparisons; intervals are not corrected"
        if speakers < FEWEST_SPEAKERS:
            yield f"Too few speakers for a test: it needs {FEWEST_SPEAKERS}."
        else:
            yield f"p is from a paired test over speakers{correction if tests > 1 else ''}."


def _bars(rows: list[Any]) -> list[dict[str, str]]:
    """As percentages of a scale from zero."""
    names = ("ci_low", "ci_high", "wer", "baseline_wer")
    points = [{name: value for name in names if not math.isnan(value := getattr(row, name))} for row in rows]
    top = max((value for each in points for value in each.values()), default=0) or 1
    return [
        {"finding": row.finding} | {name: f"{3 + 94 * value / top:.1f}%" for name, value in each.items()}
        for row, each in zip(rows, points, strict=True)
    ]


def _chart(results: Results, ranking: Ranking) -> Chart:
    rows, part = labelled_rows(results, ranking)[0], ranked(results, ranking)
    series = [
        Series(style_of(results, row.system), [row.wer], [y], [(row.ci_low, row.ci_high)])
        for y, row in enumerate(rows)
    ]
    labels = {float(y): row.label for y, row in enumerate(rows)}
    reference = "" if rows[0].finding == UNTESTED else "; the dotted line is the baseline"
    notes = [f"Bars are 95% intervals{reference}.", *mark_notes(labels.values())]
    heading = part.heading(f"{results.metric} {part.scope()}", "ranking", notes)
    return Chart(heading, "ranking", "", {}, [Panel("", f"{results.metric} (%)", series, labels)])
