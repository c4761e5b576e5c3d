"""Which tables and figures a report has, and in which section each stands."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from evalkit.report.accuracy_tables import accuracy_averages, accuracy_table
from evalkit.report.charts import Chart, prediction_chart, ranking_chart, snr_charts
from evalkit.report.comparisons import Ranking, rankings
from evalkit.report.error_tables import average_tables, full_table, narrow_ranking_table, ranking_table
from evalkit.report.measure_tables import distortion_table, measures_table, prediction_table
from evalkit.report.papers.exhibits import exhibits
from evalkit.report.results import Results
from evalkit.report.run_tables import failures_table
from evalkit.report.states import state_charts, state_places, state_table
from evalkit.report.table import Table
from evalkit.report.verdict import Verdict, judge


@dataclass(frozen=True)
class Contents:
    verdict: Verdict
    paper: list[Table | Chart]
    rankings: list[tuple[Ranking, Table]]
    narrow_rankings: list[Table]
    ranking_charts: list[Chart]
    """These two are for papers. The page draws the intervals within its wider tables."""
    snr_charts: list[Chart]
    averages: list[Table]
    conditions: list[Table]
    measures: list[Table]
    distortion_charts: list[Chart]
    distortion: list[Table]
    states: list[Table]
    state_charts: list[Chart]
    predictions: list[tuple[Table, Chart | None]]
    failures: Table | None

    def tables(self) -> Iterator[Table]:
        yield from (each for each in self.paper if isinstance(each, Table))
        yield from (*self.narrow_rankings, *self.states)
        yield from (*self.averages, *self.conditions, *self.measures, *self.distortion)
        yield from (table for table, _ in self.predictions)

    def charts(self) -> Iterator[Chart]:
        yield from (each for each in self.paper if isinstance(each, Chart))
        yield from (*self.ranking_charts, *self.snr_charts, *self.distortion_charts, *self.state_charts)
        yield from _present(chart for _, chart in self.predictions)


def gather(results: Results) -> Contents:
    overall = rankings(results)
    ranked = [*overall, *rankings(results, by_test_set=True)]
    recognizers = [ranking.recognizer for ranking in overall]
    test_sets = results.test_sets
    parts = [
        (each, test_set)
        for each in recognizers
        for test_set in test_sets
        if results.recognized(each, test_set)
    ]
    accuracies = _present(accuracy_averages(results, each) for each in recognizers)
    return Contents(
        verdict=judge(results, overall),
        paper=exhibits(results),
        rankings=[(ranking, ranking_table(results, ranking)) for ranking in ranked],
        narrow_rankings=[narrow_ranking_table(results, ranking) for ranking in ranked],
        ranking_charts=[ranking_chart(results, ranking) for ranking in overall],
        snr_charts=[chart for part in parts for chart in snr_charts(results, *part)],
        averages=accuracies + [table for part in parts for table in average_tables(results, *part)],
        conditions=_present(
            build(results, *part) for part in parts for build in (full_table, accuracy_table)
        ),
        measures=_present(measures_table(results, test_set) for test_set in test_sets),
        distortion_charts=[chart for test_set in test_sets for chart in snr_charts(results, None, test_set)],
        distortion=_present(distortion_table(results, test_set) for test_set in test_sets),
        states=[state_table(results, place) for place in state_places(results)],
        state_charts=state_charts(results),
        predictions=[
            (table, prediction_chart(results, each))
            for each in recognizers
            if (table := prediction_table(results, each))
        ],
        failures=failures_table(results),
    )


def _present[T](items: Iterable[T | None]) -> list[T]:
    return [item for item in items if item is not None]
