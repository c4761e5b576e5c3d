"""The answer in a sentence, and what a reader must know beside it."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from evalkit.errors import EvalkitError, abridge
from evalkit.measures.signal_quality import CDR
from evalkit.measures.significance import FEWEST_SPEAKERS
from evalkit.report.sections.ranking import labelled_rows
from evalkit.report.selection import Selection, ranked
from evalkit.report.why.account import account_of, loses_anywhere
from evalkit.report.wording import count, mark_notes, number, p_value
from evalkit.results.comparisons import BETTER, TOO_FEW, UNDECIDED, WORSE, Ranking
from evalkit.results.pooling import noisy_or_all
from evalkit.results.results import Results

_MOST_REASONS = 3


@dataclass(frozen=True)
class Verdict:
    sentence: str
    """For the first recogniser."""
    remarks: list[str]
    """What qualifies the sentence, then a paragraph for each other recogniser."""
    warnings: list[str]
    """What went wrong in the run, or was adjusted."""
    reasons: dict[str, str] = field(default_factory=dict)
    """With the first recogniser, by system: why the one in the sentence does so, and the worst losers."""


def judge(results: Results) -> Verdict:
    warnings = list(_warnings(results))
    if results.cells.empty:
        outcome = "every cell failed" if len(results.failures) else "no cell has finished"
        return Verdict(f"There is no result on {results.title}: {outcome}.", [], warnings)
    paragraphs = [] if results.rankings else [[_measure_sentence(results)]]
    pooled = f" ({' + '.join(results.test_sets)})" if len(results.test_sets) > 1 else ""
    for ranking in (each for each in results.rankings if not each.test_set):
        (rows, unranked), scope = labelled_rows(results, ranking), ranked(results, ranking).scope()
        opening = "With" if paragraphs else f"On {results.title}{pooled}, with"
        recognizer = results.recognizers[ranking.recognizer].label
        sentence = f"{opening} the {recognizer} recogniser, {_finding(results, rows, scope)}."
        cells = results.cells
        heard = cells[(cells.heard_noise | cells.heard_speakers) & cells.place.isin(ranking.scores.place)]
        paragraphs.append([sentence, *_beside(results, rows, set(heard.system))])
        if unranked:
            paragraphs[-1].append(f"Not ranked, for lack of results: {abridge(unranked)}.")
    explained: list[str] = []
    for paragraph in paragraphs:
        # "That advantage" must follow the meaning of the mark that it speaks of.
        first = [note for note in mark_notes(paragraph[:1]) if note not in explained]
        later = [note for note in mark_notes(paragraph[1:]) if note not in explained + first]
        paragraph[1:] = [*first, *paragraph[1:], *later]
        explained += first + later
    sentence, *rest = paragraphs[0]
    return Verdict(
        sentence, [" ".join(each) for each in (rest, *paragraphs[1:]) if each], warnings, _reasons(results)
    )


def _reasons(results: Results) -> dict[str, str]:
    """Empty if a run's folder is gone, since they need its words."""
    with contextlib.suppress(EvalkitError):
        return _reasons_for(results, results.rankings[0]) if results.rankings else {}
    return {}


def _reasons_for(results: Results, ranking: Ranking) -> dict[str, str]:
    found = {each.system: each for each in results.explanations if each.recognizer == ranking.recognizer}
    rivals = [each for each in labelled_rows(results, ranking)[0] if each.system in found]
    named = [each for each in rivals if each.finding == BETTER][:1] or rivals[:1]
    losers = [each for each in reversed(rivals) if each not in named and loses_anywhere(found[each.system])]
    labels, reasons = ranked(results, ranking).labels(), dict[str, str]()
    for row in [*named, *losers][:_MOST_REASONS]:
        account = account_of(found[row.system], labels)
        if not reasons or account.where or len(found[row.system].causes):
            reasons[row.system] = " ".join(filter(None, [f"{row.label}:", account.where, account.cause]))
    return reasons


def _finding(results: Results, rows: Sequence[Any], scope: str) -> str:
    metric = results.metric
    baseline = next((each for each in rows if each.system == results.baseline), None)
    rivals = [each for each in rows if each is not baseline]
    if math.isnan(rows[0].wer):
        return f"{metric} is undefined, since the references have no words"
    if not baseline or not rivals:
        best = rows[0]
        if len(rows) == 1:
            return f"{best.label} has a {metric} of {_rate(best)} {scope}, with nothing to compare it with"
        return (
            f"{best.label} has the lowest {metric} {scope}, {_rate(best)}, with no baseline to test against"
        )
    against = f"{_rate(baseline)} for {baseline.label}"
    if winner := next((each for each in rivals if each.finding == BETTER), None):
        return f"{winner.label} lowers {metric} {scope} to {_rate(winner)} from {against}{_evidence(winner)}"
    best = rivals[0]
    if best.finding == TOO_FEW:
        speakers = count(best.speakers, "speaker")
        return (
            f"{best.label} has a {metric} of {_rate(best)} {scope} against {against}, but there are too few "
            f"speakers for a test ({speakers}; it needs {FEWEST_SPEAKERS})"
        )
    if len(rivals) == 1:
        effect = "raises" if best.finding == WORSE else "makes no significant difference to"
        return f"{best.label} {effect} {metric} {scope}: {_rate(best)} against {against}{_evidence(best)}"
    harmful = all(each.finding == WORSE for each in rivals)
    effect = "every enhancer raises" if harmful else "no enhancer significantly lowers"
    return f"{effect} {metric} {scope}: the best, {best.label}, has {_rate(best)} against {against}"


