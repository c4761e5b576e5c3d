"""A whole run, from its config to its stored results."""

import contextlib
import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalkit.config.compose import config_text
from evalkit.config.inputs import open_corpus
from evalkit.config.settings import Config
from evalkit.enhancers.external.adapter import close_all
from evalkit.errors import EvalkitError
from evalkit.execution.executors import job_count, plan_executor
from evalkit.execution.workers import Workers
from evalkit.logs import logging_to
from evalkit.results.folder import RESULTS, check_output, new_folder, publishing_run
from evalkit.results.records import Run
from evalkit.results.store import write_run
from evalkit.storage.files import write_text
from evalkit.storage.full_disk import explaining_full_disk
from evalkit.storage.output import OutputFolder, writing_to
from evalkit.storage.pruning import using
from evalkit.sweep.folds import plan_folds
from evalkit.sweep.plan import Plan, needs_of, plan_run
from evalkit.sweep.rows import plan_rows
from evalkit.sweep.runner import Progress, finish_cells, run_grid

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stored[T]:
    folder: Path
    run: Run
    report: T


@dataclass(frozen=True)
class Pending:
    scene: str
    enhancer: str
    state: str


def sweep(
    config: Config,
    progress: Progress = lambda done, total: None,
    report: Callable[[OutputFolder], Any] = lambda folder: None,
) -> Stored[Any]:
    """`report` adds to the staged run. Until it has, the folder holds its earlier run, if any."""
    if config.search:
        raise EvalkitError("search is for `evalkit tune`. To run these settings without one, add '~search'.")
    with session(config):
        plan = plan_run(config)
        out = config.out or new_folder(Path.cwd() / "runs", plan.corpus.name)
        with writing_to(out, RESULTS) as folder, logging_to(out / "log.txt"):
            with start_workers(plan) as workers:
                run = run_grid(plan, plan.systems.build(workers.mapper), workers, folder.stage, progress)
            write_text(folder.stage / "config.yaml", config_text(config))
            write_run(folder.stage, run)
            with publishing_run(folder, run) as target:
                stored = Stored(target.path, run, report(target))
            if stored.folder != out:
                log.warning(
                    "Cells failed, so %s keeps its earlier run. This one is in %s.", out, stored.folder
                )
    return stored


def train(config: Config) -> Mapping[Path, str]:
    """The kind of each model that the config's systems use, by its folder."""
    with session(config):
        executor = plan_executor(config.executor)
        systems = plan_folds(config, open_corpus(config), plan_rows(config))
        with executor.start(job_count(config.jobs), needs_of(systems)) as workers:
            models = systems.build(workers.mapper).models
    if not models:
        raise EvalkitError("None of these enhancers and recognisers needs training.")
    return models


def dry_run(config: Config, progress: Progress = lambda done, total: None) -> list[Pending]:
    """What is stored is keyed by the enhanced audio, so this mixes and enhances. It trains nothing."""
    with session(config):
        plan = plan_run(config)
        if not plan.systems.are_trained():
            rows = plan.systems.rows
            return [Pending(scene.name, row.info.name, "to do") for scene in plan.grid.scenes for row in rows]
        states = {}
        with start_workers(plan) as workers:
            for cell in finish_cells(plan, plan.systems.build(), workers, progress, dry_run=True):
                state = "to do" if any(outcome.unstored for outcome in cell.outcomes) else "stored"
                name = cell.contender.row.info.name
                states[cell.index] = Pending(
                    cell.scene.name, name, f"fails: {cell.error}" if cell.error else state
                )
    return [states[index] for index in sorted(states)]


def start_workers(plan: Plan) -> contextlib.AbstractContextManager[Workers]:
    return plan.executor.start(job_count(plan.config.jobs), needs_of(plan.systems, plan.grid.scenes))


@contextlib.contextmanager
def session(config: Config, purpose: str = RESULTS) -> Iterator[None]:
    if config.out and config.cache_folder.is_relative_to(config.out):
        check_output(config.out, purpose, config.cache_folder)
    # Users' code is loaded afresh for each run, since it may have been edited.
    close_all()
    try:
        with explaining_full_disk(config.out, config.cache_folder), using(config.cache_folder):
            yield
    finally:
        close_all()
