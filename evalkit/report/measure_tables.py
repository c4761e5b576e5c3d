"""Tables of distortion and signal measures, and of how well they predict the error rate."""

import dataclasses
import math
from collections.abc import Iterator, Sequence

from evalkit.errors import abridge
from evalkit.measures.means import Mean, bounded_mean
from evalkit.report import layout
from evalkit.report.comparisons import noisy_or_all
from evalkit.report.error_tables import ranking_scope
from evalkit.report.layout import Entry
from evalkit.report.outcomes import CDR, Place, System
from evalkit.report.prediction import predictions, scale
from evalkit.report.results import Results
from evalkit.report.table import Table, best_rows, mark_notes
from evalkit.report.wording import ABSENT, FAILED, count, number
from evalkit.results.records import RecognizerInfo

_DISTORTION_NOTE = (
    "The distortion ratio is the squared error of a cepstral coefficient over its clean energy, "
    "averaged over c1 to c12. Lower is better."
)


def measures_table(results: Results, test_set: str) -> Table | None:
    """Each system's mean of each measure."""
    measured = {name: measured_places(results, name, test_set) for name in results.measures}
    scope = noisy_or_all(list(dict.fromkeys(place for places in measured.values() for place in places)))
    if not scope:
        return None
    rows = [[results.marked(system, scope)] for system in results.systems]
    header, bold = ["System"], set()
    notes: list[str] = []
    for name, places in measured.items():
        covered = [place for place in places if place in scope]
        if not covered:
            continue
        entries = [measure_entry(results, system, name, covered) for system in results.systems]
        values = [entry.contender for entry in entries]
        bold |= {(row, len(header)) for row in best_rows(values, scale(name).higher_is_better)}
        header.append(scale(name).heading)
        for row, entry in zip(rows, entries, strict=True):
            row.append(entry.mark + number(entry.value, _decimals(name)))
        notes += _undefined_notes(results, name, covered)
        if len(covered) < len(scope):
            notes.append(f"{scale(name).label} was measured in {len(covered)} of these conditions.")
    notes += failure_notes(results, results.measures, scope)
    if any(ABSENT in row[1:] for row in rows):
        notes.append(layout.INCOMPLETE)
    notes = [_DISTORTION_NOTE] * bool(measured.get(CDR)) + notes + mark_notes(row[0] for row in rows)
    heading = layout.heading(
        results, f"Signal measures {ranking_scope(scope)}", "measures", None, test_set, notes
    )
    return dataclasses.replace(heading, header=header, rows=rows, bold=frozenset(bold))


def distortion_table(results: Results, test_set: str) -> Table | None:
    places = measured_places(results, CDR, test_set)
    if not places:
        return None
    title = "Cepstral distortion ratio in each condition"
    notes = [_DISTORTION_NOTE, *failure_notes(results, [CDR], places)]
    return layout.fill(
        results,
        layout.heading(results, title, "distortion", None, test_set, notes),
        layout.full_blocks(places),
        lambda system, members: measure_entry(results, system, CDR, members),
        decimals=_decimals(CDR),
    )


def prediction_table(results: Results, recognizer: RecognizerInfo) -> Table | None:
    found = predictions(results, recognizer)
    if not found:
        return None
    rows = [
        [
            *(scale(each.measure).label, number(each.overall, 2), number(each.within, 2)),
            *(number(each.agreement, 0), f"{len(each.points):,}", f"{each.undefined:,}"),
        ]
        for each in found
    ]
    columns = [[each.overall for each in found], [each.within for each in found]]
    columns.append([each.agreement for each in found])
    notes = [
        "Spearman's correlation, signed so that +1 means: the better the measure, the fewer the errors.",
        "The overall figure is flattered by SNR, which moves both. To choose between enhancers, read the "
        "mean correlation within a condition (it needs three systems), or the share of their pairs that the "
        "measure puts in the right order (chance is 50%).",
        *failure_notes(results, results.measures, noisy_or_all(results.recognized(recognizer))),
    ]
    title = f"How well each measure predicts {results.metric}"
    return dataclasses.replace(
        layout.heading(results, title, "prediction", recognizer, notes=notes),
        header=["Measure", "Overall", "Within a condition", "Pairs right (%)", "Cells", "Undefined"],
        rows=rows,
        bold=frozenset(
            (r, c) for c, values in enumerate(columns, 1) for r in best_rows(values, highest=True)
        ),
    )


