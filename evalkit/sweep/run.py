"""A whole run, from its config to its stored results and their report."""

import dataclasses
import logging
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from evalkit.config.compose import config_text
from evalkit.config.settings import Config
from evalkit.errors import EvalkitError
from evalkit.execution.workers import Workers
from evalkit.logs import logging_to, recording_log
from evalkit.progress import Progress, silent
from evalkit.results.folder import RESULTS, new_folder, publishing_run
from evalkit.results.records import Run
from evalkit.results.store import read_run, write_run
from evalkit.storage.files import write_text
from evalkit.storage.output import writing_to
from evalkit.storage.stored_work import NotStoredError
from evalkit.sweep.cells import finish_cells
from evalkit.sweep.plan import Plan, early_workers, plan_run, session, start_workers
from evalkit.sweep.storing import Site, store_plan, working
from evalkit.sweep.systems import prepare_if_stored

if TYPE_CHECKING:
    from evalkit.report.results import RunResults

log = logging.getLogger(__name__)


def run_sweep(config: Config, progress: Progress = silent) -> RunResults:
    """What `evalkit run` and `evalkit.run` do. A cell that fails is recorded, and the others go on."""
    if config.search:
        raise EvalkitError("search is for `evalkit tune`. To run these settings without one, add '~search'.")
    with session(config), early_workers(config) as early:
        import evalkit.report.results  # noqa: F401  # Slow, so it loads while the workers start.

        with recording_log() as said:
            plan = with_choices(plan_run(config), early, progress)
        out = config.out or new_folder(Path.cwd() / "runs", plan.corpus.name)

        def store(stage: Path) -> RunResults:
            with working(plan, early) as site:
                return with_examples(stage, store_plan(plan, stage, site, progress), [plan], site)

        return publish(plan.config, out, said, store)


def with_examples(
    stage: Path, run: Run, plans: Sequence[Plan], site: Site, earlier: Path | None = None
) -> RunResults:
    """Complete a run whose cells are in `stage`."""
    from evalkit.report.results import load_results
    from evalkit.sweep.examples import keep_examples

    write_run(stage, run)
    results = load_results([stage])
    write_run(stage, dataclasses.replace(run, examples=keep_examples(results, plans, site, earlier)))
    results.relocate(stage, read_run(stage))  # As a reader finds it: JSON turns tuples into lists.
    return results


def with_choices(plan: Plan, early: Workers | None, progress: Progress) -> Plan:
    """With only the best value of each list, if the config says where to choose it."""
    if (config := plan.config).choose is None:
        return plan
    from evalkit.report.results import load_results
    from evalkit.sweep.choosing import DEVELOPMENT, development_config, with_best_values

    if config.choose != DEVELOPMENT:
        return with_best_values(plan, load_results([Path(config.choose).expanduser()]))
    with tempfile.TemporaryDirectory() as folder:
        trial = plan_run(development_config(plan), lambda rows: [each for each in rows if each.info.varied])
        with working(trial, early) as site:
            write_run(Path(folder), store_plan(trial, Path(folder), site, progress))
        return with_best_values(plan, load_results([Path(folder)]))


def publish(
    config: Config,
    out: Path,
    said: Sequence[tuple[int, str]],
    store: Callable[[Path], RunResults],
    earlier: Run | None = None,
) -> RunResults:
    """`store` writes a run in a folder. That and its report reach `out` together.

    `said` was logged beforehand. If it adds to an `earlier` run, only newly failed cells keep it from `out`.
    """
    from evalkit.report.write import stage_report

    with writing_to(out, RESULTS) as folder, logging_to(out / "log.txt", said):
        results = store(folder.stage)
        run = results.run
        write_text(folder.stage / "config.yaml", config_text(config))
        failures = [
            each for each in run.failures if not earlier or not (each.measure or each in earlier.failures)
        ]
        with publishing_run(folder, dataclasses.replace(run, failures=failures)) as target:
            results.relocate(target.stage, run)
            stage_report(results, target, config.cache, config.report)
        if target.path != out:
            log.warning("Cells failed, so %s keeps its earlier run. This one is in %s.", out, target.path)
    results.relocate(target.path, run)
    return results


def dry_run(config: Config, progress: Progress = silent) -> tuple[dict[tuple[str, str], str], str | None]:
    """The state of each cell, by its folder's name and its enhancer, and what any training would cost.

    What is stored is keyed by the enhanced audio, so this may mix and enhance. It trains nothing.
    """
    with session(config):
        plan = plan_run(config)
        states = {(mixed.name, each.info.name): "to do" for mixed in plan.grid for each in plan.enhancers}
        if cost := prepare_if_stored(plan.folds):
            return states, cost
        with start_workers(plan.folds, plan.grid) as workers:
            for _, speech, enhancer, _, error in finish_cells(plan, workers, progress, dry_run=True):
                if not isinstance(error, NotStoredError):
                    states[speech.name, enhancer.info.name] = f"fails: {error}" if error else "stored"
    return states, None
