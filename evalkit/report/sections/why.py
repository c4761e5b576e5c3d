"""For all systems together: each kind of error by SNR, and what each did to the audio."""

import dataclasses
from collections.abc import Iterator

import numpy as np
import pandas as pd

from evalkit.measures.significance import Tally
from evalkit.measures.symptoms import NAMES
from evalkit.report.charts import Chart
from evalkit.report.curves import legend_of, snr_panel
from evalkit.report.layout import Entry, by_level, tabulate, with_average
from evalkit.report.sections import Item
from evalkit.report.selection import Selection
from evalkit.report.why.account import SYMPTOM_NAMES
from evalkit.report.why.tables import SYMPTOM_NOTE
from evalkit.report.wording import mark_notes
from evalkit.results.pooling import noisy_or_all
from evalkit.results.results import Results
from evalkit.results.why.explanation import KINDS


def build(results: Results) -> Iterator[Item]:
    for number, (name, info) in enumerate(results.recognizers.items()):
        if len(scores := results.scores[results.scores.recognizer == name]):
            yield from _kinds(Selection(results, scores, info), is_open=number == 0)
    yield from _symptoms(results)


def _kinds(part: Selection, is_open: bool) -> Iterator[Item]:
    def only(kind: str) -> pd.DataFrame:
        totals = zip(part.rows.words, part.rows[kind], strict=True)
        tallies = [Tally(("",), np.array([words]), np.array([own])) for words, own in totals]
        return part.rows.assign(tally=pd.Series(tallies, part.rows.index, object))

    rows = {kind.capitalize(): only(kind) for kind in KINDS}
    unit, title = (
        f"% of the {'characters' if part.results.metric == 'CER' else 'words'}",
        "Each kind of error",
    )
    if (has_snr := part.rows.snr_db.notna()).any():
        on_scale = has_snr | ~part.rows.noisy
        legend, panels = (
            legend_of(part),
            [snr_panel(part.having(own[on_scale]), kind) for kind, own in rows.items()],
        )
        heading = part.heading(
            f"{title} against SNR", "errors against snr", ["Noises are pooled.", *mark_notes(legend.values())]
        )
        yield Item(Chart(heading, "curves", unit, legend, panels), is_open)
    blocks = pd.concat(
        [with_average(by_level(own)).assign(block=kind) for kind, own in rows.items()], ignore_index=True
    )
    whole = part.having(blocks.assign(block=pd.Categorical(blocks.block, list(rows))))
    table = whole.table(f"{title} by SNR ({unit})", "errors by snr", entries=whole.entries(detail=""))
    yield Item(dataclasses.replace(table, header=["Kind", *table.header[1:]]), False)


def _symptoms(results: Results) -> Iterator[Item]:
    cells = noisy_or_all(results.cells)
    cells = cells[[isinstance(each, np.ndarray) for each in cells.symptoms]] if len(cells) else cells
    part, entries = Selection(results, cells), []
    for system, label in part.labels().items():
        own = cells[cells.system == system]
        if len(own) and len(own) == cells.place.nunique():
            values = np.hstack(own.symptoms.tolist())[: len(NAMES)]
            means = values[:, np.isfinite(values).all(axis=0)].mean(axis=1, dtype=float)
            for name, mean in zip(NAMES, means.tolist(), strict=True):
                entries.append(
                    Entry(system, label, SYMPTOM_NAMES[name].capitalize(), mean, decimals=2, highest=None)
                )
    if entries:
        heading = part.heading(f"What is wrong with the audio {part.scope()} (dB)", "causes", [SYMPTOM_NOTE])
        yield Item(dataclasses.replace(tabulate(heading, entries), fits_paper=True), not results.recognizers)
