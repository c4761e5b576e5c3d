"""Tables about the run itself: what failed, what was adjusted, and what was run."""

import json
from collections.abc import Iterator, Mapping

from evalkit.errors import abridge
from evalkit.report.sections import Item
from evalkit.report.selection import Selection
from evalkit.report.table import Heading, Table
from evalkit.report.wording import ABSENT, count, mark_notes, number, shorten
from evalkit.results.pooling import records
from evalkit.results.results import Results

_LONGEST_CAUSE, _LONGEST_SETTINGS = 600, 2000


def build(results: Results) -> Iterator[Item]:
    labels = Selection(results, results.cells).labels()
    yield from (
        Item(table, in_files=False) for table in (*failure_tables(results), _coverage(results, labels))
    )
    systems = [
        [labels[key], each.name, each.noise_estimate, _settings(each.parameters)]
        for key, each in results.systems.items()
    ]
    recognizers = [
        [
            *(info.label, info.front_end or ABSENT, info.training or "elsewhere"),
            ", ".join(f"{name}: {number(oov, 2)}" for name, oov in info.oov_percent.items()) or ABSENT,
            *(info.fingerprint[:12], _settings(info.parameters)),
        ]
        for info in results.recognizers.values()
    ]
    runs = [
        [
            *(folder.resolve().name, f"{count(len(run.enhancers), 'enhancer')} at {run.rate} Hz"),
            *(_settings(run.versions), _settings({name: value[:12] for name, value in run.inputs.items()})),
        ]
        for folder, run in results.runs.items()
    ]
    for title, header, rows in (
        ("Enhancers", ["System", "Name", "Noise estimate", "Parameters"], systems),
        (
            "Recognisers",
            ["Recogniser", "Front end", "Trained on", "OOV (%)", "Model", "Settings"],
            recognizers,
        ),
        ("Runs", ["Run", "Size", "Versions", "Input digests"], runs),
    ):
        if rows:
            yield Item(Table(Heading(title), header, rows, text_columns=len(header)), False, in_files=False)


def failure_tables(results: Results) -> Iterator[Table]:
    """One, if anything failed, with a row for each system and cause."""
    part = Selection(results, results.failures)
    labels, rows = part.labels(), []
    for _, same in results.failures.groupby(["system", "message"], sort=False):
        cells, several = records(same), len(results.test_sets) > 1
        places = [
            f"{each.condition} (test set {each.test_set})" if several else str(each.condition)
            for each in cells
        ]
        rows.append([labels[cells[0].system], abridge(places, 2), shorten(cells[0].message, _LONGEST_CAUSE)])
    if rows:
        heading = part.heading(
            "Failed cells" if (results.failures.measure == "").any() else "Failed measures",
            notes=mark_notes(row[0] for row in rows),
        )
        yield Table(heading, ["System", "Where", "Cause"], rows, text_columns=3)


def _coverage(results: Results, labels: Mapping[str, str]) -> Table:
    cells = results.cells.groupby("system")
    columns = {
        "Cells": cells.size(),
        "Failed": results.failures.groupby("system").place.nunique(),
        "Rescaled mixtures": cells.rescaled.sum(),
        "Adjusted lengths": cells.length_adjusted.sum(),
        "Missing hypotheses": results.scores.groupby("system").missing_hypotheses.sum(),
    }
    rows = [
        [label, *(f"{each.get(system, 0):,}" for each in columns.values())]
        for system, label in labels.items()
    ]
    notes = ["A missing hypothesis counts as deletions.", *mark_notes(labels.values())]
    return Table(
        Selection(results, results.cells).heading("Cells and adjustments", notes=notes),
        ["System", *columns],
        rows,
    )


def _settings(settings: Mapping[str, object]) -> str:
    shown = (
        f"{key}={value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for key, value in settings.items()
    )
    return shorten(", ".join(shown), _LONGEST_SETTINGS) or ABSENT
