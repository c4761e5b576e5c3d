"""What surrounds a run. It is quick to load, so that workers start early."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from evalkit.config.settings import Config
from evalkit.execution.executors import LocalExecutor, job_count, plan_executor
from evalkit.execution.plugins.plugin import close_all
from evalkit.execution.workers import Workers
from evalkit.results.folder import RESULTS, check_output
from evalkit.storage.full_disk import explaining_full_disk
from evalkit.storage.pruning import using


@contextlib.contextmanager
def session(config: Config, purpose: str = RESULTS) -> Iterator[None]:
    """Holds the cache, and ends users' code before and after, since it may have been edited."""
    if config.out and config.cache_folder.is_relative_to(config.out):
        check_output(config.out, purpose, config.cache_folder)
    close_all()
    try:
        with explaining_full_disk(config.out, config.cache_folder), using(config.cache_folder):
            yield
    finally:
        close_all()


@contextlib.contextmanager
def early_workers(config: Config) -> Iterator[Workers | None]:
    """Local ones, which load their libraries while the run is planned. A cluster's need the plan."""
    if not isinstance(executor := plan_executor(config.executor), LocalExecutor):
        yield None
        return
    # Other entries may hold a user's objects.
    named = [each for each in config.recognizers if isinstance(each, str)]
    preload = functools.partial(_warm_up, named, config.config_dirs)
    with executor.start(job_count(config.jobs), preload=preload) as workers:
        yield workers


def _warm_up(recognizers: Sequence[str], config_dirs: Sequence[Path]) -> None:
    """Load the libraries and the compiled code that nearly every task needs."""
    import evalkit.sweep.clips
    import evalkit.sweep.work  # noqa: F401
    from evalkit.features.kaldi import mfcc
    from evalkit.recognizers.resolve import load_kind

    mfcc(np.zeros(400, np.float32), 8000)
    for name in recognizers:
        load_kind(name, config_dirs)
