"""Make explanations from the tables of a run."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from evalkit.errors import EvalkitError, unknown_name
from evalkit.measures.signal_quality import CDR
from evalkit.results.comparisons import rank
from evalkit.results.pooling import records
from evalkit.results.why.explanation import Explanation
from evalkit.results.why.pairing import Pair, Pairing, paired
from evalkit.results.why.transcripts import Transcripts

if TYPE_CHECKING:
    from evalkit.results.results import Results

_FEWEST_SHOWN = 3


class Explainer:
    def __init__(self, results: Results) -> None:
        self._results, self.transcripts = results, Transcripts(results.runs)
        self._cells, self._distortions = (
            records(results.cells),
            records(results.means[results.means.measure == CDR]),
        )
        self._scores = {str(name): records(rows) for name, rows in results.scores.groupby("recognizer")}
        self._rankings: dict[tuple[str, str], tuple[set[int], dict[str, str]]] = {}

    def pairing(self, system: str, against: str, recognizer: str) -> Pairing:
        """In the conditions of the ranking, if that holds both."""
        pairs = _noisy_or_all(paired(self._scores.get(recognizer, []), system, against))
        places, findings = self._ranking(recognizer, against) if pairs else (set(), {})
        return Pairing(_within(pairs, places) if findings.keys() >= {system, against} else pairs)

    def against_baseline(self) -> Iterator[Explanation]:
        results = self._results
        for recognizer in results.recognizers:
            for system in results.systems if results.baseline else ():
                if system != results.baseline and (
                    found := self._explain(system, results.baseline or "", recognizer)
                ):
                    yield found

    def explain(
        self, system: str, against: str | None, recognizer: str | None, **only: object
    ) -> Explanation:
        """Names are checked. `only` gives values of the columns of `Results.scores`."""
        results = self._results
        if not results.recognizers:
            raise EvalkitError("There are no errors to explain, since no recogniser was run.")
        if (against := against or results.baseline) is None:
            raise EvalkitError("This run has no baseline. Name the system to compare with, as against=.")
        labels = {info.label: name for name, info in results.recognizers.items()}
        recognizer = labels.get(recognizer or "", recognizer) or next(iter(results.recognizers))
        if recognizer not in results.recognizers:
            raise unknown_name("recogniser", recognizer, results.recognizers)
        ours, theirs = (self._system(name) for name in (system, against))
        if ours == theirs:
            raise EvalkitError(f"{system} cannot be explained against itself. Name another, as against=.")
        wanted = {key: value for key, value in only.items() if value is not None}
        found = self._explain(ours, theirs, recognizer, wanted)
        if not found:
            among = "".join(f", {key}={value}" for key, value in wanted.items())
            raise EvalkitError(f"{ours} and {theirs} share no result for recognizer={recognizer}{among}.")
        return found

    def _system(self, name: str) -> str:
        systems = self._results.systems
        named = (
            [name] if name in systems else [system for system, info in systems.items() if info.name == name]
        )
        if not named:
            raise unknown_name("system", name, {*systems, *(info.name for info in systems.values())})
        if len(named) > 1:
            raise EvalkitError(
                f"Several systems are called '{name}'. Choose one of {', '.join(map(repr, named))}."
            )
        return named[0]

    def _explain(
        self, system: str, against: str, recognizer: str, only: Mapping[str, object] = {}
    ) -> Explanation | None:
        rows = [row for row in self._scores.get(recognizer, []) if only.items() <= vars(row).items()]
        scores = paired(rows, system, against)
        pairing = Pairing(_noisy_or_all(scores)) if only else self.pairing(system, against, recognizer)
        if not len(pairing):
            return None
        places = {each.ours.place for each in pairing.pairs}
        cells, distortions = (
            _within(paired(rows, system, against), places) for rows in (self._cells, self._distortions)
        )
        ranked, findings = self._ranking(recognizer, against)
        shown = max(_FEWEST_SHOWN, *(run.examples_wanted for run in self._results.runs.values()))
        finding = findings.get(system) if ranked == places else None
        omitted = len({row.place for row in rows if row.noisy == pairing.pairs[0].ours.noisy} - places)
        tables = scores, pairing, cells, distortions
        return Explanation(system, against, recognizer, *tables, omitted, finding, self.transcripts, shown)

    def _ranking(self, recognizer: str, against: str) -> tuple[set[int], dict[str, str]]:
        """Its places, and its finding for each system."""
        if (recognizer, against) not in self._rankings:
            scores = self._results.scores
            ranking = rank(scores[scores.recognizer == recognizer], list(self._results.systems), against)
            findings = dict(zip(ranking.table.system, ranking.table.finding, strict=True))
            self._rankings[recognizer, against] = set(ranking.scores.place), findings
        return self._rankings[recognizer, against]


def joined(results: Results, frame: str) -> pd.DataFrame:
    """That frame of each explanation against the baseline, with whose it is in front."""
    shared: dict[str, Any] = {
        "corpus": results.run.corpus,
        "scoring": results.scoring,
        "synthetic": results.run.synthetic,
    }
    parts = [
        pd.DataFrame(
            {"system": each.system, "against": each.against, "recognizer": each.recognizer}, own.index
        ).join(own)
        for each in results.explanations
        if len(own := getattr(each, frame))
    ]
    table = (
        pd.concat(parts, ignore_index=True)
        if parts
        else pd.DataFrame(columns=["system", "against", "recognizer"])
    )
    return table.assign(**shared)


def _noisy_or_all(pairs: Sequence[Pair]) -> Sequence[Pair]:
    return [each for each in pairs if each.ours.noisy] or pairs


def _within(pairs: Iterable[Pair], places: Collection[int]) -> list[Pair]:
    return [each for each in pairs if each.ours.place in places]
