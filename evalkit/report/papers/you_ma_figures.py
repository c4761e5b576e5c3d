"""You and Ma's figures."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from evalkit.report import layout
from evalkit.report.charts import Chart, Panel, Series, legend_of, snr_panel, style_of
from evalkit.report.comparisons import noisy_or_all
from evalkit.report.layout import Entry
from evalkit.report.measure_tables import failure_notes, measure_entry, measures_table
from evalkit.report.outcomes import CDR, Place, System, coefficient_ratios
from evalkit.report.papers.parts import Exhibit, Group, assemble, error_rate, published
from evalkit.report.papers.you_ma_tables import source_note, spelled_out
from evalkit.report.results import Results
from evalkit.report.table import Table, mark_notes
from evalkit.report.wording import condition_name, decibels
from evalkit.schema import parse

if TYPE_CHECKING:
    from evalkit.enhancers.spectral.curves import Curve

_FRAME_SNRS = np.arange(-20, 40.1, 0.5)
_P2_NOTE = "P2 scales whole frames, which moves c0 and hardly these coefficients, so curves coincide."
_DISTORTION_FIGURES = {
    3: ("noisy", "lsa", "lsa_cep", "lsa_gmem", "lsa_p1"),
    5: ("noisy", "lsa_gmem", "lsa_p1", "lsa_gmem_p2", "lsa_p1_p2"),
    7: (
        "lsa_p1_p2",
        "lsa_gmem_p2_p3",
        "lsa_pro",
        *(f"{{name:lsa_pro,iterations:{count}}}" for count in (2, 3)),
    ),
}


def curves(results: Results) -> Iterator[Exhibit]:
    from evalkit.enhancers.spectral.curves import P1, P2, Gmem

    rules: dict[System, P1 | Gmem] = {}
    omegas = {}
    for system in results.systems:
        parameters = system.info.parameters
        if (rule := parameters.get("rule")) in ("p1", "gmem"):
            own = parameters.get(rule) or {}
            rules[system] = parse(P1, own, system.label) if rule == "p1" else parse(Gmem, own, system.label)
        if parameters.get("oversuppress"):
            omegas[system] = parse(P2, parameters.get("p2") or {}, system.label).omega

    def chart(
        figure: int, title: str, panels: dict[str, dict[System, Curve]], labels: dict[System, str]
    ) -> Chart:
        x = _FRAME_SNRS.tolist()
        drawn = [
            Panel(
                "",
                "Frame SNR (dB)",
                [Series(style_of(results, s), x, each[s](_FRAME_SNRS).round(5).tolist()) for s in labels],
                y_label=y_label,
            )
            for y_label, each in panels.items()
        ]
        notes = ["GMEM's break points are approximations."] * ("GMEM" in labels.values())
        heading = Table(
            f"After You and Ma's Figure {figure}: {title}", [], [], notes, name=f"paper figure{figure}"
        )
        heading = dataclasses.replace(heading, context="From the equations; no speech is involved")
        return Chart(
            heading, "lines", "", {style_of(results, s): label for s, label in labels.items()}, drawn
        )

    rho = {"Noise control factor ρ": {system: rule.rho for system, rule in rules.items()}}
    constants = {
        s: f"τ1={p.tau1:g}, τ2={p.tau2:g}, s1={p.s1:g}, s2={p.s2:g}"
        for s, p in rules.items()
        if isinstance(p, P1)
    }
    if constants:
        yield chart(1, "ρ for several sets of constants", rho, constants)
    firsts = {"P1" if isinstance(rule, P1) else "GMEM": system for system, rule in reversed(rules.items())}
    if firsts:
        floor = {"SNR floor ς": {system: rule.varsigma for system, rule in rules.items()}}
        yield chart(2, "noise control and floor", rho | floor, {s: name for name, s in firsts.items()})
    if omegas:
        yield chart(4, "oversuppression", {"Oversuppression factor ω": omegas}, {next(iter(omegas)): "P2"})
    for table in filter(None, (measures_table(results, test_set) for test_set in results.test_sets)):
        yield dataclasses.replace(table, name=f"paper {table.name}")


def distortion(results: Results) -> Iterator[Exhibit]:
    named = {name for names in _DISTORTION_FIGURES.values() for name in names}
    x = [float(index) for index in range(1, 13)]
    for place in noisy_or_all(results.places):
        cells = {s: each for s, each in results.cells if each.place == place and each.distortion}
        ratios = {s: coefficient_ratios(each.distortion) for s, each in cells.items() if each.distortion}
        if not ratios:
            continue
        where = condition_name(place.condition)
        notes = [f"{next(iter(cells.values())).utterances:,} utterances in {where}. Lower is better."]
        notes += failure_notes(results, [CDR], [place])
        labels = {s: spelled_out(s) + results.marks(s, [place]) for s in ratios}
        for figure, names in _DISTORTION_FIGURES.items():
            if shown := [s for s in ratios if s.info.name in names or s.info.name not in named]:
                series = [Series(style_of(results, s), x, ratios[s]) for s in shown]
                panel = Panel(
                    "", "Coefficient", series, {c: f"c{c:g}" for c in x}, y_label="Distortion ratio"
                )
                legend = {style_of(results, s): labels[s] for s in shown}
                title = f"After You and Ma's Figure {figure}: cepstral distortion"
                own = notes + [_P2_NOTE] * (figure == 5) + mark_notes(legend.values())
                heading = layout.heading(results, title, f"paper figure{figure}", None, place.test_set, own)
                yield Chart(heading, "lines", "", legend, [panel])
        title = "Distortion ratio behind You and Ma's Figures 3, 5 and 7"
        heading = layout.heading(results, title, "paper distortion", None, place.test_set, notes)
        means = {"Mean of c1 to c12": [measure_entry(results, s, CDR, [place]) for s in ratios]}
        yield assemble(heading, "System", list(labels.values()), [Group("Ours", means, decimals=3)])


def error_rates(results: Results) -> Iterator[Exhibit]:
    for test_set in results.test_sets if results.recognizers else ():
        places = [place for place in results.places if place.test_set == test_set]
        places = [place for place in places if place.condition.snr_db is not None]
        for noise, members in layout.by_setting(places).items():
            title = f"After You and Ma's Figures 9–14: {results.metric} (%) in {noise} noise"
            heading = layout.heading(results, title, f"paper wer {noise}", None, test_set)
            heading = dataclasses.replace(heading, context=f"{heading.context}; scoring: {results.scoring}")
            labels = {
                s: max((results.marked(s, members, each) for each in results.recognizers), key=len)
                for s in results.systems
            }
            levels = dict(reversed(layout.by_level(members).items()))
            groups = [
                Group(
                    each.label,
                    {name: [error_rate(results, s, each, at) for s in labels] for name, at in levels.items()},
                )
                for each in results.recognizers
            ]
            yield assemble(heading, "System", list(labels.values()), groups)
            panels = [snr_panel(results, each, each.label, members, False) for each in results.recognizers]
            drawn = legend_of(results, members, None)
            legend = {style: labels[s] for s in labels if (style := style_of(results, s)) in drawn}
            heading = dataclasses.replace(heading, footnotes=mark_notes(legend.values()))
            yield Chart(heading, "curves", f"{results.metric} (%)", legend, panels)
        yield from _quoted(results, test_set, places)


def _quoted(results: Results, test_set: str, places: Sequence[Place]) -> Iterator[Table]:
    """The few numbers of these figures that the paper's text repeats."""
    smbr = next((each for each in results.recognizers if each.name == "smbr"), None)
    if smbr is None:
        return
    labels, ours, theirs = [], [], []
    for row in published("you_ma/wer"):
        snr = float(row["snr_db"])
        at = [
            place
            for place in places
            if (place.condition.noise, place.condition.snr_db) == (row["noise"], snr)
        ]
        for system in (s for s in results.systems if s.info.name == row["enhancer"] and at):
            labels.append(f"{results.marked(system, at, smbr)}, {row['noise']} at {decibels(snr)}")
            ours.append(error_rate(results, system, smbr, at))
            theirs.append(Entry(float(row["wer"])))
    if any(not math.isnan(each.value) for each in ours):
        title = f"The values of You and Ma's Figures 9–14 that their text quotes: {results.metric} (%)"
        heading = layout.heading(results, title, "paper quoted", smbr, test_set, [source_note(results)])
        groups = [
            Group("Ours", {"sMBR": ours}, highest=None),
            Group("Paper", {"sMBR": theirs}, highest=None, published=True),
        ]
        yield assemble(heading, "System and condition", labels, groups)
