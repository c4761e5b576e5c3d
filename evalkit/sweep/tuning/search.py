"""Run a search: each trial is the run's grid for one setting of the enhancer, on development speakers."""

import dataclasses
import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from statistics import fmean

from evalkit.config.compose import config_text
from evalkit.config.settings import Config
from evalkit.config.spelling import as_typed
from evalkit.enhancers.enhancer import Enhancer
from evalkit.enhancers.resolve import resolve_enhancer
from evalkit.errors import EvalkitError
from evalkit.execution.workers import ExecutorError, Workers
from evalkit.measures.rates import error_rate
from evalkit.measures.signal_quality import CDR, MEASURES
from evalkit.progress import Progress, silent
from evalkit.results.records import Cell
from evalkit.storage.digests import digest
from evalkit.storage.files import read_text, write_text
from evalkit.storage.output import OutputFolder, check_folder, writing_to
from evalkit.storage.stored_work import code_digest
from evalkit.sweep.cells import assemble_cell, finish_cells
from evalkit.sweep.plan import Plan, plan_run, start_workers
from evalkit.sweep.session import session
from evalkit.sweep.systems import prepare_folds
from evalkit.sweep.tuning.space import Point, Space, read_space, with_point

log = logging.getLogger(__name__)

_PURPOSE = "search"
_STATE = "search.json"
_UNFINISHED = ".evalkit-trials.json"
"""The trials of a search that has not ended. They wait here, so that an earlier search stays whole."""


@dataclass(frozen=True)
class Trial:
    point: Point
    value: float | None
    error: str = ""


@dataclass(frozen=True)
class Search:
    plan: Plan
    space: Space
    folder: Path
    start: float
    """The objective with the enhancer as it was given."""
    trials: list[Trial]

    @property
    def best(self) -> Trial:
        """The start, unless a trial beat it."""
        tried = [Trial({}, self.start), *(trial for trial in self.trials if trial.value is not None)]
        return min(tried, key=lambda trial: trial.value or 0.0)


def search(config: Config, stage: Callable[[Search, OutputFolder], None], progress: Progress) -> Search:
    """`stage` adds the files that are published with the trials."""
    config, space = _for_search(config), read_space(config.search or {})
    # The same command finds its own trials again.
    settings = dataclasses.replace(config, tune=config.tune.objective, jobs=None, executor={})  # type: ignore[arg-type]
    out = config.out or Path.cwd() / "runs" / f"tune_{digest(config_text(settings))[:8]}"
    check_folder(out, _PURPOSE)
    with session(config, _PURPOSE):
        plan = plan_run(dataclasses.replace(config, out=None))
        if not plan.enhancers[0].gives_audio:
            raise EvalkitError(
                f"{plan.enhancers[0].info.name} has no parameters to search: `models` sets its size."
            )
        for extreme in space.extremes():
            _enhancer_at(plan, extreme)
        with writing_to(out, _PURPOSE) as folder:
            with start_workers(plan.folds, plan.grid) as workers:
                cells = _cells(plan, plan.enhancers[0], workers)
                start = _objective(config, cells)
                # The cells stand for the speech, the noise, the models and the enhancer's code.
                key = digest(cells, repr(space), config.tune.objective, config.seed, code_digest("evalkit"))
                trials = _stored_trials(out, key, lambda point: _try(plan, point, workers))
                grid = space.grid(config.tune.trials)
                total = len(grid) if grid else config.tune.trials
                while point := _next_point(space, grid, trials, total, config.seed):
                    progress(len(trials), total)
                    trials.append(_try(plan, point, workers))
                    _write_trials(out / _UNFINISHED, key, trials)
                    _tell(trials, total, config)
            if all(trial.value is None for trial in trials):
                raise EvalkitError(f"Every trial failed. The first: {trials[0].error}")
            found = Search(plan, space, out, start, trials)
            write_text(folder.stage / "config.yaml", config_text(config))
            _write_trials(folder.stage / _STATE, key, trials)
            stage(found, folder)
            folder.publish()
            (out / _UNFINISHED).unlink(missing_ok=True)
    return found


