"""The results of one or more runs, ready for tables, figures and tests."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from evalkit.errors import EvalkitError, unknown_name
from evalkit.measures.significance import Tally, pool
from evalkit.report.joining import Source, join
from evalkit.report.outcomes import Outcome, Place, System, check_cell, condense
from evalkit.report.wording import HEARD, ORACLE, kilohertz, metric_name
from evalkit.results.first_format import Defined, defined_for_any, upgrade
from evalkit.results.records import Cell, RecognizerInfo, Run
from evalkit.results.store import read_cells, read_run

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    sources: list[Source]
    outcomes: dict[System, dict[Place, Outcome]]
    recognizers: list[RecognizerInfo]
    baseline: System | None
    """None if the grid does not hold it, and then nothing is tested."""

    def __repr__(self) -> str:
        return f"<Results of {self.corpus_title}: {len(self.cells)} cells; see .wer and .distortion>"

    @cached_property
    def wer(self) -> pd.DataFrame:
        """A row for each cell and recogniser, as in wer.csv."""
        from evalkit.report.sheets import wer_sheet

        return wer_sheet(self).to_frame()

    @cached_property
    def distortion(self) -> pd.DataFrame:
        """A row for each cell that has clean references, as in distortion.csv."""
        from evalkit.report.sheets import distortion_sheet

        return distortion_sheet(self).to_frame()

    @property
    def run(self) -> Run:
        """The first run. All have the same corpus and rate."""
        return self.sources[0].run

    @property
    def corpus_title(self) -> str:
        unlabelled = self.run.synthetic and "synthetic" not in self.run.title.lower()
        return f"{self.run.title} (synthetic speech)" if unlabelled else self.run.title

    @cached_property
    def noise_bands(self) -> dict[str, float]:
        """By noise that is narrower than the run's band: where its own ends, in Hz."""
        return {noise: band for source in self.sources for noise, band in source.run.noise_bands.items()}

    @cached_property
    def systems(self) -> list[System]:
        """The baseline first, then in the order given."""
        return sorted(self.outcomes, key=lambda system: system != self.baseline)

    @cached_property
    def failures(self) -> list[tuple[System, Place, str]]:
        """Failed cells, less those that another of the runs finished."""
        found = []
        for source in self.sources:
            for failure in source.run.failures:
                system, place = source.system(failure.enhancer), Place(failure.test_set, failure.condition)
                outcome = self.outcomes[system].get(place)
                wanted = {info.name for info in source.run.recognizers}
                if len(self.sources) == 1 or outcome is None or not wanted <= outcome.scores.keys():
                    found.append((system, place, failure.message))
        return list(dict.fromkeys(found))

    @cached_property
    def places(self) -> list[Place]:
        """Where any system finished, in the grid's order."""
        longest_first = sorted(self.outcomes.values(), key=len, reverse=True)
        return list(dict.fromkeys(place for outcomes in longest_first for place in outcomes))

    @cached_property
    def cells(self) -> list[tuple[System, Outcome]]:
        rows = self.outcomes.items()
        return [(system, found[place]) for place in self.places for system, found in rows if place in found]

    @cached_property
    def test_sets(self) -> list[str]:
        return list(dict.fromkeys(place.test_set for place in self.places))

    @cached_property
    def scoring(self) -> str:
        return "; ".join(dict.fromkeys(outcome.scoring for _, outcome in self.cells))

    @property
    def metric(self) -> str:
        """WER or CER."""
        return metric_name(self.scoring)

    @property
    def word_accuracy(self) -> bool:
        return any(source.run.word_accuracy for source in self.sources)

    @cached_property
    def measures(self) -> list[str]:
        return list(dict.fromkeys(name for _, outcome in self.cells for name in outcome.measures))

    def recognized(self, recognizer: RecognizerInfo, test_set: str | None = None) -> list[Place]:
        """Where the recogniser has a result for any system."""
        found = (outcome.place for _, outcome in self.cells if recognizer.name in outcome.scores)
        return [place for place in dict.fromkeys(found) if test_set in (None, place.test_set)]

    def tally(self, system: System, recognizer: RecognizerInfo, places: Sequence[Place]) -> Tally | None:
        """Counts pooled over exactly these places. None if one is lacking, lest an average flatter."""
        outcomes = [self.outcomes[system].get(place) for place in places]
        found = [each.scores[recognizer.name] for each in outcomes if each and recognizer.name in each.scores]
        return pool([score.tally for score in found]) if places and len(found) == len(places) else None

    def marked(
        self, system: System, places: Iterable[Place], recognizer: RecognizerInfo | None = None
    ) -> str:
        return system.label + self.marks(system, places, recognizer)

    def marks(self, system: System, places: Iterable[Place], recognizer: RecognizerInfo | None = None) -> str:
        """One for each advantage that the system has in any of these places."""
        outcomes = [self.outcomes[system][place] for place in places if place in self.outcomes[system]]
        scores = [each.scores.get(recognizer.name) for each in outcomes] if recognizer else []
        heard = any(each.heard_noise for each in outcomes) or any(s and s.heard_noise for s in scores)
        return ORACLE * system.oracle + HEARD * heard

    def context(self, recognizer: RecognizerInfo | None = None, test_set: str | None = None) -> str:
        """What a number is: its corpus, rate, test set, recogniser and scoring, and any narrow noise."""
        parts = [self.corpus_title, kilohertz(self.run.rate)]
        if self.noise_bands:
            narrow = (f"{noise} (to {kilohertz(band)})" for noise, band in self.noise_bands.items())
            parts.append(f"narrowband noise: {', '.join(narrow)}")
        if len(self.test_sets) > 1:
            parts.append(f"test set {test_set}" if test_set else f"test sets {' + '.join(self.test_sets)}")
        if recognizer:
            parts += [f"recogniser: {recognizer.label}", f"scoring: {self.scoring}"]
        return "; ".join(parts)


