"""Breithaupt and Martin's tables and figures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from evalkit.measures.states import expected_likelihood
from evalkit.report import layout
from evalkit.report.accuracy_tables import mean_accuracy
from evalkit.report.charts import Chart, Panel, Series
from evalkit.report.comparisons import group, noisy_or_all
from evalkit.report.layout import Entry
from evalkit.report.measure_tables import failure_notes, measure_entry
from evalkit.report.outcomes import Place, System
from evalkit.report.papers.parts import Exhibit, Group, assemble, published_columns, published_note
from evalkit.report.results import Results
from evalkit.report.states import Quantity, state_chart, state_places, state_table
from evalkit.report.table import Table
from evalkit.results.records import RecognizerInfo

_PAPER = "After Breithaupt and Martin's"
_NAMES = {
    "etsi": "AFE",
    "{name:lsa_gmm,prior:gmm_level}": "LSA (GMM, level kept)",
    "{name:lg_gmm,prior:gmm_level}": "LG (GMM, level kept)",
}
_ROWS = {"noisy": "none", "etsi": "ETSI"}
_LEVEL_NOTE = (
    '"Level kept" spreads the correction of their (9) so that it keeps its level; it is not in the paper.'
)


@dataclass(frozen=True)
class _Filter:
    """A row of their tables. The AFE is a recogniser's front end, and its waveform is `etsi`'s."""

    label: str
    system: System
    recognizer: RecognizerInfo
    waveform: System | None


def statistics(results: Results) -> Iterator[Exhibit]:
    labels = {system: _label(system) for system in results.systems}
    plain = {s: label for s, label in labels.items() if s.info.parameters.get("prior", "none") == "none"}
    filters = {s: label for s, label in labels.items() if s.info.name not in ("noisy", "etsi")}
    figures: dict[int, tuple[Quantity, dict[System, str]]] = {
        1: ("deviation", plain),
        2: ("mean", plain),
        5: ("deviation", filters),
    }
    for place in noisy_or_all(state_places(results)):
        for figure, (quantity, shown) in figures.items():
            title = f"{_PAPER} Figure {figure}: {quantity} of the features"
            yield state_chart(results, place, shown, quantity, title, f"paper figure{figure}")
        yield state_table(results, place, labels, "paper statistics")


def likelihood(results: Results) -> Iterator[Exhibit]:
    shifts, ratios = np.linspace(-4, 4, 161), np.linspace(0, 6, 121)
    curves = {
        3: ("mean", "Shift of the mean (clean deviations)", shifts, expected_likelihood(shifts, 1)),
        4: ("variance", "Variance over the clean variance", ratios, expected_likelihood(0, ratios)),
    }
    for figure, (changed, x_label, x, y) in curves.items():
        kept = "variance" if changed == "mean" else "mean"
        heading = Table(
            f"{_PAPER} Figure {figure}: a wrong {changed}",
            [],
            [],
            context=f"From their equation (2), with the {kept} of clean speech; no speech is involved",
            name=f"paper figure{figure}",
        )
        series = [Series(0, x.round(5).tolist(), y.round(5).tolist())]
        yield Chart(heading, "lines", "", {}, [Panel("", x_label, series, y_label="Expected likelihood")])
    for place in noisy_or_all(state_places(results)):
        yield state_table(
            results, place, {system: _label(system) for system in results.systems}, "paper likelihood"
        )


def table1(results: Results) -> Iterator[Table]:
    filters = _filters(results)
    printed = published_columns("breithaupt_martin/table1", [each.label for each in filters])
    noisy = [place for place in results.places if place.condition.snr_db is not None] if filters else []
    for test_set, places in group(noisy, lambda place: place.test_set).items():
        levels = dict(reversed(layout.by_level(places).items()))
        gains = {
            name: [
                measure_entry(results, f.waveform, "segsnr_gain", at) if f.waveform else Entry()
                for f in filters
            ]
            for name, at in levels.items()
        }
        accuracies = {name: [_accuracy(results, each, at) for each in filters] for name, at in levels.items()}
        groups = [
            Group("Segm. SNR gain (dB)", gains, 1, True),
            Group("Word accuracy (%)", accuracies, 2, True),
        ]
        for key, decimals in (("gain", 1), ("accuracy", 2)):
            own = {
                f"{name.split()[1]} dB": values for name, values in printed.items() if name.startswith(key)
            }
            groups.append(Group(f"Paper: {key}", own, decimals, True, published=True))
        title = f"{_PAPER} Table 1: noise {'; '.join(layout.by_setting(places))}"
        notes = _notes(results, filters, "car noise") + failure_notes(results, ["segsnr_gain"], places)
        heading = layout.heading(results, title, "paper table1", None, test_set, notes)
        yield assemble(heading, "Filter", _marked(results, filters, places), groups)


def table2(results: Results) -> Iterator[Table]:
    filters = _filters(results)
    places = [place for place in results.places if place.condition.snr_db is not None]
    places = [place for place in places if 0 <= (place.condition.snr_db or 0) <= 20]
    if not (filters and places):
        return
    sets = group(places, lambda place: place.test_set)
    measured = {
        name: [_accuracy(results, each, members) for each in filters] for name, members in sets.items()
    }
    printed = published_columns("breithaupt_martin/table2", [each.label for each in filters])
    contents = [f"Set {name}: {'; '.join(layout.by_setting(members))}." for name, members in sets.items()]
    notes = [f"Plain means over {', '.join(layout.by_level(places))} and the noises.", *contents]
    heading = layout.heading(
        results,
        f"{_PAPER} Table 2: word accuracy (%)",
        "paper table2",
        notes=notes + _notes(results, filters, "sets"),
    )
    groups = [Group("Ours", measured, 2, True), Group("Paper", printed, 2, True, published=True)]
    yield assemble(heading, "Filter", _marked(results, filters, places), groups)


def _label(system: System) -> str:
    return _NAMES.get(system.info.name, system.label)


def _filters(results: Results) -> list[_Filter]:
    by_name = {system.info.name: system for system in results.systems}
    afe = [each for each in results.recognizers if each.front_end == "afe" and "noisy" in by_name]
    others = [each for each in results.recognizers if each not in afe[:1]]
    filters = [
        _Filter(
            (_ROWS.get(system.info.name, _label(system))) + f", {each.label}" * (len(others) > 1),
            system,
            each,
            system,
        )
        for each in others
        for system in results.systems
        if system.info.name != "etsi" or not afe
    ]
    return [
        *filters[:1],
        *(_Filter("AFE", by_name["noisy"], each, by_name.get("etsi")) for each in afe[:1]),
        *filters[1:],
    ]


def _accuracy(results: Results, row: _Filter, places: Sequence[Place]) -> Entry:
    return mean_accuracy(results, row.system, row.recognizer, places)


def _marked(results: Results, filters: Sequence[_Filter], places: Sequence[Place]) -> list[str]:
    return [each.label + results.marks(each.system, places, each.recognizer) for each in filters]


def _notes(results: Results, filters: Sequence[_Filter], part: str) -> list[str]:
    heard_by = group(filters, lambda each: each.recognizer.label)
    recognizers = "; ".join(
        f"{name} for {'the AFE' if rows[0].label == 'AFE' else 'the filters'}"
        for name, rows in heard_by.items()
    )
    return [
        f"Recognisers: {recognizers}. Scoring: {results.scoring}.",
        *[_LEVEL_NOTE] * any("level kept" in each.label for each in filters),
        published_note(results, "Breithaupt and Martin", "aurora2", f"Aurora-2's {part}"),
    ]
