"""What a run would have to do."""

from evalkit.config.settings import Config
from evalkit.progress import Progress, silent
from evalkit.storage.stored_work import NotStoredError
from evalkit.sweep.cells import finish_cells
from evalkit.sweep.plan import plan_run, start_workers
from evalkit.sweep.session import session
from evalkit.sweep.systems import prepare_if_stored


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