def _for_search(config: Config) -> Config:
    if config.split not in ("test", "dev"):
        raise EvalkitError(
            f"A search uses development speakers only, so split={config.split} does not apply."
        )
    if len(config.enhancers) != 1:
        raise EvalkitError("Name the one enhancer to tune, as in enhancers=[lsa].")
    recognizers = config.recognizers if config.tune.objective == "wer" else ()
    if config.tune.objective == "wer" and not recognizers:
        raise EvalkitError("tune.objective=wer needs a recogniser, as in recognizers=[gmm].")
    unused = {"test_sets": None, "states": None, "only": None, "measures": (), "examples": 0, "ctm": False}
    return dataclasses.replace(config, split="dev", recognizers=recognizers, baseline="noisy", **unused)  # type: ignore[arg-type]


def _enhancer_at(plan: Plan, point: Point) -> Enhancer:
    config = plan.config
    enhancer = resolve_enhancer(
        with_point(config.enhancers[0], point), config.config_dirs, config.noise_estimate
    )
    enhancer.check(plan.folds[0].store, plan.corpus.rate)
    return enhancer


def _next_point(
    space: Space, grid: Sequence[Point] | None, trials: Sequence[Trial], total: int, seed: int
) -> Point | None:
    if grid:
        return next((point for point in grid if all(trial.point != point for trial in trials)), None)
    return space.suggest([(each.point, each.value) for each in trials], seed) if len(trials) < total else None


def _try(plan: Plan, point: Point, workers: Workers) -> Trial:
    try:
        return Trial(point, _objective(plan.config, _cells(plan, _enhancer_at(plan, point), workers)))
    except ExecutorError:
        raise
    except EvalkitError as error:
        return Trial(point, None, str(error))


def _cells(plan: Plan, enhancer: Enhancer, workers: Workers) -> list[Cell]:
    plan = dataclasses.replace(plan, folds=[dataclasses.replace(plan.folds[0], enhancers=[enhancer])])
    prepare_folds(plan.folds, workers.mapper)
    return [
        assemble_cell(plan, each) for each in sorted(finish_cells(plan, workers, silent), key=itemgetter(0))
    ]


def _objective(config: Config, cells: Sequence[Cell]) -> float:
    """Over the noisy cells, as in a report's ranking."""
    cells = [cell for cell in cells if cell.condition.noisy] or cells
    if config.tune.objective == "wer":
        found = [each for cell in cells for each in cell.recognitions.values()]
        errors = sum(sum(each.substitutions + each.deletions + each.insertions) for each in found)
        if not (words := sum(sum(each.words) for each in found)):
            raise EvalkitError("WER is undefined: the development set's references have no words.")
        return error_rate(errors, words)
    ratios = [ratio for cell in cells if (ratio := MEASURES[CDR].value(cell.sums.get(CDR))) is not None]
    if len(ratios) < len(cells):
        raise EvalkitError(
            "The distortion ratio is undefined: the development set has no clean speech to compare."
        )
    return fmean(ratios)


def _write_trials(path: Path, key: str, trials: Sequence[Trial]) -> None:
    write_text(path, json.dumps({"key": key, "trials": [vars(each) for each in trials]}))


def _read_trials(path: Path) -> tuple[str, list[Trial]]:
    try:
        stored = json.loads(read_text(path))
        return str(stored["key"]), [Trial(**each) for each in stored["trials"]]
    except ValueError, TypeError, KeyError:
        raise EvalkitError(f"{path} is damaged. Remove it to start again.") from None


def _stored_trials(out: Path, key: str, retry: Callable[[Point], Trial]) -> list[Trial]:
    by_key = dict(_read_trials(out / name) for name in (_STATE, _UNFINISHED) if (out / name).is_file())
    if not by_key:
        return []
    trials = by_key.get(key, [])
    # An edit to a user's weights may not show at the starting point, so the best and the last are run again.
    done = [trial for trial in trials if trial.value is not None]
    checked = [min(done, key=lambda trial: trial.value or 0.0), done[-1]] if done else trials
    if trials and all(retry(trial.point) == trial for trial in checked):
        log.info("Going on after %d trials.", len(trials))
        return trials
    log.info(
        "The settings, code or data have changed since the trials in %s, so the search starts again.", out
    )
    return []


def _tell(trials: Sequence[Trial], total: int, config: Config) -> None:
    last = trials[-1]
    result = f"failed: {last.error}" if last.value is None else f"{config.tune.objective} {last.value:.4g}"
    shown = {
        key: float(f"{value:.4g}") if isinstance(value, float) else value for key, value in last.point.items()
    }
    log.info("Trial %d of %d, %s: %s", len(trials), total, as_typed(shown), result)
