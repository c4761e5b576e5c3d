"""Breithaupt and Martin's tables and figures."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from evalkit.measures.states import expected_likelihood
from evalkit.report.charts import Chart, Exhibit, Panel, Series
from evalkit.report.layout import Entry, by_level, tabulate
from evalkit.report.papers.parts import published_entries, published_note, renamed
from evalkit.report.sections.states import Quantity, state_chart, state_table, with_states
from evalkit.report.selection import Selection
from evalkit.report.table import Heading, Table
from evalkit.report.wording import marks_of
from evalkit.results.records import IDENTITY
from evalkit.results.results import Results

_PAPER = "After Breithaupt and Martin's"
_CLEAN = "Clean speech"
_LEVEL_KEPT = {
    f"{{name:{gain}_gmm,prior:gmm_level}}": f"{gain.upper()} (GMM, level kept)" for gain in ("lsa", "lg")
}
_LEVEL_NOTE = (
    '"Level kept" spreads the correction of their (9) so that it keeps its level; it is not in the paper.'
)


class _Filter(NamedTuple):
    """A row of their tables. The AFE is a recogniser's front end, and its waveform is `etsi`'s."""

    name: str
    system: str
    recognizer: str
    waveform: str | None


def statistics(results: Results) -> Iterator[Exhibit]:
    labels, infos = renamed(results, _LEVEL_KEPT | {"etsi": "AFE"}), results.systems
    plain = {
        system: label
        for system, label in labels.items()
        if infos[system].parameters.get("prior", "none") == "none"
    }
    filters = {
        system: label for system, label in labels.items() if infos[system].kind not in (IDENTITY, "etsi")
    }
    figures: dict[int, tuple[Quantity, dict[str, str]]] = {
        1: ("deviation", plain),
        2: ("mean", plain),
        5: ("deviation", filters),
    }
    for part in _state_parts(results):
        for figure, (quantity, shown) in figures.items():
            title = f"{_PAPER} Figure {figure}: {quantity} of the features"
            yield state_chart(
                dataclasses.replace(part, names=shown), quantity, title, f"paper figure{figure}"
            )
        yield state_table(part, "paper statistics")


def likelihood(results: Results) -> Iterator[Exhibit]:
    shifts, ratios = np.linspace(-4, 4, 161), np.linspace(0, 6, 121)
    curves = {
        3: (
            "mean",
            "variance",
            "Shift of the mean (clean deviations)",
            shifts,
            expected_likelihood(shifts, 1),
        ),
        4: ("variance", "mean", "Variance over the clean variance", ratios, expected_likelihood(0, ratios)),
    }
    for figure, (changed, kept, x_label, x, y) in curves.items():
        context = f"From their equation (2), with the {kept} of clean speech; no speech is involved"
        heading = Heading(f"{_PAPER} Figure {figure}: a wrong {changed}", f"paper figure{figure}", context)
        series = [Series(0, x.round(5).tolist(), y.round(5).tolist())]
        yield Chart(heading, "lines", "", {}, [Panel("", x_label, series, y_label="Expected likelihood")])
    yield from (state_table(part, "paper likelihood") for part in _state_parts(results))


def table1(results: Results) -> Iterator[Table]:
    filters = _filters(results)
    whole = _as_filters(results, filters, results.scores[results.scores.snr_db.notna()])
    for test_set, rows in whole.rows.groupby("test_set", sort=False):
        part = dataclasses.replace(whole, rows=by_level(rows)[::-1], test_set=str(test_set))
        means = results.means[(results.means.measure == "segsnr_gain") & results.means.place.isin(rows.place)]
        gains = Selection(results, by_level(means)[::-1])
        by_waveform = {(each.row, each.column): each for each in gains.entries()}
        accuracies, labels = part.entries(accuracy=True, group="Word accuracy (%)"), part.labels()
        waveforms = {each.name: each.waveform or "" for each in filters}
        entries = [
            by_waveform.get((waveforms[each.row], each.column), each._replace(value=np.nan))._replace(
                row=each.row, label=each.label, group="Segm. SNR gain (dB)"
            )
            for each in accuracies
        ] + accuracies
        for clean in _clean_row(results, filters, {str(test_set)}):
            entries += [clean._replace(column=each.column, group=each.group) for each in accuracies]
        for each in published_entries(
            "breithaupt_martin/table1", {name: name for name in labels}, labels, highest=True
        ):
            kind, snr = each.column.split()
            entries.append(
                each._replace(group=f"Paper: {kind}", column=f"{snr} dB", decimals=1 if kind == "gain" else 2)
            )
        notes = [*_notes(results, filters, "car noise"), *gains.failure_notes()]
        title = f"{_PAPER} Table 1: noise {'; '.join(rows.setting.unique())}"
        yield tabulate(part.heading(title, "paper table1", notes), entries, "Filter")


def table2(results: Results) -> Iterator[Table]:
    filters, scores = _filters(results), results.scores[results.scores.snr_db.between(0, 20)]
    if len(scores):
        part = _as_filters(results, filters, scores.assign(column=scores.test_set))
        notes = [f"Plain means over {', '.join(by_level(scores).level.unique())} and the noises."]
        notes += [
            f"Set {name}: {'; '.join(rows.setting.unique())}."
            for name, rows in scores.groupby("test_set", sort=False)
        ]
        labels = part.labels()
        theirs = published_entries(
            "breithaupt_martin/table2", {name: name for name in labels}, labels, decimals=2, highest=True
        )
        heading = part.heading(
            f"{_PAPER} Table 2: word accuracy (%)",
            "paper table2",
            [*notes, *_notes(results, filters, "sets")],
        )
        clean = (each._replace(group="Ours") for each in _clean_row(results, filters, set(scores.test_set)))
        yield tabulate(heading, [*part.entries(accuracy=True, group="Ours"), *clean, *theirs], "Filter")


def _clean_row(results: Results, filters: Sequence[_Filter], test_sets: set[str]) -> list[Entry]:
    """The accuracy without noise or filter, which the others can hardly pass. Its columns are test sets."""
    scores = results.scores[~results.scores.noisy & results.scores.test_set.isin(test_sets)]
    plain = [each for each in filters if results.systems[each.system].kind == IDENTITY][:1]
    if scores.empty or not plain:
        return []
    entries = _as_filters(results, plain, scores.assign(column=scores.test_set)).entries(accuracy=True)
    return [each._replace(row=_CLEAN, label=_CLEAN, is_rival=False) for each in entries]


def _state_parts(results: Results) -> list[Selection]:
    parts = [
        dataclasses.replace(each, names=renamed(results, _LEVEL_KEPT | {"etsi": "AFE"}))
        for each in with_states(results)
    ]
    return [each for each in parts if each.rows.noisy.any()] or parts


def _filters(results: Results) -> list[_Filter]:
    names = renamed(results, _LEVEL_KEPT | {"noisy": "none", "etsi": "ETSI"})
    by_kind = {info.kind: system for system, info in results.systems.items()}
    afe = [
        name for name, info in results.recognizers.items() if info.front_end == "afe" and IDENTITY in by_kind
    ][:1]
    others = [info for name, info in results.recognizers.items() if name not in afe]
    filters = [
        _Filter(f"{name}, {info.label}" if len(others) > 1 else name, system, info.name, system)
        for info in others
        for system, name in names.items()
        if not afe or system != by_kind.get("etsi")
    ]
    return [
        *filters[:1],
        *(_Filter("AFE", by_kind[IDENTITY], name, by_kind.get("etsi")) for name in afe),
        *filters[1:],
    ]


def _as_filters(results: Results, filters: Sequence[_Filter], scores: pd.DataFrame) -> Selection:
    """With the filters in place of the systems."""
    rows = scores.merge(pd.DataFrame(filters, columns=list(_Filter._fields)), on=["system", "recognizer"])
    marks = {each.name: marks_of(results.systems[each.system]) for each in filters}
    return Selection(
        results, rows.assign(system=rows["name"]), names={name: name + mark for name, mark in marks.items()}
    )


def _notes(results: Results, filters: Sequence[_Filter], part: str) -> Iterator[str]:
    uses = {
        results.recognizers[each.recognizer].label: "the AFE" if each.name == "AFE" else "the filters"
        for each in filters
    }
    recognizers = "; ".join(f"{name} for {use}" for name, use in uses.items())
    yield f"Recognisers: {recognizers}. Scoring: {results.scoring}."
    if any("level kept" in each.name for each in filters):
        yield _LEVEL_NOTE
    yield published_note(results, "Breithaupt and Martin", "aurora2", f"Aurora-2's {part}")
