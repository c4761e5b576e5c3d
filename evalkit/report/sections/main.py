"""The main table, with every measure and error rate of each system, and its breakdowns by group."""

import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from evalkit.measures.signal_quality import CDR, FAMILIES
from evalkit.measures.significance import ALPHA, FEWEST_SPEAKERS
from evalkit.report import wording
from evalkit.report.layout import Entry, tabulate
from evalkit.report.sections import Item
from evalkit.report.sections.measures import measure_notes
from evalkit.report.selection import Selection
from evalkit.report.table import Table
from evalkit.report.wording import count, kilohertz, span
from evalkit.results.comparisons import BETTER, WORSE
from evalkit.results.estimates import DIFFERENT, UTTERANCES
from evalkit.results.pooling import noisy_or_all, records
from evalkit.results.results import Results

_MARKS = {BETTER: wording.AHEAD, WORSE: wording.BEHIND, DIFFERENT: wording.APART}
_DIRECTIONS = {True: " ↑", False: " ↓", None: ""}
_MOST_ROWS_ON_THE_PAGE = 400
_NUMBERS = {"value": "", "ci_low": "_low", "ci_high": "_high", "p_adjusted": "_p", "finding": "_finding"}


class Column(NamedTuple):
    key: str
    """In the CSV file."""
    title: str
    """Above it and its neighbours."""
    heading: str
    decimals: int
    highest: bool | None


def build(results: Results) -> Iterator[Item]:
    for test_set in results.test_sets:
        summary = results.summary[results.summary.test_set == test_set]
        for by in summary.by.unique():
            rows = records(summary[summary.by == by])
            table = _table(results, test_set, by, rows)
            is_brief = len(table.rows) <= _MOST_ROWS_ON_THE_PAGE
            yield Item(table, False if by else None, is_brief, is_main=True, numbers=_numbers(rows, by))


def columns_of(results: Results) -> dict[str, Column]:
    """The measures in the order given, then the distortion ratio, then the error rates."""
    columns = []
    names = dict.fromkeys([*results.means.measure, *filter(None, results.failures.measure)])
    for name in sorted(names, key=lambda name: name == CDR):
        info = results.measure_infos.get(name)
        if info is not None:
            title, _, heading = (
                info.heading.partition(" ") if name in FAMILIES["dnsmos"] else ("", "", info.heading)
            )
            heading = ("CDR" if name == CDR else heading) + _DIRECTIONS[info.higher_is_better]
            columns.append(Column(name, title, heading, info.decimals, info.higher_is_better))
    for name, recognizer in results.recognizers.items():
        columns.append(
            Column(f"{results.metric.lower()}_{name}", f"{results.metric} (%) ↓", recognizer.label, 1, False)
        )
    return {each.key: each for each in columns}


def key_of(row: Any) -> str:
    """The column of a row of `Results.summary`."""
    return f"{row.measure}_{row.recognizer}" if isinstance(row.recognizer, str) else row.measure


