"""A whole run, from its config to its stored results and their report."""

from pathlib import Path
from typing import TYPE_CHECKING

from evalkit.config.settings import Config
from evalkit.errors import EvalkitError
from evalkit.logs import recording_log
from evalkit.progress import Progress, silent
from evalkit.results.folder import new_folder
from evalkit.sweep.session import early_workers, session

if TYPE_CHECKING:
    from evalkit.report.results import RunResults


def run_sweep(config: Config, progress: Progress = silent) -> RunResults:
    """What `evalkit run` and `evalkit.run` do. A cell that fails is recorded, and the others go on."""
    if config.search:
        raise EvalkitError("search is for `evalkit tune`. To run these settings without one, add '~search'.")
    with session(config), early_workers(config) as early:
        # These are slow to load, so the workers do the same meanwhile.
        from evalkit.sweep.choosing import with_choices
        from evalkit.sweep.plan import plan_run
        from evalkit.sweep.publishing import publish, with_examples
        from evalkit.sweep.storing import store_plan, working

        with recording_log() as said:
            plan = with_choices(plan_run(config), early, progress)
        out = config.out or new_folder(Path.cwd() / "runs", plan.corpus.name)

        def store(stage: Path) -> RunResults:
            with working(plan, early) as site:
                return with_examples(stage, store_plan(plan, stage, site, progress), [plan], site)

        return publish(plan.config, out, said, store)
