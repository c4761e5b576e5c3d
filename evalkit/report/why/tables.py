"""The tables of one explanation."""

import dataclasses
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from evalkit.report.layout import ARROWS, AVERAGE
from evalkit.report.table import Heading, Table
from evalkit.report.why.account import SYMPTOM_NAMES
from evalkit.report.wording import ABSENT, count, number, signed, span
from evalkit.results.pooling import records
from evalkit.results.why.explanation import KINDS, Explanation

SYMPTOM_NOTE = (
    "The mean distance from the clean speech over mel bands and frames, split by its kind. "
    "The parts add up, and lower is better."
)
_MOST_SPEAKERS, _MOST_WORDS = 20, 5
_FIFTHS = ("First fifth", "Second", "Third", "Fourth", "Last fifth")

type Headings = Callable[[str, str, Sequence[str]], Heading]
"""From a title, a name and notes."""


def tables_of(explanation: Explanation, heading: Headings, metric: str) -> Iterator[Table]:
    """Those that the run has the data for. `Before` is the system that it is set against."""
    unit = "Characters" if metric == "CER" else "Words"

    def rates(
        title: str, corner: str, rows: Sequence[Any], names: Sequence[str], *notes: str
    ) -> Iterator[Table]:
        cells = [
            [name, f"{row.words:,}", number(row.against_wer), number(row.wer), signed(row.change)]
            for name, row in zip(names, rows, strict=True)
        ]
        if len(rows) > 1:
            header = [corner, unit, "Before", "After", "Change"]
            yield _gauged(Table(heading(title, corner, notes), header, cells), [row.change for row in rows])

    yield _errors(explanation, heading, metric)
    yield from _causes(explanation, heading)
    speakers, notes = records(explanation.speakers), []
    if len(speakers) > _MOST_SPEAKERS:
        notes.append(f"The most harmed and the most helped of {len(speakers):,}. why_speakers.csv has all.")
        speakers = [*speakers[: _MOST_SPEAKERS // 2], *speakers[-_MOST_SPEAKERS // 2 :]]
    yield from rates(
        f"{metric} (%) by speaker", "Speaker", speakers, [row.speaker for row in speakers], *notes
    )
    lengths = records(explanation.lengths)
    yield from rates(
        f"{metric} (%) by length of the utterance", "Length", lengths, [row.length for row in lengths]
    )
    positions = [row for row in records(explanation.positions) if row.words]
    title = f"{unit} substituted or deleted (%), by place in the utterance"
    yield from rates(title, "Place", positions, [_FIFTHS[row.fifth - 1] for row in positions])
    yield from _words(explanation, heading)
    if rows := records(explanation.coefficients):
        cells = [
            [row.coefficient, number(row.against_value, 2), number(row.value, 2), signed(row.change, 2)]
            for row in rows
        ]
        table = Table(
            heading("Distortion ratio by coefficient", "coefficients", ()),
            ["Coefficient", "Before", "After", "Change"],
            cells,
        )
        yield _gauged(table, [row.change for row in rows])


def _errors(explanation: Explanation, heading: Headings, metric: str) -> Table:
    rows = records(explanation.errors)
    has_average = len({each.ours.level for each in explanation.pairing.pairs}) > 1
    has_average &= not explanation.omitted
    rows = rows if has_average else rows[:-1]
    cells = [
        [
            AVERAGE if row.snr == AVERAGE.lower() else row.snr,
            *(signed(getattr(row, f"{kind}_change")) for kind in KINDS),
            ARROWS.get(row.finding, "") + signed(row.change),
        ]
        for row in rows
    ]
    notes = [f"In points of {metric}. An arrow marks a significant change."]
    if has_average and rows[0].snr == "clean":
        notes.append("The average leaves clean speech out.")
    table = Table(
        heading("Which errors changed", "errors", notes),
        ["SNR", "Subst.", "Del.", "Ins.", "All"],
        cells,
        rules=frozenset([len(rows) - 1] * has_average),
    )
    return _gauged(table, [row.change for row in rows])


def _causes(explanation: Explanation, heading: Headings) -> Iterator[Table]:
    if rows := [row for row in records(explanation.causes) if row.part == "all"]:
        cells = [
            [
                SYMPTOM_NAMES[row.symptom].capitalize(),
                number(row.against_value, 2),
                number(row.value, 2),
                signed(row.change, 2),
            ]
            for row in rows
        ]
        details = {
            (r, 3): span(row.change_low, row.change_high, 2)
            for r, row in enumerate(rows)
            if not math.isnan(row.change_low)
        }
        notes = [SYMPTOM_NOTE, *["Intervals are over utterances."] * bool(details)]
        table = Table(
            heading("What changed in the audio (dB)", "causes", notes),
            ["Kind", "Before", "After", "Change"],
            cells,
            details=details,
        )
        yield _gauged(table, [row.change for row in rows])


def _words(explanation: Explanation, heading: Headings) -> Iterator[Table]:
    cells, rules = list[list[str]](), set()
    for kind, own in explanation.words.groupby("kind", sort=False):
        rules.add(len(cells))
        for place, row in enumerate(records(own.head(_MOST_WORDS))):
            words = " → ".join(
                each if each.strip() else "(space)" for each in (row.said, row.heard) if isinstance(each, str)
            )
            cells.append(
                [
                    "" if place else str(kind).capitalize(),
                    words or ABSENT,
                    f"{row.against_count:,}",
                    f"{row.count:,}",
                ]
            )
    notes = (
        [f"Left out, for lack of an alignment: {count(explanation.unaligned, 'output')}."]
        if explanation.unaligned
        else []
    )
    if cells:
        header = ["Kind", "Words", "Before", "After"]
        yield Table(
            heading("The errors that rose most", "words", notes),
            header,
            cells,
            text_columns=2,
            rules=frozenset(rules - {0}),
        )


def _gauged(table: Table, changes: Sequence[float]) -> Table:
    sizes = [0.0 if math.isnan(each) else each for each in changes]
    return dataclasses.replace(table, gauges=[each / (max(map(abs, sizes)) or 1) for each in sizes])