def load_results(folders: Sequence[Path], baseline: str | None = None) -> Results:
    """Read and join runs. `baseline` names the enhancer to test against, in place of the first run's."""
    if not folders:
        raise EvalkitError("Name at least one run's folder.")
    distinct = {Path(folder).resolve(): Path(folder) for folder in folders}
    sources = [Source(folder, read_run(folder)) for folder in distinct.values()]
    # Format 1 needs a look at every system's cells before any of its own can be read rightly.
    old = any(source.run.format_version == 1 for source in sources)
    defined = defined_for_any(cell for source in sources for cell in _cells(source)) if old else {}
    outcomes = join([(source, _read_outcomes(source, defined)) for source in sources])
    systems = list(outcomes)
    return Results(sources, outcomes, _recognizers(sources), _baseline(systems, baseline, sources[0].run))


def _cells(source: Source) -> Iterator[Cell]:
    for cell in read_cells(source.folder, source.run):
        check_cell(cell, source.run, source.folder)
        yield cell


def _read_outcomes(source: Source, defined: Defined) -> list[Outcome]:
    cells = _cells(source)
    if source.run.format_version == 1:
        cells = (upgrade(cell, defined) for cell in cells)
    return [condense(cell, source.run, source.folder) for cell in cells]


def _recognizers(sources: Sequence[Source]) -> list[RecognizerInfo]:
    found: dict[str, RecognizerInfo] = {}
    for info in (info for source in sources for info in source.run.recognizers):
        known = found.get(info.name, info)
        found[info.name] = dataclasses.replace(known, oov_percent=info.oov_percent | known.oov_percent)
    labels = [info.label for info in found.values()]
    return [
        dataclasses.replace(info, label=info.name) if labels.count(info.label) > 1 else info
        for info in found.values()
    ]


def _baseline(systems: Sequence[System], chosen: str | None, run: Run) -> System | None:
    name = chosen or run.baseline
    named = [system for system in systems if system.info.name == name]
    named = named or [system for system in systems if system.key == name]
    named = [system for system in named if not system.oracle] or named
    if chosen and not named:
        raise unknown_name(
            "baseline", name, {text for each in systems for text in (each.info.name, each.key)}
        )
    if chosen and len(named) > 1:
        choices = ", ".join(f"'{system.key}'" for system in named)
        raise EvalkitError(f"Several different systems are called '{name}'. Choose one of {choices}.")
    return named[0] if named else None
