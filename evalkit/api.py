"""Run sweeps and load their results from Python."""

import contextlib
import dataclasses
import logging
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from evalkit.config.compose import compose
from evalkit.corpora.memory import in_memory, stored_for_now
from evalkit.errors import refuse_problems
from evalkit.logs import capture_log
from evalkit.progress import Progress, progress_bar, silent
from evalkit.report.results import RunResults, load_results
from evalkit.sweep.adding import add_to_run
from evalkit.sweep.run import run_sweep

type Folder = str | os.PathLike[str]


def run(*, progress: bool = True, config_dirs: Sequence[Folder] = (), **settings: Any) -> RunResults:
    """Mix, enhance, measure and recognise a grid, store it in `out`, and return its results.

    The keywords are the keys of `evalkit run`, and a group with options is a mapping. An entry of
    `enhancers`, `recognizers` or `measures` may be a function, a class or a callable object, alone or as the
    `name` of a mapping. `corpus`, and its `root` or `train`, may be speech in memory: a DataFrame or a list
    of mappings with `audio`, `rate` and `text`, and any other columns of a manifest.

    Parameters
    ----------
    progress
        Whether to show progress on standard error. Nothing else is printed: the run's log.txt has messages.
    config_dirs
        Folders of your own configs, as `--config-dir`.

    Raises
    ------
    EvalkitError
        For bad input, before any work. If cells failed, once the others have been stored and reported.
    """
    settings, speech = in_memory(settings)
    config = compose(settings, [Path(folder) for folder in config_dirs])
    with stored_for_now(speech, config.cache_folder) as manifests:
        config = dataclasses.replace(config, corpus=config.corpus | manifests)
        return _finished(lambda update: run_sweep(config, update), progress)


def add(folder: Folder, *, progress: bool = True, **settings: Any) -> RunResults:
    """Add `enhancers`, `measures`, `recognizers` or `by` to a finished run, as `evalkit add` does.

    Only what is new is computed. A run's own functions and speech in memory are not stored with it, so a run
    that needs them again cannot be added to.
    """
    return _finished(lambda update: add_to_run(Path(folder), settings, update), progress)


def load(*folders: Folder, baseline: str | None = None) -> RunResults:
    """Read stored runs or archives, with no corpus and no Kaldi. Several are joined.

    Parameters
    ----------
    folders
        Each run's `out`.
    baseline
        The enhancer to test the others against, in place of the first run's.
    """
    return load_results([Path(folder).expanduser() for folder in folders], baseline)


def _finished(work: Callable[[Progress], RunResults], progress: bool) -> RunResults:
    with (
        progress_bar("cells", with_stages=True) if progress else contextlib.nullcontext(silent) as update,
        capture_log(logging.NullHandler()),  # Or Python would print warnings. The run's log.txt has them.
    ):
        results = work(update)
    refuse_problems(
        f"Cells failed; the rest are in {results.out}", [each.message for each in results.run.failures]
    )
    return results
