"""The results as rows and columns, for DataFrames and CSV files."""

import csv
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evalkit.measures.significance import interval
from evalkit.report.comparisons import Standing, by_condition, rankings
from evalkit.report.outcomes import CDR, Outcome, Place, System, coefficient_ratios
from evalkit.report.prediction import predictions
from evalkit.report.results import Results
from evalkit.results.records import RecognizerInfo

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]

_KEYS = "corpus noise snr_db enhancer"
_AXES = "test_set channel room draw noise_estimate"
_REST = "synthetic premixed system utterances rescaled length_adjusted"
_COEFFICIENTS = [f"cdr_c{index}" for index in range(1, 13)]
_FORMULA_STARTS = ("=", "+", "-", "@")


@dataclass(frozen=True)
class Sheet:
    columns: Sequence[str]
    rows: Iterable[Row]

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(list(self.rows), columns=list(self.columns))

    def to_csv(self, path: Path) -> None:
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(map(csv_field, self.columns))
            writer.writerows([csv_field(row.get(column)) for column in self.columns] for row in self.rows)


def wer_sheet(results: Results) -> Sheet:
    columns = (
        f"{_KEYS} recognizer words substitutions deletions insertions wer ci_low ci_high {_AXES} heard_noise "
        f"missing_hypotheses scoring {_REST} speakers metric word_accuracy oov_percent"
    )
    rows = (
        cell_row(results, system, outcome) | _score_row(results, outcome, recognizer)
        for system, outcome in results.cells
        for recognizer in results.recognizers
        if recognizer.name in outcome.scores
    )
    return Sheet(columns.split(), rows)


def distortion_sheet(results: Results) -> Sheet:
    rows = (
        cell_row(results, system, outcome)
        | {"cdr": outcome.measures[CDR].value, "failed": outcome.measures[CDR].failed}
        | {"frames": outcome.distortion.frames}
        | dict(zip(_COEFFICIENTS, coefficient_ratios(outcome.distortion), strict=False))
        for system, outcome in results.cells
        if outcome.distortion
    )
    return Sheet([*f"{_KEYS} cdr {_AXES} heard_noise {_REST} frames".split(), *_COEFFICIENTS, "failed"], rows)


def measures_sheet(results: Results) -> Sheet:
    rows = (
        cell_row(results, system, outcome)
        | {"measure": name, "mean": mean.value, "undefined": mean.undefined}
        | {"failed": mean.failed, "infinite": mean.infinite}
        for system, outcome in results.cells
        for name, mean in outcome.measures.items()
    )
    return Sheet(f"{_KEYS} measure mean undefined {_AXES} heard_noise {_REST} failed infinite".split(), rows)


def states_sheet(results: Results) -> Sheet:
    own = ["state", "coefficient", "frames", "clean_mean", "clean_deviation", "mean", "deviation"]

    def rows() -> Iterator[Row]:
        for system, outcome in results.cells:
            if found := outcome.states:
                cell = cell_row(results, system, outcome)
                columns = found.clean_means, found.clean_deviations, found.means, found.deviations
                for name, frames, *values in zip(found.names, found.frames, *columns, strict=True):
                    for index, numbers in enumerate(zip(*values, strict=True), 1):
                        yield cell | dict(zip(own, (name, index, frames, *numbers), strict=True))

    return Sheet([*_KEYS.split(), *own, *_AXES.split(), "synthetic", "system"], rows())


def comparisons_sheet(results: Results) -> Sheet:
    columns = (
        "corpus noise snr_db enhancer recognizer scope baseline wer ci_low ci_high baseline_wer reduction "
        "reduction_low reduction_high p p_adjusted correction finding test_set channel room noise_estimate "
        "heard_noise scoring synthetic system cells speakers words"
    )
    return Sheet(columns.split(), _comparison_rows(results))


