"""`evalkit tune`."""

import argparse
import shlex
from typing import TYPE_CHECKING

from evalkit.cli.settings import add_config_arguments, configs_of, in_own_folders
from evalkit.progress import progress_bar

if TYPE_CHECKING:
    from evalkit.config.settings import Config

_KEYS = """\
keys of a search:
  enhancers=[lsa]                       the one enhancer to tune
  'search.alpha=interval(0.5,0.99)'     also int(interval(0,3)), tag(log,interval(0.01,1)), range(0,10,2)
  search.gain=wiener,lsa                a list; lists alone are tried in full
  tune.objective=cdr                    the distortion ratio, or wer
  tune.trials=50

"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.epilog = f"{_KEYS}{parser.epilog}"


def main(arguments: argparse.Namespace) -> int:
    with in_own_folders(configs_of(arguments), arguments.multirun) as configs:
        for config in configs:
            _tune(config)
    return 0


def _tune(config: Config) -> None:
    from evalkit.config.spelling import as_typed
    from evalkit.sweep.tuning.outputs import TUNED, objective_name, stage_outputs
    from evalkit.sweep.tuning.search import search

    with progress_bar("trials") as progress:
        found = search(config, stage_outputs, progress)
    print(f"\n{objective_name(found)} on development speakers of {found.plan.corpus.title}:")
    print(f"  as given  {found.start:.4g}")
    print(f"  best      {found.best.value:.4g}  {as_typed(found.best.point or 'as given')}")
    print(f"\nTrials: {found.folder / 'trials.csv'}")
    print("The best of many trials flatters itself. To test it, add this to `evalkit run`:")
    print("  " + shlex.quote(f'enhancers=[noisy,"{found.folder / TUNED}"]'))
