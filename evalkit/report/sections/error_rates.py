"""Tables of error rates and of word accuracy: averages, and every condition."""

import itertools
from collections.abc import Iterator

import pandas as pd

from evalkit.measures.significance import ALPHA
from evalkit.report import wording
from evalkit.report.layout import ARROWS, by_level, in_blocks, with_average
from evalkit.report.sections import Item
from evalkit.report.selection import Selection, decoded
from evalkit.report.table import Table
from evalkit.results.pooling import noisy_or_all, records
from evalkit.results.results import Results

_OPEN_AVERAGES, _OPEN_ROWS = 2, 24
_AURORA_SNRS = (20, 15, 10, 5, 0)
_AURORA_NOISES = {"A": 4, "B": 4, "C": 2}
_AURORA_UTTERANCES = 1001


def build(results: Results) -> Iterator[Item]:
    averages = [table for name in results.recognizers for table in accuracy_averages(results, name)]
    conditions = []
    for part in decoded(results):
        if noisy_or_all(part.rows).setting.nunique() > 1:
            averages.append(error_table(part, "by SNR", by_level(part.rows)))
            averages.append(error_table(part, "by noise", part.rows.assign(column=part.rows.setting)))
        conditions += [_every_condition(part), *_accuracies(part)]
    for index, table in enumerate(averages):
        yield Item(table, index < _OPEN_AVERAGES, is_main=True)
    for index, table in enumerate(conditions):
        yield Item(table, index == 0 and (len(table.rows) <= _OPEN_ROWS or not averages))


def error_table(part: Selection, by: str, columns: pd.DataFrame) -> Table:
    metric = part.results.metric
    return part.having(with_average(columns)).table(f"{metric} (%) {by}", f"{metric} {by}")


def _every_condition(part: Selection) -> Table:
    results, notes = part.results, []
    tests = records(results.by_condition[part.rows.recognizer.iloc[0], part.rows.test_set.iloc[0]])
    arrows = {
        (row.system, row.setting, row.level): ARROWS[row.finding] for row in tests if row.finding in ARROWS
    }
    if arrows and results.baseline:
        baseline = results.systems[results.baseline].label
        notes.append(
            f"{wording.BETTER} Fewer and {wording.WORSE} more errors than {baseline} in that condition, "
            f"at a false discovery rate of {ALPHA:.0%} over this table. Averages are not tested here."
        )
    if any(row.cells > 1 for row in tests):
        notes.append("Draws of a noise are pooled.")
    part = part.having(with_average(by_level(in_blocks(part.rows))))
    settings = {
        (block, column): setting
        for block, column, setting in part.rows[["block", "column", "setting"]].to_numpy(object)
    }
    entries = [
        each._replace(mark=arrows.get((each.row, settings.get((each.block, each.column)), each.column), ""))
        for each in part.entries()
    ]
    return part.table(
        f"{results.metric} (%) in each condition", f"{results.metric} in each condition", notes, entries
    )


def accuracy_averages(results: Results, recognizer: str) -> Iterator[Table]:
    """Aurora-2's plain means over noises and over 20 to 0 dB, if a run asked for word accuracy."""
    if not _wants_accuracy(results):
        return
    rows = results.scores[
        (results.scores.recognizer == recognizer) & results.scores.snr_db.isin(_AURORA_SNRS)
    ]
    sets = {str(name): held.drop_duplicates("place") for name, held in rows.groupby("test_set", sort=False)}
    if standard := sets.keys() == _AURORA_NOISES.keys() and all(
        itertools.starmap(_is_complete, sets.items())
    ):
        notes = ["Plain means over each set's noises and over 20 to 0 dB. Overall is 0.4 A + 0.4 B + 0.2 C."]
    else:
        counts = ", ".join(f"{len(places)} in set {name}" for name, places in sets.items())
        notes = [
            f"Plain means over the conditions from 20 to 0 dB that were run: {counts}. They are not "
            "comparable with published Aurora-2 averages, which need 20 in set A, 20 in set B and 10 in "
            "set C."
        ]
    if (fewest := results.cells.utterances.min()) < _AURORA_UTTERANCES:
        notes.append(
            f"A condition has as few as {fewest:,} utterances here; Aurora-2's have {_AURORA_UTTERANCES:,}."
        )
    if sets:
        # Over a complete grid, the plain mean of the 50 conditions is 0.4 A + 0.4 B + 0.2 C.
        overall = [rows.assign(column="Overall")] if len(sets) > 1 else []
        part = Selection(
            results,
            pd.concat([rows.assign(column="Set " + rows.test_set), *overall]),
            results.recognizers[recognizer],
        )
        title = f"Word accuracy (%), {'standard averages' if standard else 'averages over a partial grid'}"
        yield part.table(title, "accuracy", notes, part.entries(accuracy=True))


def _accuracies(part: Selection) -> Iterator[Table]:
    if _wants_accuracy(part.results):
        rows = by_level(in_blocks(part.rows))
        part = part.having(pd.concat([rows, rows[rows.snr_db.isin(_AURORA_SNRS)].assign(column="Mean")]))
        notes = ["The mean is over those SNRs from 20 to 0 dB that were run."]
        yield part.table(
            "Word accuracy (%) in each condition",
            "accuracy in each condition",
            notes,
            part.entries(accuracy=True),
        )


def _wants_accuracy(results: Results) -> bool:
    return any(run.word_accuracy for run in results.runs.values())


def _is_complete(test_set: str, places: pd.DataFrame) -> bool:
    expected = sorted(itertools.product(set(places.noise), _AURORA_SNRS))
    return (
        places.noise.nunique() == _AURORA_NOISES[test_set]
        and sorted(zip(places.noise, places.snr_db, strict=True)) == expected
    )
