"""`evalkit run`."""

import argparse
import sys
from typing import TYPE_CHECKING

from evalkit.cli.settings import add_config_arguments, configs_of, in_own_folders
from evalkit.progress import progress_bar

if TYPE_CHECKING:
    from evalkit.config.settings import Config
    from evalkit.results.results import Results

_AFTER_THE_DEMO = """
The demo's voices are synthetic, so its figures say nothing about real speech. Next:
  real speech (downloads AN4 and NOISEX-92):
    evalkit run corpus=an4 noise=noisex92 'snrs=[clean,10,0]'
  your own enhancer, a function denoise(samples, rate) in mine.py:
    evalkit run corpus=an4 'enhancers=[noisy,lsa_pro,mine.py:denoise]'
  your own test set, a CSV file with the columns id, audio, text and speaker:
    evalkit run corpus=manifest corpus.root=test.csv corpus.train=train.csv"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument(
        "--dry-run", action="store_true", help="list the cells to do, and what training would cost"
    )


def main(arguments: argparse.Namespace) -> int:
    configs = configs_of(arguments)
    if arguments.dry_run:
        for config in configs:
            _list_cells(config)
        return 0
    with in_own_folders(configs, arguments.multirun) as placed:
        failures = sum(_run(config) for config in placed)
    if any(config.corpus.get("name") == "demo" for config in configs) and not failures:
        print(_AFTER_THE_DEMO)
    return 1 if failures else 0


def _run(config: Config) -> int:
    from evalkit.sweep.run import run_sweep

    with progress_bar("cells") as progress:
        results = run_sweep(config, progress)
    return print_outcome(results)


def print_outcome(results: Results) -> int:
    """Returns the number of failures."""
    from evalkit.cli.report import print_summary

    print_summary(results)
    page = results.out / "report.html"
    print(f"\nReport: {page}" if page.exists() else f"\nResults: {results.out}")
    failures, finished = results.run.failures, len(results.run.cells)
    if failed := sum(not each.measure for each in failures):
        print(
            f"evalkit: error: {failed} of {failed + finished} cells failed, as told above.", file=sys.stderr
        )
    for name in dict.fromkeys(each.measure for each in failures if each.measure):
        print(f"evalkit: error: the measure {name} failed, as told above.", file=sys.stderr)
    return len(failures)


def _list_cells(config: Config) -> None:
    from evalkit.sweep.dry_run import dry_run

    with progress_bar("cells") as progress:
        cells, training = dry_run(config, progress)
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for (condition, enhancer), state in cells.items():
        print(f"{condition:{widths[0]}}  {enhancer:{widths[1]}}  {state}")
    stored = list(cells.values()).count("stored")
    print(f"{len(cells)} cells: {len(cells) - stored} to do, {stored} stored")
    if training:
        print(training)
