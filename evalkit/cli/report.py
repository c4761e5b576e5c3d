"""`evalkit report`, and the summary that a sweep prints."""

import argparse
import re
from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.segment import Segments
from rich.table import Table as RichTable
from rich.text import Text

if TYPE_CHECKING:
    from evalkit.report.table import Table
    from evalkit.results.results import Results

_NARROWEST_NAME = 12
_GAP = 2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("runs", nargs="+", type=Path, metavar="RUN", help="a run's folder; several are joined")
    add(
        "--out",
        type=Path,
        metavar="DIR",
        help="where to write (default: the run's folder; for several, a new one)",
    )
    add("--baseline", metavar="NAME", help="the enhancer to test the others against (default: the run's)")


def main(arguments: argparse.Namespace) -> int:
    from evalkit.report.results import load_results
    from evalkit.report.write import REPORT
    from evalkit.results.folder import new_folder

    results = load_results(arguments.runs, arguments.baseline)
    page = results.write_report(
        arguments.out or (new_folder(Path("runs"), REPORT) if len(results.runs) > 1 else None)
    )
    print_summary(results)
    print(f"\nReport: {page}")
    return 0


def print_summary(results: Results) -> None:
    """The tables, then the verdict, which so stays on the screen."""
    from evalkit.report.summary import summary_tables
    from evalkit.report.table import split_columns
    from evalkit.report.verdict import judge

    verdict = judge(results)
    console = Console(highlight=False, markup=False, emoji=False)
    said: set[str] = set()
    for table in summary_tables(results):
        console.print()
        console.print(_text(table.heading.full_title, "bold"))
        console.print(_text(table.heading.context, "dim"))
        widths = [width + _GAP for width in _widths(table)]
        for part in split_columns(table, widths, console.width) if table.fits_paper else [table]:
            _print_table(console, part)
        if notes := [note for note in table.heading.notes if note not in said]:
            console.print(_text(" ".join(notes), "dim"))
            said.update(notes)
    console.print()
    for warning in verdict.warnings:
        console.print(_text(warning, "yellow"))
    console.print(_text(verdict.sentence, "bold"))
    for remark in (*verdict.remarks, *verdict.reasons.values()):
        console.print(_text(remark))


def _print_table(console: Console, table: Table) -> None:
    """Names and headings wrap to fit. A number never does: rather, the line grows longer."""
    grid = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, _GAP - 1, 0, 0))
    headings = _headings(table)
    rows = [
        [
            _text(
                text, ("bold " if (r, c) in table.bold else "") + ("italic" if table.is_published(c) else "")
            )
            for c, text in enumerate(row)
        ]
        for r, row in enumerate(table.rows)
    ]
    numbers = sum(width + _GAP for width in _widths(table)[table.text_columns :])
    name_room = max(_NARROWEST_NAME, console.width - numbers)
    for column, heading in enumerate(headings):
        if column < table.text_columns:
            grid.add_column(heading, overflow="fold", max_width=name_room)
        else:
            grid.add_column(heading, justify="right", no_wrap=True)
    for row in rows:
        grid.add_row(*row)
    lines = console.render_lines(
        grid, console.options.update_width(name_room + numbers), pad=False, new_lines=True
    )
    console.print(Segments(segment for line in lines for segment in line), crop=False, end="")


def _headings(table: Table) -> list[Text]:
    return [
        Text("\n").join(map(_text, re.split(r" (?!dB|interval|[↑↓])", text))) for text in table.flat_header
    ]


def _widths(table: Table) -> list[int]:
    return [
        max(each.cell_len for each in (*heading.split(), *map(_text, cells)))
        for heading, *cells in zip(_headings(table), *table.rows, strict=True)
    ]


def _text(text: str, style: str = "") -> Text:
    from evalkit.report.wording import one_line

    return Text(one_line(text), style.strip())
