"""Run a sweep from Python."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from evalkit.config.compose import changes_of, compose
from evalkit.config.settings import Config
from evalkit.errors import refuse_problems
from evalkit.report.results import Results, load_results
from evalkit.report.write import stage_report
from evalkit.storage.output import OutputFolder
from evalkit.sweep.runner import Progress
from evalkit.sweep.sweep import Stored, sweep


@dataclass(frozen=True)
class RunResult:
    wer: pd.DataFrame
    """As wer.csv."""
    distortion: pd.DataFrame
    """As distortion.csv."""
    out: Path
    """The folder with report.html and the rest."""


def run(**settings: Any) -> RunResult:
    """Run a grid and write its report. The keywords are the keys of `evalkit run`.

    A group with options is a mapping, and an enhancer or recogniser may be a function:

    >>> run(corpus={"name": "manifest", "root": "test.csv"}, enhancers=["noisy", denoise])  # doctest: +SKIP

    Raises `EvalkitError` for bad input, and if a cell failed, once the others have been stored and reported.
    """
    stored = run_and_report(compose(changes_of(settings)))
    refuse_problems(
        f"Cells failed; the rest are in {stored.folder}", [f.message for f in stored.run.failures]
    )
    return RunResult(stored.report.wer, stored.report.distortion, stored.folder)


def run_and_report(config: Config, progress: Progress = lambda done, total: None) -> Stored[Results]:
    """What `evalkit run` and `evalkit.run` do. The run and its report reach their folder together."""

    def report(folder: OutputFolder) -> Results:
        results = load_results([folder.stage])
        stage_report(results, folder, config.cache)
        return results

    return sweep(config, progress, report)