def prediction_sheet(results: Results) -> Sheet:
    header = (
        "corpus recognizer measure spearman_overall spearman_within pairs_agreeing_percent cells "
        "undefined_cells conditions scoring synthetic"
    )
    run, columns = results.run, header.split()
    rows = (
        (
            *(run.corpus, recognizer.name, each.measure, each.overall, each.within, each.agreement),
            *(len(each.points), each.undefined, each.conditions, results.scoring, run.synthetic),
        )
        for recognizer in results.recognizers
        for each in predictions(results, recognizer)
    )
    return Sheet(columns, (dict(zip(columns, row, strict=True)) for row in rows))


def failures_sheet(results: Results) -> Sheet:
    rows = (
        _place_row(results, system, place) | {"message": text} for system, place, text in results.failures
    )
    return Sheet(f"{_KEYS} message {_AXES} synthetic system".split(), rows)


def csv_field(value: object) -> object:
    if isinstance(value, str):
        # A spreadsheet would run it as a formula.
        return f"'{value}" if value.lstrip().startswith(_FORMULA_STARTS) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def cell_row(results: Results, system: System, outcome: Outcome) -> Row:
    return _place_row(results, system, outcome.place) | {
        "heard_noise": outcome.heard_noise,
        "scoring": outcome.scoring,
        "utterances": outcome.utterances,
        "rescaled": outcome.rescaled,
        "length_adjusted": outcome.length_adjusted,
    }


def _place_row(results: Results, system: System, place: Place) -> Row:
    return vars(place.condition) | {
        "corpus": results.run.corpus,
        "snr_db": math.nan if place.condition.snr_db is None else place.condition.snr_db,
        "enhancer": system.info.name,
        "test_set": place.test_set,
        "noise_estimate": system.info.noise_estimate,
        "synthetic": results.run.synthetic,
        "system": system.key,
    }


def _score_row(results: Results, outcome: Outcome, recognizer: RecognizerInfo) -> Row:
    score = outcome.scores[recognizer.name]
    low, high = interval(score.tally)
    return {
        "recognizer": recognizer.name,
        "words": int(score.tally.words.sum()),
        "substitutions": score.substitutions,
        "deletions": score.deletions,
        "insertions": score.insertions,
        "wer": score.tally.rate,
        "ci_low": low,
        "ci_high": high,
        "heard_noise": outcome.heard_noise or score.heard_noise,
        "missing_hypotheses": score.missing,
        "speakers": len(score.tally.speakers),
        "metric": results.metric,
        "word_accuracy": 100 - score.tally.rate,
        "oov_percent": recognizer.oov_percent.get(outcome.place.test_set, math.nan),
    }


def _comparison_rows(results: Results) -> Iterator[Row]:
    for ranking in [*rankings(results), *rankings(results, by_test_set=True)]:
        scope = {"scope": "ranking", "correction": "holm", "test_set": ranking.test_set}
        scope |= dict.fromkeys(("noise", "snr_db", "channel", "room"))
        yield from (_standing_row(results, ranking.recognizer, each) | scope for each in ranking.standings)
    for recognizer in results.recognizers:
        for test_set in results.test_sets:
            for standing in by_condition(results, recognizer, test_set):
                row = _standing_row(results, recognizer, standing)
                yield row | {"scope": "condition", "correction": "benjamini-hochberg"}


def _standing_row(results: Results, recognizer: RecognizerInfo, standing: Standing) -> Row:
    outcomes = [results.outcomes[standing.system][place] for place in standing.places]
    row = cell_row(results, standing.system, outcomes[0]) | {
        "recognizer": recognizer.name,
        "wer": standing.tally.rate,
        "ci_low": standing.low,
        "ci_high": standing.high,
        "p_adjusted": standing.p_adjusted,
        "finding": standing.finding,
        "heard_noise": any(each.heard_noise or each.scores[recognizer.name].heard_noise for each in outcomes),
        "cells": len(outcomes),
        "speakers": len(standing.tally.speakers),
        "words": int(standing.tally.words.sum()),
    }
    if results.baseline and standing.baseline:
        row |= {"baseline": results.baseline.info.name, "baseline_wer": standing.baseline.rate}
    if found := standing.difference:
        row |= {"reduction": found.reduction, "reduction_low": found.low, "reduction_high": found.high}
        row["p"] = found.p
    return row
