"""Arrange rows of results as the blocks and columns of a table, and set a table from its entries."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable
from operator import itemgetter
from typing import NamedTuple

import pandas as pd

from evalkit.report.table import Heading, Position, Table, best_rows
from evalkit.report.wording import ABSENT, BETTER, FAILED, WORSE, mark_notes, number
from evalkit.results import comparisons

AVERAGE = "Average"
ARROWS = {comparisons.BETTER: BETTER, comparisons.WORSE: WORSE}
"""By finding."""
_INCOMPLETE = f"{ABSENT} A cell behind this value failed, was not run or is undefined."


class Entry(NamedTuple):
    """One value of a table. Rows and columns stand in the order in which entries first name them."""

    row: str
    label: str
    column: str
    value: float | None
    """None leaves the cell empty, and NaN shows that a value is lacking."""
    mark: str = ""
    detail: str = ""
    """Small print."""
    block: str = ""
    """The name of its group of rows."""
    group: str = ""
    """The heading above its column."""
    decimals: int = 1
    highest: bool | None = False
    """Whether the highest value of a block's column is in bold, or the lowest. None for neither."""
    published: bool = False
    """Whether it is a paper's own number. Those come last."""
    is_rival: bool = True
    """False for a reference value, which is never the best."""

    @property
    def contender(self) -> float:
        """The value as shown, if it may be marked best."""
        fair = (
            self.is_rival and self.value is not None and math.isfinite(self.value) and FAILED not in self.mark
        )
        return round(self.value or 0.0, self.decimals) if fair else math.nan


def tabulate(
    heading: Heading, entries: Iterable[Entry], corner: str = "System", blocks: str = "Noise"
) -> Table:
    entries = list(entries)
    names = [blocks, corner] if any(each.block for each in entries) else [corner]
    rows = {key: row for row, key in enumerate(dict.fromkeys((each.block, each.row) for each in entries))}
    keys = dict.fromkeys((each.group, each.column, each.published) for each in entries)
    columns = {key: column for column, key in enumerate(keys, len(names))}
    tops = {block: row for (block, _), row in reversed(rows.items())}
    cells = [
        [block if row == tops[block] else ""] + [""] * (len(names) + len(columns) - 1)
        for (block, _), row in rows.items()
    ]
    rivals: dict[tuple[str, int], dict[Position, Entry]] = defaultdict(dict)
    for each in entries:
        row, column = rows[each.block, each.row], columns[each.group, each.column, each.published]
        cells[row][len(names) - 1] = each.label
        cells[row][column] = "" if each.value is None else each.mark + number(each.value, each.decimals)
        rivals[each.block, column][row, column] = each
    bold: set[Position] = set()
    for held in rivals.values():
        shown = (each.highest for each in held.values() if not math.isnan(each.contender))
        if (highest := next(shown, None)) is not None:
            bold |= {
                list(held)[best] for best in best_rows([each.contender for each in held.values()], highest)
            }
    spans = [(title, len(list(under))) for title, under in itertools.groupby(columns, itemgetter(0))]
    notes = mark_notes(each.label for each in entries)
    if any(ABSENT in row[len(names) :] for row in cells):
        notes.append(_INCOMPLETE)
    return Table(
        heading.with_notes(notes),
        [*names, *(name for _, name, _ in columns)],
        cells,
        text_columns=len(names),
        bold=frozenset(bold),
        rules=frozenset(tops.values()) - {0},
        details={at: each.detail for held in rivals.values() for at, each in held.items() if each.detail},
        spans=spans if any(title for title, _ in spans) else [],
        published_from=next((column for (_, _, published), column in columns.items() if published), None),
    )


def by_level(rows: pd.DataFrame) -> pd.DataFrame:
    """A column for each SNR: clean speech first, then falling."""
    ordered = rows.sort_values(["noisy", "snr_db"], ascending=[True, False], na_position="first")
    return ordered.assign(column=ordered.level)


def by_condition(rows: pd.DataFrame) -> pd.DataFrame:
    """A column for each condition, with draws pooled."""
    return rows.assign(column=rows.setting.where(rows.snr_db.isna(), rows.setting + " " + rows.level))


def in_blocks(rows: pd.DataFrame) -> pd.DataFrame:
    """A block for each noise, which shares the clean speech that went through the same room and channel."""
    noisy = rows[rows.noisy].assign(block=lambda each: each.setting)
    clean = rows[~rows.noisy].merge(noisy[["path", "block"]].drop_duplicates(), how="left", on="path")
    both = pd.concat([noisy, clean.assign(block=clean.block.fillna(clean.setting))], ignore_index=True)
    return both.assign(block=pd.Categorical(both.block, both.block.unique()))


def with_average(rows: pd.DataFrame) -> pd.DataFrame:
    """One more column, over the noisy ones, wherever there are several."""
    noisy = rows[rows.noisy]
    columns = noisy.groupby("block" if "block" in rows else "noisy").column.transform("nunique")
    return pd.concat([rows, noisy[columns > 1].assign(column=AVERAGE)], ignore_index=True)
