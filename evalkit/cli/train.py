"""`evalkit train`."""

import argparse

from evalkit.cli.settings import add_config_arguments, configs_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)


def main(arguments: argparse.Namespace) -> int:
    from evalkit.sweep.train import train

    for config in configs_of(arguments):
        for folder, kind in train(config).items():
            print(f"{kind:12}{folder}")
    return 0
