"""`evalkit align`."""

import argparse

from evalkit.cli.settings import add_config_arguments, configs_of, in_own_folders


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)


def main(arguments: argparse.Namespace) -> int:
    from evalkit.sweep.alignment import write_alignments

    with in_own_folders(configs_of(arguments), arguments.multirun) as configs:
        for config in configs:
            print(*write_alignments(config), sep="\n")
    return 0
