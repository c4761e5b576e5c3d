"""`evalkit run`."""

import argparse
import sys
from collections import Counter
from typing import TYPE_CHECKING

from evalkit.cli.settings import add_config_arguments, configs_of, in_own_folders
from evalkit.progress import progress_bar

if TYPE_CHECKING:
    from evalkit.config.settings import Config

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
    parser.add_argument("--dry-run", action="store_true", help="list the cells to do and those stored")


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
    from evalkit.api import run_and_report
    from evalkit.cli.report import print_summary

    with progress_bar("cells") as progress:
        stored = run_and_report(config, progress)
    print_summary(stored.report)
    print(f"\nReport: {stored.folder / 'report.html'}")
    failed, finished = len(stored.run.failures), len(stored.run.cells)
    if failed:
        print(
            f"evalkit: error: {failed} of {failed + finished} cells failed, as told above.", file=sys.stderr
        )
    return failed


def _list_cells(config: Config) -> None:
    from evalkit.sweep.sweep import dry_run

    with progress_bar("cells") as progress:
        cells = dry_run(config, progress)
    scene_width = max(len(cell.scene) for cell in cells)
    enhancer_width = max(len(cell.enhancer) for cell in cells)
    for cell in cells:
        print(f"{cell.scene:{scene_width}}  {cell.enhancer:{enhancer_width}}  {cell.state}")
    states = Counter(cell.state for cell in cells)
    print(f"{len(cells)} cells: {len(cells) - states['stored']} to do, {states['stored']} stored")
