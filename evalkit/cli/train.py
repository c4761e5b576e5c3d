"""`evalkit train`."""

import argparse

from evalkit.cli.settings import add_config_arguments, configs_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument("--dry-run", action="store_true", help="only say what training would cost")


def main(arguments: argparse.Namespace) -> int:
    from evalkit.sweep.train import train, training_cost

    for config in configs_of(arguments):
        if arguments.dry_run:
            print(training_cost(config))
            continue
        for folder, kind in train(config).items():
            print(f"{kind:14}{folder}")
    return 0
