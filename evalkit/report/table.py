"""A table of plain text, and its Markdown form."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, groupby

from evalkit.report.wording import one_line

Position = tuple[int, int]


@dataclass(frozen=True)
class Heading:
    """What a table or a figure says about itself."""

    title: str
    name: str = "table"
    """What its files are named after."""
    context: str = ""
    """The corpus, recogniser and scoring behind the numbers."""
    subject: str = ""
    """What tells it from the report's others of the same title."""
    notes: Sequence[str] = ()

    @property
    def full_title(self) -> str:
        return f"{self.title}: {self.subject}" if self.subject else self.title

    @property
    def caption(self) -> str:
        return f"{self.title}. {self.context}." if self.context else f"{self.title}."

    def with_notes(self, notes: Iterable[str]) -> Heading:
        return replace(self, notes=[*self.notes, *notes])


@dataclass(frozen=True)
class Table:
    """Every string is plain text: each output escapes it in its own way."""

    heading: Heading
    header: list[str]
    rows: list[list[str]]
    text_columns: int = 1
    """This many columns are flush left, and the rest flush right."""
    bold: frozenset[Position] = frozenset()
    """(row, column) of each best value."""
    rules: frozenset[int] = frozenset()
    """Rows that start a group."""
    details: dict[Position, str] = field(default_factory=dict)
    """Small print under a value, for outputs that have room for it."""
    spans: list[tuple[str, int]] = field(default_factory=list)
    """Headings above the columns of numbers, each with how many it covers."""
    published_from: int | None = None
    """The first column of a paper's own numbers, which are set apart and in italics."""
    bars: Sequence[dict[str, str]] = ()
    """For a ranking on the page: each row's finding, and the positions of its interval and rates."""
    gauges: Sequence[float] = ()
    """For the page: each row's change, from -1 to 1, to draw as a bar. A rise is harm."""
    fits_paper: bool = False
    """Whether its columns are stacked and split as far as a page or a terminal needs."""

    @property
    def titles(self) -> list[str]:
        """The spanning heading above each column."""
        above = [""] * self.text_columns + [title for title, count in self.spans for _ in range(count)]
        return above + [""] * (len(self.header) - len(above))

    @property
    def flat_header(self) -> list[str]:
        """With the spanning headings, for outputs that have one row of them."""
        return [f"{title} {name}".strip() for title, name in zip(self.titles, self.header, strict=True)]

    @property
    def filled_rows(self) -> list[list[str]]:
        """With a block's name in each of its rows, for outputs that are sorted and filtered."""
        if self.text_columns != 2:
            return self.rows
        names = [row[0] for row in self.rows]
        blocks: Iterable[str] = accumulate(names, lambda above, name: name or above)
        return [[block, *row[1:]] for block, row in zip(blocks, self.rows, strict=True)]

    def is_published(self, column: int) -> bool:
        return self.published_from is not None and column >= self.published_from


def best_rows(values: Sequence[float], highest: bool = False) -> list[int]:
    """Where the best value is. Nowhere, if nothing else is there to beat."""
    defined = [value for value in values if not math.isnan(value)]
    if len(set(defined)) < 2:
        return []
    best = max(defined) if highest else min(defined)
    return [row for row, value in enumerate(values) if value == best]


def to_markdown(table: Table) -> str:
    alignment = [":--" if column < table.text_columns else "--:" for column in range(len(table.header))]
    body = emphasized(table, _markdown, "**{}**", "*{}*")
    lines = [
        f"| {' | '.join(row)} |" for row in [[_markdown(t) for t in table.flat_header], alignment, *body]
    ]
    blocks = [
        f"**{_markdown(table.heading.caption)}**",
        "\n".join(lines),
        *map(_markdown, table.heading.notes),
    ]
    return "\n\n".join(blocks) + "\n"


def split_columns(table: Table, widths: Sequence[float], room: float) -> list[Table]:
    """Parts of about equal width that each fit `room`, given the width of each column. All keep the names."""
    names, room = range(table.text_columns), room - sum(widths[: table.text_columns])
    left, parts = sum(widths[table.text_columns :]), [list[int]()]
    if left <= room or room < max(widths[table.text_columns :], default=0):
        return [table]
    share = left / math.ceil(left / room)
    for column in range(table.text_columns, len(widths)):
        used = sum(widths[each] for each in parts[-1])
        if used + widths[column] > room or used >= share:
            parts.append([])
        parts[-1].append(column)
    return [_with_columns(table, [*names, *part]) for part in parts]


def _with_columns(table: Table, columns: Sequence[int]) -> Table:
    titles = [table.titles[column] for column in columns[table.text_columns :]]
    return replace(
        table,
        header=[table.header[column] for column in columns],
        rows=[[row[column] for column in columns] for row in table.rows],
        bold=frozenset((row, columns.index(column)) for row, column in table.bold if column in columns),
        details={},
        spans=[(title, len(list(under))) for title, under in groupby(titles)] if any(titles) else [],
    )


def emphasized(table: Table, escape: Callable[[str], str], bold: str, italic: str) -> list[list[str]]:
    def cell(row: int, column: int, text: str) -> str:
        text = bold.format(escape(text)) if (row, column) in table.bold else escape(text)
        return italic.format(text) if text and table.is_published(column) else text

    return [[cell(r, c, text) for c, text in enumerate(row)] for r, row in enumerate(table.rows)]


def _markdown(text: str) -> str:
    escaped = re.sub(r"([\\`*_\[\]|$~#])", r"\\\1", one_line(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
