"""Share the cells of a grid out as tasks, and put each together again from its rows."""

import dataclasses
import logging
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from evalkit.corpora.records import Utterance, split_by_speaker
from evalkit.enhancers.enhancer import Enhancer
from evalkit.errors import EvalkitError
from evalkit.execution.workers import Ready, Workers
from evalkit.measures.scoring import Scorer
from evalkit.measures.states import summarize_states
from evalkit.measures.symptoms import STORED, SYMPTOMS
from evalkit.measures.transcript import Transcript
from evalkit.progress import Progress
from evalkit.results.packing import pack_steps, pack_times
from evalkit.results.records import Cell, Recognition
from evalkit.storage.digests import digest
from evalkit.storage.full_disk import lacks_room
from evalkit.storage.stored_work import StoredWork
from evalkit.sweep.grid import MixedSet
from evalkit.sweep.holding import Holding
from evalkit.sweep.plan import Plan
from evalkit.sweep.task import Part, Row, Task
from evalkit.sweep.units import Stamps, units_of
from evalkit.sweep.work import run_task, stored_part

log = logging.getLogger(__name__)

type _Job = tuple[Task, Task | Ready[dict[int, Part]]]

_WORK_A_TASK = 200
"""Utterances times enhancers. Smaller tasks would mix, and load the models, more often."""
_LAST_TASKS = 3
"""For each worker. The end of a run is split finer, so that none idles while another finishes."""


class Finished(NamedTuple):
    """A cell whose tasks have all ended."""

    number: int
    """Its place in the grid."""
    speech: MixedSet
    enhancer: Enhancer
    rows: dict[str, Row]
    """By utterance id."""
    error: Exception | None


