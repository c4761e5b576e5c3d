"""A table as LaTeX, with booktabs rules."""

import dataclasses
import re
import textwrap

from evalkit.report.table import Table, emphasized, split_columns
from evalkit.report.wording import one_line, shorten

_MOST_ROWS_IN_A_FLOAT = 40
_BEYOND_PDFLATEX = re.compile("[^\x00-ſ—‘’“”]")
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
        "§": r"$^\S$",
        "≈": r"$^\approx$",
        "↓": r"$\downarrow$",
        "↑": r"$\uparrow$",
        "→": r"$\rightarrow$",
        "−": "$-$",
        "∞": r"$\infty$",
        "△": r"$\scriptscriptstyle\bigtriangleup$",
        "▽": r"$\scriptscriptstyle\bigtriangledown$",
        "≠": r"$\scriptstyle\neq$",
        "×": r"$\times$",
        "–": "--",
        "…": r"\ldots{}",
    }
    | {
        letter: f"$\\{name}$"
        for letter, name in zip("αβγμξρ", ["alpha", "beta", "gamma", "mu", "xi", "rho"], strict=True)
    }
)
_COLUMN_POINTS, _PAGE_POINTS = 235, 480
"""Of a two-column paper, as the IEEE's and Interspeech's are at the least."""
_DIGIT_POINTS, _LETTER_POINTS, _CAPITAL_POINTS, _GAP_POINTS = 4.3, 4.6, 6.6, 8
_LONGEST_NAME, _HEADING_WIDTH = 40, 7


def to_latex(table: Table) -> str:
    """A float, or a longtable if it would not fit on a page."""
    text = _set(table)
    if _BEYOND_PDFLATEX.search(text):
        return f"% Has letters beyond Latin. Use LuaLaTeX or XeLaTeX, with a font that has them.\n{text}"
    return text


def _set(table: Table) -> str:
    caption = rf"\caption{{{_latex(table.heading.caption)}}}"
    small_print = _latex(" ".join(table.heading.notes))
    paragraph = rf"\par\smallskip\noindent\parbox{{\linewidth}}{{\footnotesize {small_print}}}"
    notes = [paragraph] if small_print else []
    if len(table.rows) > _MOST_ROWS_IN_A_FLOAT:
        lines = [r"% Needs \usepackage{booktabs,longtable}", "{" + _SMALL]
        lines += [
            rf"\begin{{longtable}}{{{_columns(table)}}}",
            caption + r" \\",
            *_head(table),
            r"\endfirsthead",
        ]
        return "\n".join(
            [*lines, *_head(table), r"\endhead", *_body(table), r"\end{longtable}", *notes, "}\n"]
        )
    kind, parts = _fitted(table) if table.fits_paper else ("table", [table])
    lines = [
        r"% Needs \usepackage{booktabs}",
        rf"\begin{{{kind}}}",
        r"\centering" + _SMALL,
        caption + r"\smallskip",
    ]
    for number, part in enumerate(parts):
        lines += [r"\par\medskip"] if number else []
        lines += [rf"\begin{{tabular}}{{{_columns(part)}}}", *_head(part), *_body(part), r"\end{tabular}"]
    return "\n".join([*lines, *notes, rf"\end{{{kind}}}", ""])


def _fitted(table: Table) -> tuple[str, list[Table]]:
    """In one column if it fits, or else across both, in as many parts as that takes."""
    names = [shorten(row[table.text_columns - 1], _LONGEST_NAME) for row in table.rows]
    if len(set(names)) == len({row[table.text_columns - 1] for row in table.rows}):
        at = table.text_columns
        rows = [[*row[: at - 1], name, *row[at:]] for row, name in zip(table.rows, names, strict=True)]
        table = dataclasses.replace(table, rows=rows)
    widths = [
        _GAP_POINTS + max(map(_points, [*_lines(heading), *cells, *above.split()]))
        for heading, above, *cells in zip(table.header, table.titles, *table.rows, strict=True)
    ]
    return (
        ("table", [table])
        if sum(widths) <= _COLUMN_POINTS
        else ("table*", split_columns(table, widths, _PAGE_POINTS))
    )


def _points(text: str) -> float:
    return sum(
        _DIGIT_POINTS
        if each.isdigit()
        else _LETTER_POINTS
        if each.islower() or each in " .,()-"
        else _CAPITAL_POINTS
        for each in text
    )


def _lines(heading: str) -> list[str]:
    return textwrap.wrap(heading, _HEADING_WIDTH, break_long_words=False, break_on_hyphens=False)


def _columns(table: Table) -> str:
    columns = "l" * table.text_columns + "r" * (len(table.header) - table.text_columns)
    return (
        f"{columns[: table.published_from]}|{columns[table.published_from :]}"
        if table.published_from
        else columns
    )


def _head(table: Table) -> list[str]:
    def stacked(heading: str) -> str:
        lines = list(map(_latex, _lines(heading) if table.fits_paper else [heading]))
        return (
            r"\begin{tabular}[b]{@{}r@{}}" + r"\\".join(lines) + r"\end{tabular}"
            if len(lines) > 1
            else "".join(lines)
        )

    return [r"\toprule", *_spans(table), " & ".join(map(stacked, table.header)) + r" \\", r"\midrule"]


def _body(table: Table) -> list[str]:
    body = []
    for r, cells in enumerate(emphasized(table, _latex, r"\textbf{{{}}}", r"\textit{{{}}}")):
        if r in table.rules:
            body.append(r"\midrule")
        body.append(" & ".join(cells) + r" \\")
    return [*body, r"\bottomrule"]


def _spans(table: Table) -> list[str]:
    cells, rules, first = [""] * table.text_columns, "", table.text_columns + 1
    for title, count in table.spans:
        cells.append(rf"\multicolumn{{{count}}}{{c}}{{{_latex(title)}}}")
        rules += rf"\cmidrule(lr){{{first}-{first + count - 1}}}" if title else ""
        first += count
    return [" & ".join(cells) + r" \\", rules] if table.spans else []


def _latex(text: str) -> str:
    # TeX would set two hyphens as a dash.
    return "-{}-".join(part.translate(_LATEX) for part in one_line(text).split("--"))