def measured_places(results: Results, measure: str, test_set: str | None = None) -> list[Place]:
    found = (outcome.place for _, outcome in results.cells if measure in outcome.measures)
    return [place for place in dict.fromkeys(found) if test_set in (None, place.test_set)]


def measure_entry(results: Results, system: System, measure: str, places: Sequence[Place]) -> Entry:
    """The mean over these places, marked if the system failed on any utterance. Undefined if it lacks one."""
    measurable = [place for place in places if not _undefined_for_all(results, measure, place)]
    means = [_mean(results, system, measure, place) for place in measurable]
    value = bounded_mean([mean.value for mean in means])
    return Entry() if math.isnan(value) else Entry(value, FAILED * any(mean.failed for mean in means))


def failure_counts(results: Results, measures: Sequence[str], places: Sequence[Place]) -> str:
    """Which systems left how many utterances with nothing to measure. Empty if none did."""
    counts = []
    for system in results.systems:
        outcomes = [results.outcomes[system][place] for place in places if place in results.outcomes[system]]
        failed = sum(
            max((mean.failed for name, mean in each.measures.items() if name in measures), default=0)
            for each in outcomes
        )
        if failed:
            total = count(sum(each.utterances for each in outcomes), "utterance")
            counts.append(f"{failed:,} of {total} by {results.marked(system, places)}")
    return abridge(counts) if counts else ""


def failure_notes(results: Results, measures: Sequence[str], places: Sequence[Place]) -> list[str]:
    if not (counts := failure_counts(results, measures, places)):
        return []
    notes = [
        f"{FAILED} Muted, or left with nothing to measure: {counts}. Each counts at the measure's worst."
    ]
    means = (_mean(results, system, CDR, place) for system in results.systems for place in places)
    if CDR in measures and any(mean.failed and math.isnan(mean.value) for mean in means):
        notes.append("An earlier evalkit stored too low a distortion ratio for them. Run again to get it.")
    return notes


def _mean(results: Results, system: System, measure: str, place: Place) -> Mean:
    outcome = results.outcomes[system].get(place)
    return (outcome.measures if outcome else {}).get(measure, Mean(math.nan))


def _undefined_for_all(results: Results, measure: str, place: Place) -> bool:
    means = [_mean(results, system, measure, place) for system in results.systems]
    return all(math.isnan(mean.value) for mean in means) and any(mean.undefined for mean in means)


def _decimals(measure: str) -> int:
    return 1 if scale(measure).unit == "dB" else 3


def _undefined_notes(results: Results, measure: str, places: Sequence[Place]) -> Iterator[str]:
    cells = [each for _, each in results.cells if each.place in places and measure in each.measures]
    # The systems of a place share its references.
    least = sorted(cells, key=lambda each: each.measures[measure].undefined, reverse=True)
    by_place = {each.place: each for each in least}.values()
    label = scale(measure).label
    if undefined := sum(each.measures[measure].undefined for each in by_place):
        total = count(sum(each.utterances for each in by_place), "utterance")
        yield f"{label} is undefined for {undefined:,} of {total}, which are left out for every system."
    partly = (each.measures[measure] for each in cells if math.isfinite(each.measures[measure].value))
    if infinite := sum(mean.infinite for mean in partly):
        yield f"{label} is infinite for {count(infinite, 'output')}; each counts as the highest of its cell."
