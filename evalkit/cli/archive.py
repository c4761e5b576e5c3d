"""`evalkit archive`."""

import argparse
from pathlib import Path

_PURPOSE = "archive"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="a run's folder")
    parser.add_argument("out", type=Path, metavar="OUT", help="a new folder, or an earlier archive")


def main(arguments: argparse.Namespace) -> int:
    from evalkit.report.results import load_results
    from evalkit.report.write import stage_brief
    from evalkit.results.archive import archive_run
    from evalkit.storage.output import check_folder, writing_to

    check_folder(arguments.out, _PURPOSE)
    load_results([arguments.run])  # A damaged run is refused before anything is written.
    with writing_to(arguments.out, _PURPOSE) as folder:
        archive_run(arguments.run, folder.stage)
        stage_brief(load_results([folder.stage]), folder)
        folder.publish()
    print(f"Archive: {arguments.out}")
    return 0
