"""You and Ma's figures."""

import dataclasses
import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from evalkit.measures.signal_quality import CDR
from evalkit.measures.sums import COEFFICIENTS, DistortionSums
from evalkit.report.charts import Chart, Exhibit, Panel, Series
from evalkit.report.curves import legend_of, snr_panel, style_of
from evalkit.report.layout import by_level, tabulate
from evalkit.report.papers.parts import identify, published, renamed
from evalkit.report.papers.you_ma_tables import ITERATED, source_note
from evalkit.report.sections.measures import measures_table
from evalkit.report.selection import Selection, measured
from evalkit.report.table import Heading, Table
from evalkit.report.wording import mark_notes
from evalkit.results.pooling import noisy_or_all
from evalkit.results.results import Results
from evalkit.schema import parse

if TYPE_CHECKING:
    from evalkit.enhancers.spectral.curves import Curve

_FRAME_SNRS = np.arange(-20, 40.1, 0.5)
_DISTORTION_FIGURES = {
    3: ("noisy", "lsa", "lsa_cep", "lsa_gmem", "lsa_p1"),
    5: ("noisy", "lsa_gmem", "lsa_p1", "lsa_gmem_p2", "lsa_p1_p2"),
    7: ("lsa_p1_p2", *ITERATED),
}
_FIGURE_NOTES = {
    5: ["P2 scales whole frames, which moves c0 and hardly these coefficients, so curves coincide."]
}


def curves(results: Results) -> Iterator[Exhibit]:
    from evalkit.enhancers.spectral.curves import P1, P2, Gmem

    rules: dict[str, P1 | Gmem] = {}
    omegas = {}
    for system, info in results.systems.items():
        if (rule := info.parameters.get("rule")) in ("p1", "gmem"):
            own = info.parameters.get(rule) or {}
            rules[system] = parse(P1, own, system) if rule == "p1" else parse(Gmem, own, system)
        if info.parameters.get("oversuppress"):
            omegas[system] = parse(P2, info.parameters.get("p2") or {}, system).omega
    rho = {"Noise control factor ρ": {system: rule.rho for system, rule in rules.items()}}
    if constants := {
        s: f"τ1={p.tau1:g}, τ2={p.tau2:g}, s1={p.s1:g}, s2={p.s2:g}"
        for s, p in rules.items()
        if isinstance(p, P1)
    }:
        yield _curves(results, 1, "ρ for several sets of constants", rho, constants)
    if firsts := {
        "P1" if isinstance(rule, P1) else "GMEM": system for system, rule in reversed(rules.items())
    }:
        floor = {"SNR floor ς": {system: rule.varsigma for system, rule in rules.items()}}
        yield _curves(
            results, 2, "noise control and floor", rho | floor, {s: name for name, s in firsts.items()}
        )
    if omegas:
        yield _curves(
            results, 4, "oversuppression", {"Oversuppression factor ω": omegas}, {next(iter(omegas)): "P2"}
        )
    yield from (measures_table(part, "paper measures") for part in measured(results))


def _curves(
    results: Results,
    figure: int,
    title: str,
    curves: Mapping[str, Mapping[str, Curve]],
    labels: Mapping[str, str],
) -> Chart:
    """`curves` is by y axis, then by system."""
    x, panels = _FRAME_SNRS.tolist(), []
    for y_label, by_system in curves.items():
        series = [
            Series(style_of(results, each), x, by_system[each](_FRAME_SNRS).round(5).tolist())
            for each in labels
        ]
        panels.append(Panel("", "Frame SNR (dB)", series, y_label=y_label))
    heading = Heading(
        f"After You and Ma's Figure {figure}: {title}",
        f"paper figure{figure}",
        "From the equations; no speech is involved",
        notes=["GMEM's break points are approximations."] if "GMEM" in labels.values() else [],
    )
    return Chart(
        heading, "lines", "", {style_of(results, system): label for system, label in labels.items()}, panels
    )