def finish_cells(
    plan: Plan,
    workers: Workers,
    progress: Progress,
    holding: Holding | None = None,
    dry_run: bool = False,
) -> Iterator[Finished]:
    """Run a prepared plan. In a `dry_run`, a cell that the cache lacks ends with a `NotStoredError`."""
    total, store = len(plan.grid) * len(plan.enhancers), StoredWork(plan.config.cache_folder, dry_run)
    expected: Counter[int] = Counter()
    parts: dict[int, list[Part]] = defaultdict(list)

    stamps = Stamps()

    def tasks() -> Iterator[_Job]:
        for index in range(len(plan.grid)):
            jobs: list[_Job] = []
            for whole in _whole_tasks(plan, index, holding, store, stamps):
                found = {
                    number: part
                    for number, each in whole.enhancers.items()
                    if (part := stored_part(whole, each))
                }
                rest = {number: each for number, each in whole.enhancers.items() if number not in found}
                shared = _share_out(dataclasses.replace(whole, enhancers=rest), plan, index, workers.count)
                jobs += [*((task, task) for task in shared), (whole, Ready(found))]
                expected.update([*found, *(number for task in shared for number in task.enhancers)])
            yield from jobs

    done, told = 0.0, set()
    progress(done, total)
    for number, part in _parts(workers, tasks()):
        if isinstance(part.rows, Exception) and lacks_room(part.rows):
            raise EvalkitError(str(part.rows))
        speech, enhancer = (
            plan.grid[number // len(plan.enhancers)],
            plan.enhancers[number % len(plan.enhancers)],
        )
        for level, message in (each for each in part.messages if each not in told):
            told.add((level, message))
            log.log(level, "%s, %s: %s", speech.name, enhancer.info.name, message)
        parts[number].append(part)
        done = math.fsum([done, 1 / expected[number]])
        progress(round(done, 6), total)
        if len(parts[number]) == expected[number]:
            ended = [each.rows for each in parts.pop(number)]
            rows = {id: row for each in ended if isinstance(each, dict) for id, row in each.items()}
            yield Finished(
                number, speech, enhancer, rows, next((e for e in ended if isinstance(e, Exception)), None)
            )


def _whole_tasks(
    plan: Plan, index: int, holding: Holding | None, store: StoredWork, stamps: Stamps
) -> Iterator[Task]:
    """All the work of one test set and condition, as one task for each fold."""
    whole, first = plan.grid[index], index * len(plan.enhancers)
    for fold in plan.folds:
        spoken = [*whole.utterances, *(whole.context if plan.adapts else ())]
        if spoken := [each for each in spoken if fold.tests(each.speaker)]:
            units, recognizers = (
                units_of(spoken, plan.adapts),
                {each.info.name: each for each in fold.recognizers},
            )
            systems = dict(enumerate(fold.enhancers, first)), recognizers, plan.measures
            alignments, stamped = fold.alignments.get(whole.test_set, {}), stamps.of(whole, spoken, units)
            yield Task(whole.only(spoken), *systems, alignments, holding, store, units, stamped)


def _share_out(whole: Task, plan: Plan, index: int, workers: int) -> list[Task]:
    """Speakers are split first, so enhancers share the mixing."""
    if not (numbers := list(whole.enhancers)):
        return []
    spoken = [*whole.speech.utterances, *whole.speech.context]
    at_the_end = math.ceil(_LAST_TASKS * workers / (len(plan.grid) - index)) if workers > 1 else 1
    wanted = max(
        math.ceil(at_the_end / len(plan.folds)), math.ceil(len(spoken) * len(numbers) / _WORK_A_TASK)
    )
    split, tasks = split_by_speaker(spoken, wanted, whole.units), []
    twins: dict[object, list[int]] = {}
    for number, each in whole.enhancers.items():
        twins.setdefault((number,) if each.twin is None else each.twin, []).append(number)
    groups = min(len(twins), math.ceil(wanted / len(split)))
    for utterances in split:
        units = {each.id: whole.units[each.id] for each in utterances}
        task = dataclasses.replace(
            whole,
            speech=whole.speech.only(utterances),
            alignments={
                each.id: whole.alignments[each.id] for each in utterances if each.id in whole.alignments
            },
            units=units,
            stamps={unit: whole.stamps[unit] for unit in units.values() if unit in whole.stamps},
        )
        for group in range(groups):
            enhancers = {
                number: whole.enhancers[number] for own in [*twins.values()][group::groups] for number in own
            }
            tasks.append(dataclasses.replace(task, enhancers=enhancers))
    return tasks


def _parts(workers: Workers, jobs: Iterable[_Job]) -> Iterator[tuple[int, Part]]:
    """Each part with its cell's number. If a task kills its worker, its enhancers are tried one by one."""
    singly = []
    for task, result in workers.results(run_task, jobs):
        if not isinstance(result, Exception):
            yield from result.items()
        elif len(task.enhancers) > 1:
            singly += [dataclasses.replace(task, enhancers=dict([each])) for each in task.enhancers.items()]
        else:
            yield next(iter(task.enhancers)), Part(result)
    if singly:
        yield from _parts(workers, ((task, task) for task in singly))


def assemble_cell(plan: Plan, finished: Finished) -> Cell:
    """The same cell, to the last bit, however it was split and whichever part finished first.

    It is scored here, since Hub5 rules let a word go to another speaker's segment.
    """
    _, speech, enhancer, _, error = finished
    if error:
        raise error
    utterances, scorer = speech.utterances, plan.scorers[speech.test_set]
    ids, speakers, references = (
        [getattr(each, key) for each in utterances] for key in ("id", "speaker", "text")
    )
    rows = [finished.rows[id] for id in ids]
    recognitions = {
        name: _recognition(utterances, hypotheses_of(finished.rows, name), scorer)
        for name in enhancer.recognizers
    }
    symptoms = [
        own if isinstance(own := row.statistics.get(SYMPTOMS.name), Sequence) else None for row in rows
    ]
    failed = faults_of(finished.rows)
    measures = [
        each
        for each in plan.measures
        if each.name not in failed and any(each.name in row.statistics for row in rows)
    ]
    statistics = {each.name: [row.statistics.get(each.name) for row in rows] for each in measures}
    return Cell(
        speech.test_set,
        speech.condition,
        enhancer.info,
        scorer.name,
        digest(ids, speakers, references, [row.mixture for row in rows]),
        ids,
        speakers,
        references,
        recognitions,
        measures={each.name: list(map(each.value, statistics[each.name])) for each in measures},
        sums={each.name: sums for each in measures if each.reduce and (sums := _sums(statistics[each.name]))},
        weights={
            each.name: [each.weight(own) if isinstance(own, Sequence) else 0 for own in statistics[each.name]]
            for each in measures
            if each.weight
        },
        symptoms={
            name: [own[n] if own else None for own in symptoms]
            for n, name in enumerate(STORED)
            if any(symptoms)
        },
        seconds=[row.seconds for row in rows],
        clean=digest([row.reference for row in rows]) if any(row.reference for row in rows) else "",
        outputs=digest([row.output for row in rows]),
        groups=plan.grouping.of(speech),
        states=summarize_states(speakers, [row.state_sums for row in rows]),
        rescaled=sum(row.rescaled for row in rows),
        length_adjusted=sum(row.length_adjusted for row in rows),
        unit=plan.config.scoring.unit,
        normalization=plan.config.scoring.normalization,
    )


def _recognition(
    utterances: Sequence[Utterance], found: Mapping[str, Transcript], scorer: Scorer
) -> Recognition:
    counts, steps = scorer.score(utterances, found)
    own = [found.get(each.id) for each in utterances]
    words, substitutions, deletions, insertions = map(
        list, zip(*map(dataclasses.astuple, counts), strict=True)
    )
    times = [pack_times(each.times or ()) if each else "" for each in own]
    return Recognition(
        [each.text if each else None for each in own],
        *(words, substitutions, deletions, insertions),
        times=times if any(times) else None,
        alignments=None if steps is None else list(map(pack_steps, steps)),
    )


def faults_of(rows: Mapping[str, Row]) -> dict[str, str]:
    """By measure that failed in a cell: the cause in its first such utterance."""
    return {name: cause for id in sorted(rows, reverse=True) for name, cause in rows[id].faults.items()}


def hypotheses_of(rows: Mapping[str, Row], recognizer: str) -> dict[str, Transcript]:
    return {id: row.hypotheses[recognizer] for id, row in rows.items() if recognizer in row.hypotheses}


def _sums(statistics: Collection[object]) -> list[float]:
    return [
        math.fsum(column)
        for column in zip(*(each for each in statistics if isinstance(each, Sequence)), strict=True)
    ]
