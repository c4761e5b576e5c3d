"""The results of one or more runs, as tables."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from evalkit.measures.protocol import MeasureInfo
from evalkit.measures.signal_quality import CDR
from evalkit.measures.sums import DistortionSums
from evalkit.mixing.conditions import AXES
from evalkit.results.columns import PUBLIC_COLUMNS, RATIOS, STATE, public
from evalkit.results.comparisons import UNTESTED, Ranking, compare_by_condition, rank
from evalkit.results.joining import Entry
from evalkit.results.pooling import records
from evalkit.results.prediction import predict
from evalkit.results.records import EnhancerInfo, RecognizerInfo, Run
from evalkit.results.rows import Row, measure_infos
from evalkit.results.summary import cell_tests, summarize
from evalkit.results.utterances import UtteranceBlocks
from evalkit.results.why.explainer import Explainer, joined
from evalkit.results.why.explanation import Explanation

_EXPLAINING = ("errors", "speakers", "lengths", "positions", "examples", "words", "causes", "coefficients")


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """DataFrames with the columns of the CSV files, made when first asked for. Rates are in percent.

    Its fields are the tables behind those, with the columns of `rows.COLUMNS`. Two more identify a row:
    `system` is an enhancer's unique name, and `place` numbers a condition on a test set.
    """

    runs: dict[Path, Run]
    """By folder. All have the same corpus and rate."""
    systems: Mapping[str, EnhancerInfo]
    """The baseline first, then in the order given."""
    system_of: Mapping[Entry, str]
    recognizers: Mapping[str, RecognizerInfo]
    baseline: str | None
    """None if the grid does not hold it, and then nothing is tested."""
    cells: pd.DataFrame
    scores: pd.DataFrame
    """A row for each cell and recogniser."""
    means: pd.DataFrame
    """A row for each cell and measure."""
    states: pd.DataFrame
    failures: pd.DataFrame
    """Failed cells, less those that another of the runs finished."""

    @cached_property
    def wer(self) -> pd.DataFrame:
        """A row for each cell and recogniser: counts, the error rate and its 95% interval."""
        return public("wer", self.scores.assign(metric=self.metric, word_accuracy=100 - self.scores.wer))

    @cached_property
    def distortion(self) -> pd.DataFrame:
        """A row for each cell with clean references: its cepstral distortion ratio, and c1's to c12's."""
        rows = self.means[self.means.measure == CDR].rename(columns={"mean": "cdr"})
        sums = [(*each.ratios, each.frames) for each in map(DistortionSums.of, rows.sums)]
        return public("distortion", rows.join(pd.DataFrame(sums, rows.index, [*RATIOS, "frames"])))

    @cached_property
    def measures(self) -> pd.DataFrame:
        """A row for each cell and measure: its `mean`, its 95% interval and its test against the baseline."""
        tests = cell_tests(self.means, self.measure_infos, self.baseline)
        keys = ["system", "place", "measure"]
        return public("measures", self.means.merge(tests, "left", keys) if len(tests) else self.means)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The main table and its breakdowns, with a row for each value: its interval, and its paired test."""
        # Or a measure that failed in one condition for all systems would be averaged over the others.
        keys = ["test_set", "system", "measure"]
        failed = self.means.set_index(keys).index.isin(self.failures.set_index(keys).index)
        table = summarize(self.scores, self.means[~failed], self.measure_infos, self.baseline)
        infos = [self.systems[system] for system in table.system]
        return public(
            "summary",
            table.assign(
                corpus=self.run.corpus,
                enhancer=[each.name for each in infos],
                noise_estimate=[each.noise_estimate for each in infos],
                heard_speakers=[bool(each.heard_speakers) for each in infos],
                approximate=[each.is_approximate for each in infos],
                measure=table.measure.astype("str").fillna(self.metric.lower()),
                scoring=self.scoring,
                synthetic=self.run.synthetic,
            ),
        )

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """Paired tests against the baseline, for each ranking and in each condition, as `scope` says."""
        pooled = dict.fromkeys(["noise", "snr_db", *AXES]) | {"scope": "ranking", "correction": "holm"}
        parts = [each.table.assign(test_set=each.test_set, **pooled) for each in self.rankings]
        parts += [
            each.assign(scope="condition", correction="benjamini-hochberg")
            for each in self.by_condition.values()
        ]
        table = (
            pd.concat(parts, ignore_index=True).infer_objects()
            if parts
            else pd.DataFrame(columns=["finding"])
        )
        baseline = self.baseline and self.systems[self.baseline].name
        names = pd.Series(baseline, table.index, "str").mask(table.finding == UNTESTED)
        decoders = [self.recognizers[name].decoder or math.nan for name in table.get("recognizer", ())]
        return public("comparisons", table.assign(baseline=names, decoder=decoders))

    @cached_property
    def utterances(self) -> pd.DataFrame:
        """A row for each utterance, cell and recogniser: its words and counts, each measure and its groups.

        It is read from the runs' folders.
        """
        parts = [pd.DataFrame(block) for block in self.utterance_blocks(unrecognized=True)]
        measures = [name for name in self.means.measure.unique() if any(name in part for part in parts)]
        table = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
        keys = dict.fromkeys(f"by_{key}" for each in self.cells.members for key in each.groups)
        groups = [name for name in keys if name in table]
        return public("utterances", table).join(table[measures].astype(float)).join(table[groups])

    @cached_property
    def prediction(self) -> pd.DataFrame:
        """How well each measure predicts the error rate of each recogniser."""
        shared = {"corpus": self.run.corpus, "scoring": self.scoring, "synthetic": self.run.synthetic}
        rows = [
            shared | row | {"decoder": self.recognizers[name].decoder or math.nan}
            for name, scores in self._by_recognizer()
            for row in predict(scores, self.means, self.measure_infos)
        ]
        return pd.DataFrame(rows, columns=[*PUBLIC_COLUMNS["prediction"], "points"])

    @cached_property
    def state_statistics(self) -> pd.DataFrame:
        """A row for each cell, HMM state and coefficient, if the run took them."""
        rows = [
            vars(cell) | dict(zip(STATE, (name, index, frames, *numbers), strict=True))
            for cell, each in ((cell, cell.statistics) for cell in records(self.states))
            for name, frames, *values in zip(
                each.names,
                each.frames,
                each.clean_means,
                each.clean_deviations,
                each.means,
                each.deviations,
                strict=True,
            )
            for index, numbers in enumerate(zip(*values, strict=True), 1)
        ]
        return pd.DataFrame(rows, columns=PUBLIC_COLUMNS["states"])

    def explain(
        self,
        system: str,
        against: str | None = None,
        recognizer: str | None = None,
        *,
        noise: str | None = None,
        snr_db: float | None = None,
        test_set: str | None = None,
    ) -> Explanation:
        """Why `system` makes more or fewer errors than `against` (default: the baseline).

        `recognizer` defaults to the first. The other arguments narrow the conditions; `noise` may be "clean".
        """
        return self.explainer.explain(
            system, against, recognizer, noise=noise, snr_db=snr_db, test_set=test_set
        )

    @cached_property
    def explanations(self) -> list[Explanation]:
        """For each recogniser and system, against the baseline."""
        return list(self.explainer.against_baseline())

    @cached_property
    def changes(self) -> dict[str, pd.DataFrame]:
        """By name, such as `speakers` or `words`: that frame of all `explanations` together."""
        return {frame: joined(self, frame) for frame in _EXPLAINING}

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self)

    @cached_property
    def rankings(self) -> list[Ranking]:
        """One for each recogniser, and then one for each of several test sets."""
        found = [rank(scores, list(self.systems), self.baseline) for _, scores in self._by_recognizer()]
        parts = self.decoded if len(self.test_sets) > 1 else {}
        return found + [
            rank(scores, list(self.systems), self.baseline, key[1]) for key, scores in parts.items()
        ]

    @cached_property
    def by_condition(self) -> dict[tuple[str, str], pd.DataFrame]:
        return {
            key: compare_by_condition(rows, list(self.systems), self.baseline)
            for key, rows in self.decoded.items()
        }

    @cached_property
    def decoded(self) -> dict[tuple[str, str], pd.DataFrame]:
        """`scores` by recogniser and test set."""
        groups: Any = dict(list(self.scores.groupby(["recognizer", "test_set"])))
        return {
            key: groups[key] for key in itertools.product(self.recognizers, self.test_sets) if key in groups
        }

    @property
    def run(self) -> Run:
        """The first run's record: its corpus, rate, systems, versions and the digests of its inputs."""
        return next(iter(self.runs.values()))

    @property
    def out(self) -> Path:
        """The first run's folder."""
        return next(iter(self.runs))

    @property
    def title(self) -> str:
        unlabelled = self.run.synthetic and "synthetic" not in self.run.title.lower()
        return f"{self.run.title} (synthetic speech)" if unlabelled else self.run.title

    @cached_property
    def test_sets(self) -> list[str]:
        return list(self.cells.test_set.unique())

    @cached_property
    def scoring(self) -> str:
        return "; ".join(self.cells.scoring.unique())

    @cached_property
    def metric(self) -> str:
        return "CER" if (self.cells.unit == "character").any() else "WER"

    @cached_property
    def measure_infos(self) -> dict[str, MeasureInfo]:
        return {name: MeasureInfo(name) for name in self.means.measure.unique()} | measure_infos(
            *self.runs.values()
        )

    def relocate(self, folder: Path, run: Run) -> None:
        """The one run's cells are now there, under this record. What was computed of them is kept."""
        self.runs.clear()
        self.runs[folder] = run

    def utterance_blocks(self, unrecognized: bool = False) -> UtteranceBlocks:
        rows = [*(records(self.cells) if unrecognized else ()), *records(self.scores)]
        shared: dict[tuple[object, ...], Row] = {
            (row.entry, row.test_set, row.condition, vars(row).get("recognizer")): {
                column: vars(row).get(column) for column in PUBLIC_COLUMNS["utterances"]
            }
            for row in rows
        }
        return UtteranceBlocks(self.runs, shared)

    def _by_recognizer(self) -> Iterator[tuple[str, pd.DataFrame]]:
        groups: Any = dict(list(self.scores.groupby("recognizer")))
        return ((name, groups[name]) for name in self.recognizers if name in groups)
