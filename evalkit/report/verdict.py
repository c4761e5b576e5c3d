"""The answer in a sentence, and what a reader must know beside it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evalkit.errors import abridge
from evalkit.measures.significance import FEWEST_SPEAKERS
from evalkit.report.comparisons import BETTER, TOO_FEW, UNDECIDED, WORSE, Ranking, Standing, noisy_or_all
from evalkit.report.error_tables import ranking_scope
from evalkit.report.measure_tables import failure_counts, measure_entry, measured_places
from evalkit.report.outcomes import CDR
from evalkit.report.results import Results
from evalkit.report.table import mark_notes
from evalkit.report.wording import count, number, p_value


@dataclass(frozen=True)
class Verdict:
    sentence: str
    """For the first recogniser."""
    remarks: list[str]
    """What qualifies the sentence, then a paragraph for each other recogniser."""
    warnings: list[str]
    """What went wrong in the run, or was adjusted."""


def judge(results: Results, rankings: Sequence[Ranking]) -> Verdict:
    warnings = list(_warnings(results))
    if not results.cells:
        outcome = "every cell failed" if results.failures else "no cell has finished"
        return Verdict(f"There is no result on {results.corpus_title}: {outcome}.", [], warnings)
    paragraphs = [] if rankings else [[_distortion_sentence(results)]]
    pooled = f" ({' + '.join(results.test_sets)})" if len(results.test_sets) > 1 else ""
    for ranking in rankings:
        opening = "With" if paragraphs else f"On {results.corpus_title}{pooled}, with"
        sentence = f"{opening} the {ranking.recognizer.label} recogniser, {_finding(results, ranking)}."
        paragraphs.append([sentence, *_beside(results, ranking)])
    explained: list[str] = []
    for paragraph in paragraphs:
        # "That advantage" must follow the meaning of the mark that it speaks of.
        first = [note for note in mark_notes(paragraph[:1]) if note not in explained]
        later = [note for note in mark_notes(paragraph[1:]) if note not in explained + first]
        paragraph[1:] = [*first, *paragraph[1:], *later]
        explained += first + later
    sentence, *rest = paragraphs[0]
    return Verdict(sentence, [" ".join(each) for each in (rest, *paragraphs[1:]) if each], warnings)


def _finding(results: Results, ranking: Ranking) -> str:
    scope, metric = ranking_scope(ranking.places), results.metric
    baseline = next((each for each in ranking.standings if each.system == results.baseline), None)
    rivals = [each for each in ranking.standings if each is not baseline]
    if math.isnan(ranking.standings[0].tally.rate):
        return f"{metric} is undefined, since the references have no words"
    if not baseline or not rivals:
        best = ranking.standings[0]
        if len(ranking.standings) == 1:
            return f"{best.label} has a {metric} of {_rate(best)} {scope}, with nothing to compare it with"
        return (
            f"{best.label} has the lowest {metric} {scope}, {_rate(best)}, with no baseline to test against"
        )
    against = f"{_rate(baseline)} for {baseline.label}"
    if winner := next((each for each in rivals if each.finding == BETTER), None):
        return f"{winner.label} lowers {metric} {scope} to {_rate(winner)} from {against}{_evidence(winner)}"
    best = rivals[0]
    if best.finding == TOO_FEW:
        speakers = count(len(best.tally.speakers), "speaker")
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


def _beside(results: Results, ranking: Ranking) -> Iterator[str]:
    """What the sentence leaves out and would mislead without."""
    baseline = [each.label for each in ranking.standings if each.system == results.baseline]
    rivals = [each for each in ranking.standings if each.difference]
    named = next((each for each in rivals if each.finding == BETTER), None)
    fair = [each for each in rivals if not _has_advantage(results, each)]
    if named and named is not rivals[0]:
        yield f"{rivals[0].label} is lower still, at {_rate(rivals[0])}, but that is not significant."
    if named and fair and named not in fair:
        finding = fair[0].finding if fair[0].finding == UNDECIDED else f"significantly {fair[0].finding}"
        yield f"The best without that advantage is {fair[0].label}, at {_rate(fair[0])} ({finding})."
    worse = [each.label for each in rivals if each.finding == WORSE]
    if 0 < len(worse) < len(rivals):
        yield f"Significantly worse than {baseline[0]}: {abridge(worse)}."
    if ranking.unranked:
        yield f"Not ranked, for lack of results: {abridge(ranking.unranked)}."


def _has_advantage(results: Results, standing: Standing) -> bool:
    """Over the baseline. A noise that the recogniser heard in training favours all systems alike."""
    outcomes = results.outcomes[standing.system]
    return standing.system.oracle or any(outcomes[place].heard_noise for place in standing.places)


def _rate(standing: Standing) -> str:
    return f"{number(standing.tally.rate)}%"


def _evidence(standing: Standing) -> str:
    found = standing.difference
    p = f"p = {p_value(standing.p_adjusted)}".replace("= <", "< ")
    if found is None or math.isnan(found.low):
        return f" ({p})"
    if found.reduction < 0:
        change = f"{number(-found.reduction, 0)}% more errors, 95% interval {_range(-found.high, -found.low)}"
    else:
        change = f"{number(found.reduction, 0)}% fewer errors, 95% interval {_range(found.low, found.high)}"
    return f" ({change}; {p})"


def _range(low: float, high: float) -> str:
    return f"{number(low, 0)} to {number(high, 0)}%"


def _distortion_sentence(results: Results) -> str:
    opening = f"On {results.corpus_title}, no recogniser was run"
    places = noisy_or_all(measured_places(results, CDR))
    ratios = {system: measure_entry(results, system, CDR, places).contender for system in results.systems}
    defined = [system for system, ratio in ratios.items() if not math.isnan(ratio)]
    if not defined:
        return f"{opening}, and no system has a distortion ratio in every condition and utterance."
    best = min(defined, key=ratios.__getitem__)
    return (
        f"{opening}; {results.marked(best, places)} has the lowest cepstral distortion ratio "
        f"{ranking_scope(places)}, {number(ratios[best], 3)}, which need not mean the fewest errors."
    )


def _warnings(results: Results) -> Iterator[str]:
    outcomes = [outcome for _, outcome in results.cells]
    if results.failures:
        systems = list(dict.fromkeys(results.marked(system, []) for system, _, _ in results.failures))
        cells = {(system, place) for system, place, _ in results.failures}
        yield f"{count(len(cells), 'cell')} failed ({abridge(systems)})."
    if missing := sum(score.missing for each in outcomes for score in each.scores.values()):
        yield f"{count(missing, 'missing hypothesis', 'missing hypotheses')} counted as deletions."
    if muted := failure_counts(results, results.measures, results.places):
        yield f"Muted, or left with nothing to measure: {muted}."
    if rescaled := sum({each.place: each.rescaled for each in outcomes}.values()):
        yield f"{count(rescaled, 'mixture')} scaled down so as not to clip, at the same SNR."
    if adjusted := sum(each.length_adjusted for each in outcomes):
        yield f"{count(adjusted, 'enhanced utterance')} trimmed or padded to the input's length."
    for info in results.recognizers:
        for test_set, percent in info.oov_percent.items():
            if percent:
                yield f"{number(percent, 2)}% of the words in '{test_set}' are unknown to {info.label} (OOV)."