def distortion(results: Results) -> Iterator[Exhibit]:
    specs = identify(results, {spec for each in _DISTORTION_FIGURES.values() for spec in each})
    names, x = renamed(results, ITERATED), [index + 1.0 for index in range(COEFFICIENTS)]
    for _, rows in noisy_or_all(results.means[results.means.measure == CDR]).groupby("place"):
        part = Selection(
            results, rows, None, rows.test_set.iloc[0], {system: names[system] for system in rows.system}
        )
        notes = [
            f"{rows.utterances.iloc[0]:,} utterances in {rows.condition.iloc[0]}. Lower is better.",
            *part.failure_notes(),
        ]
        for figure, wanted in _DISTORTION_FIGURES.items():
            shown = rows[[system not in specs or specs[system] in wanted for system in rows.system]]
            if legend := legend_of(part.having(shown)):
                ratios = [DistortionSums.of(sums).ratios for sums in shown.sums]
                series = [Series(style, x, y) for style, y in zip(legend, ratios, strict=True)]
                panel = Panel(
                    "", "Coefficient", series, {c: f"c{c:g}" for c in x}, y_label="Distortion ratio"
                )
                own = [*notes, *_FIGURE_NOTES.get(figure, ()), *mark_notes(legend.values())]
                title = f"After You and Ma's Figure {figure}: cepstral distortion"
                yield Chart(part.heading(title, f"paper figure{figure}", own), "lines", "", legend, [panel])
        part = part.having(rows.assign(group="Ours", column="Mean of c1 to c12"))
        yield part.table("Distortion ratio behind You and Ma's Figures 3, 5 and 7", "paper distortion", notes)


def error_rates(results: Results) -> Iterator[Exhibit]:
    scores = results.scores[results.scores.snr_db.notna()]
    scores = scores.assign(group=[results.recognizers[name].label for name in scores.recognizer])
    for test_set, own in scores.groupby("test_set", sort=False):
        for noise, rows in own.groupby("setting", sort=False):
            part = Selection(results, rows, None, str(test_set))
            title = f"After You and Ma's Figures 9–14: {results.metric} (%) in {noise} noise"
            heading = part.heading(title, f"paper wer {noise}")
            heading = dataclasses.replace(heading, context=f"{heading.context}; scoring: {results.scoring}")
            by_recognizer = {str(label): each for label, each in rows.groupby("group", sort=False)}
            yield tabulate(
                heading,
                part.having(pd.concat(by_level(each)[::-1] for each in by_recognizer.values())).entries(),
            )
            panels, legend = (
                [snr_panel(part.having(each), label) for label, each in by_recognizer.items()],
                legend_of(part),
            )
            yield Chart(
                heading.with_notes(mark_notes(legend.values())),
                "curves",
                f"{results.metric} (%)",
                legend,
                panels,
            )
        if "smbr" in results.recognizers:
            yield from _quoted(
                Selection(results, own[own.recognizer == "smbr"], results.recognizers["smbr"], str(test_set))
            )


def _quoted(part: Selection) -> Iterator[Table]:
    """The few numbers of these figures that the paper's text repeats."""
    results, quotes, ours, theirs = part.results, published("you_ma/wer"), [], []
    specs = identify(results, {quote["enhancer"] for quote in quotes})
    for quote in quotes:
        rows = part.rows[(part.rows.noise == quote["noise"]) & (part.rows.snr_db == float(quote["snr_db"]))]
        for each in (
            part.having(rows.assign(column="sMBR")).entries(group="Ours", highest=None) if len(rows) else ()
        ):
            if specs.get(each.row) == quote["enhancer"]:
                label = f"{each.label}, {quote['noise']} at {rows.level.iloc[0]}"
                ours.append(each._replace(row=label, label=label))
                theirs.append(
                    ours[-1]._replace(value=float(quote["wer"]), detail="", group="Paper", published=True)
                )
    if any(not math.isnan(each.contender) for each in ours):
        title = f"The values of You and Ma's Figures 9–14 that their text quotes: {results.metric} (%)"
        yield tabulate(
            part.heading(title, "paper quoted", [source_note(results)]), ours + theirs, "System and condition"
        )