def _table(results: Results, test_set: str, by: str, rows: Sequence[Any]) -> Table:
    cells, scores, means = (
        noisy_or_all(each[each.test_set == test_set])
        for each in (results.cells, results.scores, results.means)
    )
    part = Selection(results, scores if len(scores) else cells, None, test_set)
    labels, found = part.labels(), {(row.group, row.system, key_of(row)): row for row in rows}
    muted = set(zip(means.system[means.failed > 0], means.measure[means.failed > 0], strict=True))
    sizes, entries = {row.group: row.utterances for row in rows}, []
    columns = columns_of(results).values()
    for group, size in sizes.items():
        for column in columns:
            for system, label in labels.items():
                entry = Entry(
                    system,
                    label,
                    column.heading,
                    math.nan,
                    block=group and f"{group} ({size:,})",
                    group=column.title,
                    decimals=column.decimals,
                    highest=column.highest,
                )
                if row := found.get((group, system, column.key)):
                    mark = (wording.FAILED if (system, column.key) in muted else "") + _MARKS.get(
                        row.finding, ""
                    )
                    detail = "" if math.isnan(row.ci_low) else span(row.ci_low, row.ci_high, column.decimals)
                    entry = entry._replace(value=row.value, mark=mark, detail=detail)
                entries.append(entry)
    notes = [
        *_test_notes(results, by, rows),
        *_rate_notes(results, labels),
        *measure_notes(part.having(means)),
    ]
    failed = noisy_or_all(results.failures[results.failures.test_set == test_set])
    if lost := len(set(failed.place) - set(results.cells.place)):
        notes.append(f"Left out, since every system failed there: {count(lost, 'condition')}.")
    title = f"Results by {by}" if by else "Results"
    heading = part.heading(f"{title} {part.having(cells).scope()}", f"main by {by}" if by else "main", notes)
    if len(scores):
        heading = dataclasses.replace(heading, context=f"{heading.context}; scoring: {results.scoring}")
    return dataclasses.replace(tabulate(heading, entries, blocks=f"{by} (utterances)"), fits_paper=True)


def _test_notes(results: Results, by: str, rows: Sequence[Any]) -> Iterator[str]:
    if any(not math.isnan(row.p) for row in rows) and results.baseline:
        correction = "at a false discovery rate of" if by else "with Holm's correction, at"
        unknown = f", or {wording.APART} other," if any(row.finding == DIFFERENT for row in rows) else ""
        yield (
            f"{wording.AHEAD} Better or {wording.BEHIND} worse{unknown} than "
            f"{results.systems[results.baseline].label} in a paired test, "
            f"{correction} {ALPHA:.0%} in each column."
        )
    few = [row.speakers for row in rows if row.tested_over == UTTERANCES]
    if not few:
        yield "Tests and intervals are over speakers."
    elif max(few) >= FEWEST_SPEAKERS:
        yield "No speakers are known, so tests and intervals are over utterances, and may be too confident."
    else:
        where = f"With {count(few[0], 'speaker')}" if not by else "Where a group has under five speakers"
        yield f"{where}, tests and intervals are over utterances, and say nothing of other speakers."


def _rate_notes(results: Results, labels: Mapping[str, str]) -> Iterator[str]:
    rate, names = results.run.rate, set(results.means.measure)
    others = [
        f"{labels[system]} at {kilohertz(info.rate)}"
        + (f", on audio at {kilohertz(given)}" if (given := info.input_rate or rate) < info.rate else "")
        for system, info in results.systems.items()
        if info.rate
    ]
    rates = {info.label: info.rate_for(rate) for name, info in results.measure_infos.items() if name in names}
    rates |= {info.label: info.rate for info in results.recognizers.values()}
    others += [f"{label} at {kilohertz(own)}" for label, own in rates.items() if own not in (0, rate)]
    if others:
        yield f"All work at {kilohertz(rate)}, but {'; '.join(others)}."
    if names & {"pesq", *FAMILIES["composite"]}:
        band = "narrowband (P.862)" if rate == 8000 else "wideband (P.862.2)"
        within = ", also within CSIG, CBAK and COVL" if names & {*FAMILIES["composite"]} else ""
        yield f"PESQ is {band}{within}."
    if CDR in names:
        yield "CDR is the cepstral distortion ratio."


def _numbers(rows: Sequence[Any], by: str) -> pd.DataFrame:
    lines: dict[tuple[str, str], dict[str, object]] = {}
    for row in rows:
        line = lines.setdefault(
            (row.group, row.system), ({f"by_{by}": row.group} if by else {}) | {"system": row.system}
        )
        line |= {key_of(row) + suffix: getattr(row, name) for name, suffix in _NUMBERS.items()}
    context = {name: getattr(rows[0], name) for name in ("corpus", "test_set", "scoring", "synthetic")}
    return pd.DataFrame(lines.values()).assign(**context)
