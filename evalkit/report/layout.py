"""Lay a grid out as tables whose rows are systems and whose columns are groups of conditions."""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from evalkit.report.comparisons import group, noisy_or_all
from evalkit.report.outcomes import Place, System
from evalkit.report.results import Results
from evalkit.report.table import Position, Table, best_rows, mark_notes
from evalkit.report.wording import ABSENT, FAILED, condition_name, level_name, number, setting_name
from evalkit.results.records import CLEAN, RecognizerInfo

Columns = Mapping[str, Sequence[Place]]
Blocks = Mapping[str, Columns]
"""Groups of rows, by name. A table of one nameless block has no column of names."""

AVERAGE = "Average"
INCOMPLETE = f"{ABSENT} A cell behind this value failed, was not run or is undefined."


@dataclass(frozen=True)
class Entry:
    value: float = math.nan
    mark: str = ""
    detail: str = ""

    @property
    def contender(self) -> float:
        """The value, if it may be marked best."""
        return self.value if math.isfinite(self.value) and self.mark != FAILED else math.nan


def heading(
    results: Results,
    title: str,
    name: str,
    recognizer: RecognizerInfo | None = None,
    test_set: str | None = None,
    notes: Sequence[str] = (),
) -> Table:
    """An empty table that says what its numbers are. Figures take their titles from one too."""
    test_set = test_set if len(results.test_sets) > 1 else None
    label, key = (recognizer.label, recognizer.name) if recognizer else ("", "")
    subject = [label, test_set and f"test set {test_set}"]
    return Table(
        title,
        header=[],
        rows=[],
        footnotes=list(notes),
        context=results.context(recognizer, test_set),
        subject=", ".join(filter(None, subject)),
        name="_".join(filter(None, [name, key, test_set])),
    )


def by_level(places: Sequence[Place]) -> dict[str, list[Place]]:
    """Clean speech first, then falling SNR."""

    def order(place: Place) -> tuple[bool, float]:
        return place.noisy, -(math.inf if place.condition.snr_db is None else place.condition.snr_db)

    return group(sorted(places, key=order), lambda place: level_name(place.condition))


def by_setting(places: Sequence[Place]) -> dict[str, list[Place]]:
    return group(places, lambda place: setting_name(place.condition))


def by_each_condition(places: Sequence[Place]) -> dict[str, list[Place]]:
    return group(places, lambda place: condition_name(dataclasses.replace(place.condition, draw=0), " "))


def with_average(columns: Columns) -> Columns:
    noisy = [place for places in columns.values() for place in places if place.noisy]
    several = sum(places[0].noisy for places in columns.values()) > 1
    return {**columns, AVERAGE: noisy} if several else columns


def settings_with_clean(places: Sequence[Place]) -> dict[str, list[Place]]:
    """Each noise, with the clean speech that went through the same room and channel."""
    settings = by_setting(noisy_or_all(places))
    noisy = [members for members in settings.values() if members[0].noisy]
    for place in places if noisy else []:
        if not place.noisy:
            path = (place.condition.room, place.condition.channel)
            matches = [each for each in noisy if (each[0].condition.room, each[0].condition.channel) == path]
            for members in matches or [settings.setdefault(setting_name(place.condition), [])]:
                members.append(place)
    return settings


def full_blocks(places: Sequence[Place]) -> Blocks:
    return {name: with_average(by_level(members)) for name, members in settings_with_clean(places).items()}


def fill(
    results: Results,
    empty: Table,
    blocks: Blocks,
    entry: Callable[[System, Sequence[Place]], Entry],
    *,
    recognizer: RecognizerInfo | None = None,
    highest: bool = False,
    decimals: int = 1,
) -> Table:
    """Give an `empty` table its header and rows, with the best of each block's columns in bold."""
    columns = _column_order(blocks)
    named = list(blocks) != [""]
    rows: list[list[str]] = []
    bold: set[Position] = set()
    details: dict[Position, str] = {}
    for name, block in blocks.items():
        top = len(rows)
        places = [place for members in block.values() for place in members]
        for system in results.systems:
            rows.append(
                [name if len(rows) == top else ""] * named + [results.marked(system, places, recognizer)]
            )
        for position, column in enumerate(columns, start=1 + named):
            entries = [entry(s, block[column]) if column in block else None for s in results.systems]
            for row, found in enumerate(entries, start=top):
                rows[row].append(found.mark + number(found.value, decimals) if found else "")
                if found and found.detail:
                    details[row, position] = found.detail
            values = [round(found.contender, decimals) for found in entries if found]
            bold |= {(top + row, position) for row in best_rows(values, highest)}
    notes = [*empty.footnotes, *mark_notes(row[named] for row in rows)]
    if AVERAGE in columns and CLEAN in columns:
        notes.insert(0, "The average leaves clean speech out.")
    return dataclasses.replace(
        empty,
        header=["Noise"] * named + ["System", *columns],
        rows=rows,
        footnotes=notes + [INCOMPLETE] * any(ABSENT in row[1 + named :] for row in rows),
        text_columns=1 + named,
        bold=frozenset(bold),
        rules=frozenset(range(len(results.systems), len(rows), len(results.systems))),
        details=details,
    )


def _column_order(blocks: Blocks) -> list[str]:
    names = list(dict.fromkeys(column for block in blocks.values() for column in block))
    if len(blocks) == 1:
        return names
    levels = by_level([place for block in blocks.values() for places in block.values() for place in places])
    return [*levels, *(name for name in names if name not in levels)]
