"""Join the cells of several runs, where their numbers can stand side by side."""

import dataclasses
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from evalkit.errors import refuse_problems
from evalkit.report.outcomes import Outcome, Place, System
from evalkit.report.wording import place_name
from evalkit.results.records import EnhancerInfo, Run, StateStatistics
from evalkit.storage.digests import digest


@dataclass(frozen=True)
class Source:
    """A run, and the row that each of its enhancers became."""

    folder: Path
    run: Run
    systems: dict[tuple[str, str], System] = field(default_factory=dict)

    def system(self, info: EnhancerInfo) -> System:
        return self.systems[_row(info)]


@dataclass
class _Row:
    info: EnhancerInfo
    outcomes: dict[Place, Outcome]
    sources: list[Source]


Read = Sequence[tuple[Source, list[Outcome]]]


def join(read: Read) -> dict[System, dict[Place, Outcome]]:
    """Merge identical rows and keep different ones apart. This fills each source's `systems`."""
    problems = [*_run_differences([source for source, _ in read]), *_cell_differences(read)]
    refuse_problems("These runs cannot be joined", list(dict.fromkeys(problems)))
    rows: list[_Row] = []
    for source, outcomes in read:
        for row in _rows_of(source, outcomes):
            twin = next((known for known in rows if _same_system(known, row)), None)
            if twin:
                _absorb(twin, row)
            else:
                rows.append(row)
    joined = {}
    for row, label in zip(rows, _distinct_labels(rows), strict=True):
        system = System(label, row.info)
        joined[system] = row.outcomes
        for source in row.sources:
            source.systems[_row(row.info)] = system
    return joined


def _row(info: EnhancerInfo) -> tuple[str, str]:
    return info.name, info.noise_estimate


def _rows_of(source: Source, outcomes: list[Outcome]) -> list[_Row]:
    run = source.run
    clips = [clip for example in run.examples for clip in example.clips]
    infos = [*run.enhancers, *(each.enhancer for each in outcomes), *(each.enhancer for each in run.failures)]
    rows: dict[tuple[str, str], _Row] = {}
    for info in [*infos, *(clip.enhancer for clip in clips if clip.enhancer)]:
        rows.setdefault(_row(info), _Row(info, {}, [source]))
    for outcome in outcomes:
        rows[_row(outcome.enhancer)].outcomes[outcome.place] = outcome
    return list(rows.values())


def _run_differences(sources: Sequence[Source]) -> Iterator[str]:
    first = sources[0]
    recognizers: dict[str, tuple[str, Path]] = {}
    for source in sources:
        for key in ("corpus", "rate", "synthetic"):
            ours, theirs = getattr(first.run, key), getattr(source.run, key)
            if ours != theirs:
                yield f"{key} is {ours} in {first.folder} but {theirs} in {source.folder}."
        for info in source.run.recognizers:
            fingerprint, folder = recognizers.setdefault(info.name, (info.fingerprint, source.folder))
            if fingerprint != info.fingerprint:
                yield (
                    f"The recogniser '{info.name}' has another model or other settings: its fingerprint is "
                    f"{fingerprint[:12]} in {folder} but {info.fingerprint[:12]} in {source.folder}."
                )


def _cell_differences(read: Read) -> Iterator[str]:
    scorings: dict[str, tuple[str, Path]] = {}
    inputs: dict[Place, tuple[Outcome, Source]] = {}
    alignments: dict[Place, tuple[StateStatistics, Path]] = {}
    for source, outcomes in read:
        for outcome in outcomes:
            test_set = outcome.place.test_set
            scoring, folder = scorings.setdefault(test_set, (outcome.scoring, source.folder))
            if scoring != outcome.scoring:
                yield f"The scoring is '{scoring}' in {folder} but '{outcome.scoring}' in {source.folder}."
            known, origin = inputs.setdefault(outcome.place, (outcome, source))
            if known.mixtures != outcome.mixtures or known.transcripts != outcome.transcripts:
                yield (
                    f"The mixtures of {place_name(outcome.place)} differ between {origin.folder} and "
                    f"{source.folder}: {_cause(known, outcome, origin.run, source.run)}."
                )
            if outcome.states:
                states, folder = alignments.setdefault(outcome.place, (outcome.states, source.folder))
                if (states.names, states.frames) != (outcome.states.names, outcome.states.frames):
                    yield f"The state statistics of {folder} and {source.folder} differ in their alignment."


def _cause(ours: Outcome, theirs: Outcome, our_run: Run, their_run: Run) -> str:
    if ours.utterances != theirs.utterances:
        return f"{ours.utterances} utterances against {theirs.utterances}"
    if ours.transcripts != theirs.transcripts:
        return "other utterances or speakers"
    changed = [name for name, value in our_run.inputs.items() if their_run.inputs.get(name, value) != value]
    if changed:
        return f"other input ({', '.join(changed)})"
    return "the same utterances but other audio, as from another seed or another definition of SNR"


def _same_system(known: _Row, row: _Row) -> bool:
    """The same description is not enough: a user may have edited the code between two runs."""
    descriptions = {
        digest(dataclasses.replace(each.info, label="", heard_noises=())) for each in (known, row)
    }
    shared = known.outcomes.keys() & row.outcomes.keys()
    return len(descriptions) == 1 and all(_agree(known.outcomes[at], row.outcomes[at]) for at in shared)


def _agree(ours: Outcome, theirs: Outcome) -> bool:
    recognizers = ours.scores.keys() & theirs.scores.keys()
    measures = ours.measures.keys() & theirs.measures.keys()
    return all(ours.scores[name].digest == theirs.scores[name].digest for name in recognizers) and all(
        np.isclose(ours.measures[name].value, theirs.measures[name].value, rtol=1e-6, equal_nan=True)
        for name in measures
    )


def _absorb(known: _Row, row: _Row) -> None:
    known.sources += row.sources
    for place, theirs in row.outcomes.items():
        ours = known.outcomes.get(place, theirs)
        known.outcomes[place] = dataclasses.replace(
            ours,
            scores=theirs.scores | ours.scores,
            measures=theirs.measures | ours.measures,
            distortion=ours.distortion or theirs.distortion,
            states=ours.states or theirs.states,
            examples=theirs.examples
            | {
                utterance: dataclasses.replace(
                    spoken, heard=theirs.examples.get(utterance, spoken).heard | spoken.heard
                )
                for utterance, spoken in ours.examples.items()
            },
        )


def _distinct_labels(rows: Sequence[_Row]) -> list[str]:
    """Rows that share a label go by their names, then by their runs too, and at last by a number."""
    labels = [row.info.label for row in rows]
    for template in ("{name}", "{name} [{run}]", "{name} [{run}, {number}]"):
        keys = [System(label, row.info).key for label, row in zip(labels, rows, strict=True)]
        uses = Counter(keys)
        for index, row in enumerate(rows):
            if uses[keys[index]] > 1:
                run = row.sources[0].folder.resolve().name
                labels[index] = template.format(name=row.info.name, run=run, number=index + 1)
    return labels
