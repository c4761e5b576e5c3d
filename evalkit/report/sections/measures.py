"""Distortion and signal measures, and how well they predict the error rate."""

from collections.abc import Iterator

import numpy as np

from evalkit.measures.signal_quality import CDR
from evalkit.report.charts import Chart, Panel, Series
from evalkit.report.curves import legend_of, style_of
from evalkit.report.layout import Entry, by_level, in_blocks, tabulate, with_average
from evalkit.report.sections import Item, states
from evalkit.report.sections.snr import snr_charts
from evalkit.report.selection import Selection, measured
from evalkit.report.table import Table
from evalkit.report.wording import count, mark_notes, number
from evalkit.results.pooling import noisy_or_all, records
from evalkit.results.results import Results

_DISTORTION_NOTE = (
    "The distortion ratio is the squared error of a cepstral coefficient over its clean energy, "
    "averaged over c1 to c12. Lower is better."
)
_PREDICTION_NOTES = (
    "Spearman's correlation, signed so that +1 means: the better the measure, the fewer the errors.",
    "The overall figure is flattered by SNR, which moves both. To choose between enhancers, read the "
    "mean correlation within a condition (it needs three systems), or the share of their pairs that the "
    "measure puts in the right order (chance is 50%).",
)
_SCATTER_NOTE = (
    "A point is one system in one condition. ρ is Spearman's correlation over all points, then its "
    "mean within a condition; +1 means that a better measure always goes with fewer errors."
)
_PREDICTION_COLUMNS = {
    "spearman_overall": ("Overall", 2, True),
    "spearman_within": ("Within a condition", 2, True),
    "pairs_agreeing_percent": ("Pairs right (%)", 0, True),
    "cells": ("Cells", 0, None),
    "undefined_cells": ("Undefined", 0, None),
}
"""Each one's heading, its decimals, and whether the highest is in bold."""


def build(results: Results) -> Iterator[Item]:
    yield from (Item(measures_table(part), on_page=False, is_main=True) for part in measured(results))
    for part in measured(results, CDR):
        yield from map(
            Item, snr_charts(part, "Distortion ratio", "Distortion ratio", [*part.failure_notes()])
        )
        full, notes = (
            part.having(with_average(by_level(in_blocks(part.rows)))),
            [_DISTORTION_NOTE, *part.failure_notes()],
        )
        yield Item(
            full.table("Cepstral distortion ratio in each condition", "distortion", notes),
            not results.rankings,
        )
    yield from states.build(results)
    for index, recognizer in enumerate(results.prediction.recognizer.unique()):
        yield from (Item(exhibit, index == 0) for exhibit in _prediction(results, recognizer))


def measures_table(part: Selection, name: str = "measures") -> Table:
    """Each system's mean of each measure."""
    infos, rows = part.results.measure_infos, noisy_or_all(part.rows)
    part = part.having(rows.assign(column=[infos[each].heading for each in rows.measure]))
    notes = [_DISTORTION_NOTE] if CDR in set(rows.measure) else []
    return part.table(f"Signal measures {part.scope()}", name, [*notes, *measure_notes(part)])


def measure_notes(part: Selection) -> Iterator[str]:
    """On the utterances that have no ordinary value."""
    for measure, own in part.rows.groupby("measure", sort=False):
        label, places = part.results.measure_infos[str(measure)].label, own.drop_duplicates("place")
        if undefined := places.undefined.sum():
            total = count(places.utterances.sum(), "utterance")
            yield f"{label} is undefined for {undefined:,} of {total}, which are left out for every system."
        if infinite := own.infinite[np.isfinite(own["mean"])].sum():
            yield f"{label} is infinite for {count(infinite, 'output')}; each counts as the best of its cell."
        if len(places) < part.rows.place.nunique():
            yield f"{label} was measured in {len(places)} of these conditions."
    yield from part.failure_notes()


def _prediction(results: Results, recognizer: str) -> Iterator[Table | Chart]:
    scores = noisy_or_all(results.scores[results.scores.recognizer == recognizer])
    part = Selection(results, scores, results.recognizers[recognizer])
    failures = [*part.having(results.means[results.means.place.isin(scores.place)]).failure_notes()]
    entries, panels = [], []
    for row in records(results.prediction[results.prediction.recognizer == recognizer]):
        info = results.measure_infos[row.measure]
        label = info.label if info.higher_is_better is not None else f"{info.label} (if higher is better)"
        for key, (column, decimals, highest) in _PREDICTION_COLUMNS.items():
            entries.append(
                Entry(row.measure, label, column, getattr(row, key), decimals=decimals, highest=highest)
            )
        if series := [
            Series(style_of(results, each), *row.points[each])
            for each in results.systems
            if each in row.points
        ]:
            title = f"ρ = {number(row.spearman_overall, 2)}; within {number(row.spearman_within, 2)}"
            panels.append(Panel(title, info.heading, series))
    title = f"How well each measure predicts {results.metric}"
    yield tabulate(part.heading(title, "prediction", [*_PREDICTION_NOTES, *failures]), entries, "Measure")
    if panels:
        legend = legend_of(part)
        notes = [_SCATTER_NOTE, *failures, *mark_notes(legend.values())]
        heading = part.heading(f"{results.metric} against each measure", "prediction", notes)
        yield Chart(heading, "scatter", f"{results.metric} (%)", legend, panels)
