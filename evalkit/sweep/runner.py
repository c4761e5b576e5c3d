"""Run a planned grid and store its results."""

import dataclasses
import itertools
import logging
import math
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from evalkit.corpora.records import Utterance
from evalkit.errors import EvalkitError
from evalkit.execution.workers import Workers
from evalkit.results.records import Failure, Run
from evalkit.results.store import write_cell
from evalkit.storage.full_disk import lacks_room
from evalkit.storage.stored_work import StoredWork
from evalkit.sweep.cells import assemble_cell, transcripts_of
from evalkit.sweep.ctm import file_stem, write_ctm
from evalkit.sweep.examples import Examples, choose_examples
from evalkit.sweep.grid import Scene
from evalkit.sweep.plan import Plan
from evalkit.sweep.provenance import describe_run
from evalkit.sweep.systems import Contender, Systems
from evalkit.sweep.task import Outcome, Task, run_task
from kaldi_bridge import KaldiError

log = logging.getLogger(__name__)

Progress = Callable[[float, int], None]
"""Called with the cells done, parts of cells included, and the cells in all."""


@dataclass(frozen=True)
class Finished:
    """A cell whose tasks have all ended."""

    index: int
    """Its place in the grid."""
    scene: Scene
    contender: Contender
    outcomes: list[Outcome]
    error: Exception | None


def finish_cells(
    plan: Plan, systems: Systems, workers: Workers, progress: Progress, dry_run: bool = False
) -> Iterator[Finished]:
    cells = [(scene, contender) for scene in plan.grid.scenes for contender in systems.contenders]
    examples = choose_examples(plan.grid.scenes, 0 if dry_run else plan.config.examples)
    parts: dict[int, int] = {}

    def tasks_of(index: int) -> list[tuple[int, Task]]:
        scene, contender = cells[index]
        # The last cells are split finer, so that no worker idles while another ends the run.
        ending = len(cells) - index <= workers.count
        context = scene.context if any(listener.adapts for listener in contender.listeners) else ()
        pieces = list(contender.share_out([*scene.utterances, *context], workers.count if ending else 1))
        parts[index] = len(pieces)
        return [(index, task_of(scene, *piece)) for piece in pieces]

    def task_of(scene: Scene, contender: Contender, utterances: list[Utterance]) -> Task:
        unscored = {each.id for each in scene.context}
        aligned = ((each.id, systems.states.get((scene.test_set.name, each.id))) for each in utterances)
        return Task(
            scene=scene.name,
            mixer=scene.mixer,
            utterances=[each for each in utterances if each.id not in unscored],
            context=[each for each in utterances if each.id in unscored],
            clean={each.id: scene.clean[each.id] for each in utterances if each.id in scene.clean},
            row=contender.row,
            listeners=contender.listeners,
            states={name: stays for name, stays in aligned if stays},
            timed=plan.config.ctm or plan.scorers[scene.test_set.name].needs_times,
            measures=plan.config.measures,
            keep=examples.get(scene.name, frozenset()),
            store=StoredWork(plan.config.cache_folder),
            dry_run=dry_run,
        )

    def tasks() -> Iterator[tuple[int, Task]]:
        # All enhancers take the same speakers in turn, so that a worker mixes them once.
        for first in range(0, len(cells), len(systems.contenders)):
            column = map(tasks_of, range(first, first + len(systems.contenders)))
            yield from filter(None, itertools.chain(*itertools.zip_longest(*column)))

    done = 0.0
    progress(done, len(cells))
    results: dict[int, list[Outcome | Exception]] = defaultdict(list)
    for index, result in workers.results(run_task, tasks()):
        if isinstance(result, Exception) and lacks_room(result):
            raise EvalkitError(str(result))
        results[index].append(result)
        done = math.fsum([done, 1 / parts[index]])
        progress(round(done, 6), len(cells))
        if len(results[index]) == parts[index]:
            ended = results.pop(index)
            outcomes = [each for each in ended if isinstance(each, Outcome)]
            error = next((each for each in ended if isinstance(each, Exception)), None)
            yield Finished(index, *cells[index], outcomes, error)


def run_grid(plan: Plan, systems: Systems, workers: Workers, out: Path, progress: Progress) -> Run:
    """A cell that fails is recorded as such, and the others go on."""
    files: dict[int, str] = {}
    failures: dict[int, Failure] = {}
    examples = Examples(out)
    told: set[tuple[int, str]] = set()
    decoded = 0
    for cell in finish_cells(plan, systems, workers, progress):
        scene, row = cell.scene, cell.contender.row
        for message in (each for outcome in cell.outcomes for each in outcome.messages if each not in told):
            told.add(message)
            log.log(message[0], "%s, %s: %s", scene.name, row.info.name, message[1])
        try:
            if cell.error:
                raise cell.error
            scorer = plan.scorers[scene.test_set.name]
            record = assemble_cell(scene, row.info, scorer, plan.config.measures, cell.outcomes)
        except Exception as error:
            failures[cell.index] = Failure(scene.test_set.name, scene.condition, row.info, _cause(error))
            log.warning("%s, %s failed: %s", scene.name, row.info.name, failures[cell.index].message)
            continue
        files[cell.index] = write_cell(out, record)
        decoded += any(outcome.decoded for outcome in cell.outcomes)
        for outcome in cell.outcomes:
            examples.add(scene, row, cell.index, outcome)
        for recognizer in record.recognitions if plan.config.ctm else ():
            heard = transcripts_of(recognizer, cell.outcomes)
            if any(transcript.times is not None for transcript in heard.values()):
                name = f"ctm/{scene.name}/{file_stem(row.info.name, recognizer)}"
                write_ctm(out, name, scene.test_set, heard)
    if systems.recognizers:
        log.info("Cells decoded: %d. Taken from the cache: %d.", decoded, len(files) - decoded)
    return dataclasses.replace(
        describe_run(plan, systems),
        cells=[files[index] for index in sorted(files)],
        failures=[failures[index] for index in sorted(failures)],
        examples=examples.stored(),
    )


def _cause(error: Exception) -> str:
    if isinstance(error, EvalkitError | KaldiError | OSError):
        return str(error)
    # A fault of evalkit's own: whoever reports it needs the whole trace.
    return "".join(traceback.format_exception(error))