def _beside(results: Results, rows: Sequence[Any], heard: set[str]) -> Iterator[str]:
    """What the sentence would mislead without. `heard` trained on a test noise or speaker."""
    baseline = [each.label for each in rows if each.system == results.baseline]
    rivals = [each for each in rows if each.is_tested]
    named = next((each for each in rivals if each.finding == BETTER), None)
    # A noise that the recogniser heard in training favours all systems alike.
    fair = [each for each in rivals if each.noise_estimate == "blind" and each.system not in heard]
    if named and named is not rivals[0]:
        yield f"{rivals[0].label} is lower still, at {_rate(rivals[0])}, but that is not significant."
    if named and fair and named not in fair:
        finding = fair[0].finding if fair[0].finding == UNDECIDED else f"significantly {fair[0].finding}"
        yield f"The best without that advantage is {fair[0].label}, at {_rate(fair[0])} ({finding})."
    worse = [each.label for each in rivals if each.finding == WORSE]
    if 0 < len(worse) < len(rivals):
        yield f"Significantly worse than {baseline[0]}: {abridge(worse)}."


def _rate(row: Any) -> str:
    return f"{number(row.wer)}%"


def _evidence(row: Any) -> str:
    p = f"p = {p_value(row.p_adjusted)}".replace("= <", "< ")
    if math.isnan(row.reduction_low):
        return f" ({p})"
    sign, word = (-1, "more") if row.reduction < 0 else (1, "fewer")
    low, high = sorted(sign * each for each in (row.reduction_low, row.reduction_high))
    interval = f"95% interval {number(low, 0)} to {number(high, 0)}%"
    return f" ({number(sign * row.reduction, 0)}% {word} errors, {interval}; {p})"


def _measure_sentence(results: Results) -> str:
    opening = f"On {results.title}, no recogniser was run"
    names = results.means.measure.unique()
    if name := next((each for each in names if results.measure_infos[each].is_opinion_score), None):
        part = Selection(
            results, noisy_or_all(results.means[results.means.measure == name]).assign(column=name)
        )
        if scores := [each for each in part.entries() if not math.isnan(each.contender)]:
            best = max(scores, key=lambda each: each.value or 0)
            highest = f"the highest {results.measure_infos[name].label} {part.scope()}"
            return f"{opening}; {best.label} has {highest}, {number(best.contender, 2)}."
    part = Selection(results, noisy_or_all(results.means[results.means.measure == CDR]).assign(column=CDR))
    if not (ratios := [each for each in part.entries(decimals=9) if not math.isnan(each.contender)]):
        return f"{opening}, and no system has a distortion ratio in every condition and utterance."
    best = min(ratios, key=lambda each: each.contender)
    return (
        f"{opening}; {best.label} has the lowest cepstral distortion ratio {part.scope()}, "
        f"{number(best.contender, 3)}, which need not mean the fewest errors."
    )


def _warnings(results: Results) -> Iterator[str]:
    whole = results.failures.measure == ""
    if names := list(results.failures.measure[~whole].unique()):
        yield f"{count(len(names), 'measure')} failed ({abridge(names)})."
    if len(failures := results.failures[whole].drop_duplicates(["system", "place"])):
        labels = Selection(results, failures).labels()
        systems = abridge([labels[each] for each in failures.system.unique()])
        yield f"{count(len(failures), 'cell')} failed ({systems})."
    if missing := results.scores.missing_hypotheses.sum():
        yield f"{count(missing, 'missing hypothesis', 'missing hypotheses')} counted as deletions."
    if muted := Selection(results, results.means).failure_counts():
        yield f"Muted, or left with nothing to measure: {muted}."
    if rescaled := results.cells.drop_duplicates("place").rescaled.sum():
        yield f"{count(rescaled, 'mixture')} scaled down so as not to clip, at the same SNR."
    if adjusted := results.cells.length_adjusted.sum():
        yield f"{count(adjusted, 'enhanced utterance')} trimmed or padded to the input's length."
    for info in results.recognizers.values():
        for test_set, percent in info.oov_percent.items():
            if percent:
                yield f"{number(percent, 2)}% of the words in '{test_set}' are unknown to {info.label} (OOV)."
