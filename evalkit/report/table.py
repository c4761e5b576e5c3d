"""A table of plain text, and its Markdown and LaTeX forms."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest

from evalkit.report.wording import one_line

_MOST_ROWS_IN_A_FLOAT = 40
_SMALL = r"\footnotesize\setlength{\tabcolsep}{4pt}"
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # Braces keep a row's first character from being read as an option of the rule or line break before it.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "†": r"$^\dagger$",
        "‡": r"$^\ddagger$",
        "↓": r"$\downarrow$",
        "↑": r"$\uparrow$",
        "−": "$-$",
        "∞": r"$\infty$",
        "×": r"$\times$",
        "–": "--",
        "…": r"\ldots{}",
    }
    | {
        letter: f"$\\{name}$"
        for letter, name in zip("αβγμξρ", ["alpha", "beta", "gamma", "mu", "xi", "rho"], strict=True)
    }
)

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

    @property
    def flat_header(self) -> list[str]:
        """With the spanning headings, for outputs that have one row of them."""
        above = [""] * self.text_columns + [title for title, count in self.spans for _ in range(count)]
        return [f"{title} {name}".strip() for title, name in zip_longest(above, self.header, fillvalue="")]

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
    body = _emphasized(table, _markdown, "**{}**", "*{}*")
    lines = [
        f"| {' | '.join(row)} |" for row in [[_markdown(t) for t in table.flat_header], alignment, *body]
    ]
    blocks = [
        f"**{_markdown(table.heading.caption)}**",
        "\n".join(lines),
        *map(_markdown, table.heading.notes),
    ]
    return "\n\n".join(blocks) + "\n"


def to_latex(table: Table) -> str:
    """A float with booktabs rules, or a longtable if it would not fit on a page."""
    columns = "l" * table.text_columns + "r" * (len(table.header) - table.text_columns)
    if table.published_from:
        columns = f"{columns[: table.published_from]}|{columns[table.published_from :]}"
    caption = rf"\caption{{{_latex(table.heading.caption)}}}"
    head = [r"\toprule", *_latex_spans(table), " & ".join(map(_latex, table.header)) + r" \\", r"\midrule"]
    body = []
    for r, cells in enumerate(_emphasized(table, _latex, r"\textbf{{{}}}", r"\textit{{{}}}")):
        if r in table.rules:
            body.append(r"\midrule")
        body.append(" & ".join(cells) + r" \\")
    body.append(r"\bottomrule")
    small_print = _latex(" ".join(table.heading.notes))
    paragraph = rf"\par\smallskip\noindent\parbox{{\linewidth}}{{\footnotesize {small_print}}}"
    notes = [paragraph] if small_print else []
    if len(table.rows) > _MOST_ROWS_IN_A_FLOAT:
        lines = [r"% Needs \usepackage{booktabs,longtable}", "{" + _SMALL]
        lines += [rf"\begin{{longtable}}{{{columns}}}", caption + r" \\", *head, r"\endfirsthead"]
        lines += [*head, r"\endhead", *body, r"\end{longtable}", *notes, "}"]
    else:
        lines = [
            r"% Needs \usepackage{booktabs}",
            r"\begin{table}",
            r"\centering" + _SMALL,
            caption + r"\smallskip",
        ]
        lines += [rf"\begin{{tabular}}{{{columns}}}", *head, *body, r"\end{tabular}", *notes, r"\end{table}"]
    return "\n".join(lines) + "\n"


def _emphasized(table: Table, escape: Callable[[str], str], bold: str, italic: str) -> list[list[str]]:
    def cell(row: int, column: int, text: str) -> str:
        text = bold.format(escape(text)) if (row, column) in table.bold else escape(text)
        return italic.format(text) if text and table.is_published(column) else text

    return [[cell(r, c, text) for c, text in enumerate(row)] for r, row in enumerate(table.rows)]


def _latex_spans(table: Table) -> list[str]:
    cells, rules, first = [""] * table.text_columns, "", table.text_columns + 1
    for title, count in table.spans:
        cells.append(rf"\multicolumn{{{count}}}{{c}}{{{_latex(title)}}}")
        rules += rf"\cmidrule(lr){{{first}-{first + count - 1}}}"
        first += count
    return [" & ".join(cells) + r" \\", rules] if table.spans else []


def _markdown(text: str) -> str:
    escaped = re.sub(r"([\\`*_\[\]|$~#])", r"\\\1", one_line(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _latex(text: str) -> str:
    # TeX would set two hyphens as a dash.
    return "-{}-".join(part.translate(_LATEX) for part in one_line(text).split("--"))
