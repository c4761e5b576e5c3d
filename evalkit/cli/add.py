"""`evalkit add`."""

import argparse
from pathlib import Path

from evalkit.progress import progress_bar

_EXAMPLES = """\
examples, from the folder in which the run was made:
  evalkit add runs/paper 'enhancers=[{folder:outputs/epoch90,label:Ours}]'
  evalkit add runs/paper 'measures=[estoi,dnsmos]' 'recognizers=[wav2vec2]' 'by=[duration]'
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    parser.add_argument("run", type=Path, metavar="RUN", help="a finished run's folder")
    parser.add_argument(
        "overrides", nargs="*", metavar="KEY=VALUE", help="enhancers, measures, recognizers or by"
    )


def main(arguments: argparse.Namespace) -> int:
    from evalkit.cli.run import print_outcome
    from evalkit.config.overrides import parse_overrides
    from evalkit.sweep.adding import add_to_run

    with progress_bar("cells") as progress:
        results = add_to_run(arguments.run, parse_overrides(arguments.overrides)[0], progress)
    return int(print_outcome(results) > 0)
