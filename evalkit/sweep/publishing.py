"""Complete a run whose cells are done, and bring it and its report to their folder."""

import dataclasses
import logging
from collections.abc import Callable, Sequence
from pathlib import Path

from evalkit.config.compose import config_text
from evalkit.config.settings import Config
from evalkit.logs import logging_to
from evalkit.report.results import RunResults, load_results
from evalkit.report.write import stage_report
from evalkit.results.folder import RESULTS, publishing_run
from evalkit.results.records import Run
from evalkit.results.store import read_run, write_run
from evalkit.storage.files import write_text
from evalkit.storage.output import writing_to
from evalkit.sweep.examples import keep_examples
from evalkit.sweep.plan import Plan
from evalkit.sweep.storing import Site

log = logging.getLogger(__name__)


def with_examples(
    stage: Path, run: Run, plans: Sequence[Plan], site: Site, earlier: Path | None = None
) -> RunResults:
    """Complete a run whose cells are in `stage`."""
    write_run(stage, run)
    results = load_results([stage])
    write_run(stage, dataclasses.replace(run, examples=keep_examples(results, plans, site, earlier)))
    results.relocate(stage, read_run(stage))  # As a reader finds it: JSON turns tuples into lists.
    return results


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
