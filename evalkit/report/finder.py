"""Every cell's error rate, for the page's script to look up."""

from typing import Any

from evalkit.report.selection import decoded
from evalkit.report.wording import number, span
from evalkit.results.pooling import records
from evalkit.results.results import Results

_FEWEST_CELLS = 25
"""Fewer are soon found by eye."""


def cell_index(results: Results) -> dict[str, Any] | None:
    """`keys` leading columns name a cell. One that has a single value is left out."""
    rows = []
    for part in decoded(results):
        name, labels = part.rows.recognizer.iloc[0], part.labels()
        for row in records(results.by_condition[name, part.rows.test_set.iloc[0]]):
            where = labels[row.system], results.recognizers[name].label, row.test_set, row.setting, row.level
            rows.append(
                [*where, number(row.wer), span(row.ci_low, row.ci_high), number(row.reduction), row.finding]
            )
    if len(rows) < _FEWEST_CELLS:
        return None
    keys = ["System", "Recogniser", "Test set", "Noise", "SNR"]
    header = [*keys, f"{results.metric} (%)", "95% interval", "Reduction (%)", "Finding"]
    kept = [
        place
        for place, column in enumerate(zip(*rows, strict=True))
        if place >= len(keys) or len({*column}) > 1
    ]
    return {
        "keys": len(kept) - len(header) + len(keys),
        "header": [header[place] for place in kept],
        "rows": [[row[place] for place in kept] for row in rows],
    }
