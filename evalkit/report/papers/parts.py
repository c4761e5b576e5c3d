"""What the papers' layouts share: published numbers, and tables built from groups of columns."""

import csv
import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files

from evalkit.measures.significance import interval
from evalkit.report.charts import Chart
from evalkit.report.layout import INCOMPLETE, Entry
from evalkit.report.outcomes import Place, System
from evalkit.report.results import Results
from evalkit.report.table import Position, Table, best_rows, mark_notes
from evalkit.report.wording import ABSENT, number, span
from evalkit.results.records import RecognizerInfo

Exhibit = Table | Chart


@dataclass(frozen=True)
class Group:
    """Columns under one heading. None leaves a cell empty."""

    title: str
    columns: Mapping[str, Sequence[Entry | None]]
    decimals: int = 1
    highest: bool | None = False
    """Whether the highest value of a column is in bold, or the lowest. None for neither."""
    published: bool = field(default=False, kw_only=True)


def published(name: str) -> list[dict[str, str]]:
    text = files("evalkit.recipes").joinpath(f"{name}.csv").read_text(encoding="utf-8")
    return list(csv.DictReader(text.splitlines()))


def published_columns(name: str, keys: Sequence[str]) -> dict[str, list[Entry | None]]:
    """The file's columns, in the order of the rows whose first fields are `keys`."""
    rows = {next(iter(row.values())): row for row in published(name)}
    columns = list(next(iter(rows.values())))[1:]
    return {c: [Entry(float(rows[key][c])) if key in rows else None for key in keys] for c in columns}


def error_rate(
    results: Results, system: System, recognizer: RecognizerInfo, places: Sequence[Place]
) -> Entry:
    counts = results.tally(system, recognizer, places)
    return Entry(counts.rate, detail=span(*interval(counts))) if counts else Entry()


def assemble(heading: Table, corner: str, labels: Sequence[str], groups: Sequence[Group]) -> Table:
    """Published groups come last, behind a rule and in italics."""
    groups = sorted((group for group in groups if group.columns), key=lambda group: group.published)
    header, rows = [corner], [[label] for label in labels]
    bold: set[Position] = set()
    details: dict[Position, str] = {}
    for group in groups:
        for name, values in group.columns.items():
            for row, each in enumerate(values):
                rows[row].append(each.mark + number(each.value, group.decimals) if each else "")
                if each and each.detail:
                    details[row, len(header)] = each.detail
            if group.highest is not None:
                rounded = [round(each.contender, group.decimals) if each else math.nan for each in values]
                bold |= {(row, len(header)) for row in best_rows(rounded, group.highest)}
            header.append(name)
    theirs = sum(len(group.columns) for group in groups if group.published)
    notes = [*heading.footnotes, *mark_notes(labels), *[INCOMPLETE] * any(ABSENT in row[1:] for row in rows)]
    return dataclasses.replace(
        heading,
        header=header,
        rows=rows,
        footnotes=notes,
        bold=frozenset(bold),
        details=details,
        spans=[(group.title, len(group.columns)) for group in groups],
        published_from=len(header) - theirs if theirs else None,
    )


def published_note(results: Results, authors: str, corpus: str, title: str) -> str:
    other = (
        "" if results.run.corpus == corpus else " Ours are on other speech: compare the order, not the size."
    )
    return f"The numbers in italics are those that {authors} published, on {title}.{other}"
