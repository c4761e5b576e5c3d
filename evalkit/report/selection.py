"""The rows of the results that one table or figure shows, and what it must say about them."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from evalkit.errors import abridge
from evalkit.measures.signal_quality import CDR
from evalkit.mixing.conditions import CLEAN
from evalkit.report.layout import AVERAGE, Entry, tabulate
from evalkit.report.table import Heading, Table
from evalkit.report.wording import FAILED, count, kilohertz, marks_of, number, span
from evalkit.results.comparisons import Ranking
from evalkit.results.pooling import pool_accuracies, pool_errors, pool_means, records
from evalkit.results.records import RecognizerInfo
from evalkit.results.results import Results

_TELLING_OOV_PERCENT = 2
_POSITION = ["block", "group", "column"]


@dataclass(frozen=True, eq=False)
class Selection:
    """Rows of `results.scores` or `results.means`, which `block`, `group` and `column` place in a table."""

    results: Results
    rows: pd.DataFrame
    recognizer: RecognizerInfo | None = None
    test_set: str | None = None
    names: Mapping[str, str] | None = None
    """The systems to show, with their labels. Default: all, as the run labelled them."""

    def having(self, rows: pd.DataFrame) -> Selection:
        return replace(self, rows=rows)

    def labels(self) -> dict[str, str]:
        """By system, with its marks. It has an advantage if it has it in any of the rows."""
        systems, heard = self.results.systems, set(self.rows.system[self.rows.heard_noise])
        names = {system: info.label for system, info in systems.items()} if self.names is None else self.names
        return {
            system: name + marks_of(systems.get(system), system in heard) for system, name in names.items()
        }

    def heading(self, title: str, name: str = "table", notes: Iterable[str] = ()) -> Heading:
        """It names the corpus, rate, test set, recogniser and scoring, and any narrowband noise."""
        results, recognizer = self.results, self.recognizer
        test_set = self.test_set if len(results.test_sets) > 1 else None
        context = [results.title, kilohertz(results.run.rate)]
        if results.run.source_rate:
            context[-1] += f", from files at {kilohertz(results.run.source_rate)}"
        if bands := {noise: band for run in results.runs.values() for noise, band in run.noise_bands.items()}:
            context.append(
                "narrowband noise: " + ", ".join(f"{name} (to {kilohertz(hz)})" for name, hz in bands.items())
            )
        if len(results.test_sets) > 1:
            context.append(
                f"test set {test_set}" if test_set else f"test sets {' + '.join(results.test_sets)}"
            )
        unknown = self.rows.oov_percent.dropna().unique() if "oov_percent" in self.rows else ()
        if max(unknown, default=0) > _TELLING_OOV_PERCENT:
            context.append(f"{'up to ' if len(unknown) > 1 else ''}{number(max(unknown))}% unknown words")
        stem, subject = [name], []
        if recognizer:
            context += [f"recogniser: {recognizer.label}", f"scoring: {results.scoring}"]
            stem, subject = [name, recognizer.name], [recognizer.label]
        if test_set:
            stem, subject = [*stem, test_set], [*subject, f"test set {test_set}"]
        return Heading(title, "_".join(stem), "; ".join(context), ", ".join(subject), list(notes))

    def scope(self) -> str:
        """What an average over the rows covers."""
        condition, *others = self.rows.condition.unique()
        if others:
            return f"over {self.rows.place.nunique()} {'noisy' if condition.noisy else 'clean'} conditions"
        return (
            f"in {condition}" if condition.noisy else f"on {str(condition).replace(CLEAN, 'clean speech', 1)}"
        )

    def pooled(self, *by: str) -> pd.DataFrame:
        """Each system's error rate or mean, as `value`, in each group that it is complete in."""
        if "measure" in self.rows:
            return pool_means(self.rows, by, self.results.measure_infos)
        return pool_errors(self.rows, by)

    def entries(self, accuracy: bool = False, **style: Any) -> list[Entry]:
        """For every system in every column. `style` sets fields of `Entry`."""
        rows = self.rows.assign(**{name: "" for name in _POSITION if name not in self.rows})
        pooled = pool_accuracies(rows, _POSITION) if accuracy else self.having(rows).pooled(*_POSITION)
        found = {(each.block, each.group, each.column, each.system): each for each in records(pooled)}
        held = dict.fromkeys(rows[_POSITION].itertuples(index=False, name=None))
        labels = {str(block): self.having(part).labels() for block, part in rows.groupby("block")}
        entries = []
        for (group, column), block in itertools.product(dict.fromkeys(key[1:] for key in held), labels):
            for system, label in labels[block].items():
                lacking = math.nan if (block, group, column) in held else None
                entry = Entry(system, label, column, lacking, block=block, group=group)
                if (row := found.get((block, group, column, system))) and not math.isnan(row.value):
                    entry = entry._replace(value=row.value, **self._style(row, accuracy))
                entries.append(entry._replace(**style))
        return entries

    def table(self, title: str, name: str, notes: Iterable[str] = (), entries: Iterable[Entry] = ()) -> Table:
        """With `entries` in place of its own, if there are any."""
        if {AVERAGE, CLEAN} <= set(self.rows.column):
            notes = ["The average leaves clean speech out.", *notes]
        return tabulate(self.heading(title, name, notes), entries or self.entries())

    def failure_counts(self) -> str:
        """For rows of `means`: which systems left how many utterances with nothing to measure, if any."""
        if not self.rows.failed.any():
            return ""
        totals = (
            self.rows.groupby(["system", "place"])[["failed", "utterances"]].max().groupby("system").sum()
        )
        labels, failing = self.labels(), totals[totals.failed > 0].T
        return abridge(
            [
                f"{own.failed:,} of {count(own.utterances, 'utterance')} by {label}"
                for system, label in labels.items()
                if (own := failing.get(system)) is not None
            ]
        )

    def failure_notes(self) -> Iterator[str]:
        if counts := self.failure_counts():
            yield (
                f"{FAILED} Muted, or left with nothing to measure: {counts}. "
                "Each counts at the measure's worst."
            )
            if self.rows["mean"][(self.rows.measure == CDR) & (self.rows.failed > 0)].isna().any():
                yield "An earlier evalkit stored too low a distortion ratio for them. Run again to get it."

    def _style(self, row: Any, accuracy: bool) -> dict[str, Any]:
        if accuracy:
            return {"decimals": 2, "highest": True}
        if "measure" not in self.rows:
            return {"detail": span(row.ci_low, row.ci_high)}
        info = self.results.measure_infos[row.measure]
        return {
            "mark": FAILED if row.failed else "",
            "decimals": info.decimals,
            "highest": info.higher_is_better,
        }


def decoded(results: Results) -> list[Selection]:
    """The scores of each recogniser on each test set."""
    return [
        Selection(results, rows, results.recognizers[name], test_set)
        for (name, test_set), rows in results.decoded.items()
    ]


def measured(results: Results, measure: str | None = None) -> list[Selection]:
    """The means of one measure, or of all, on each test set."""
    means = results.means[results.means.measure == measure] if measure else results.means
    return [
        Selection(results, rows, None, str(test_set))
        for test_set, rows in means.groupby("test_set", sort=False)
    ]


def ranked(results: Results, ranking: Ranking) -> Selection:
    return Selection(results, ranking.scores, results.recognizers[ranking.recognizer], ranking.test_set)
