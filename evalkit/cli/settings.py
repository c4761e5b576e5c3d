"""The Hydra arguments of the commands that take a config."""

import argparse
import contextlib
import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evalkit.config.settings import Config

KEYS = """\
common keys (`--cfg job` shows them all):
  corpus=an4  data=DIR      the test speech, and the folder that holds corpora by name
  noise=noisex92            where noises come from: generated, noisex92, folder
  noises=[white,f16]        which of them
  snrs=[clean,10,0]         in dB
  enhancers=[noisy,lsa_pro,mine.py:denoise]
  recognizers=[gmm,dnn,smbr]
  noise_estimate=oracle     let trackers hear the true noise
  limit=40  jobs=2  seed=1  rate=16000  out=DIR  cache=DIR
"""


def add_config_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = KEYS
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="Hydra overrides")
    parser.add_argument("-m", "--multirun", action="store_true", help="one run for each value of KEY=A,B")
    parser.add_argument("-c", "--cfg", choices=["job"], help="print the config and stop")
    parser.add_argument("-cd", "--config-dir", type=Path, metavar="DIR", help="a folder of your own configs")
    parser.add_argument("-cn", "--config-name", default="config", metavar="NAME", help="the primary config")


def configs_of(arguments: argparse.Namespace) -> list[Config]:
    """One for each run, all checked before the first starts. None if they were only to be printed."""
    # Imported here so that --help answers at once.
    from evalkit.config.compose import compose, config_text
    from evalkit.config.overrides import parse_overrides

    folders = [arguments.config_dir] if arguments.config_dir else []
    runs = parse_overrides(arguments.overrides, arguments.multirun)
    configs = [compose(changes, folders, arguments.config_name) for changes in runs]
    if arguments.cfg:
        print("---\n".join(map(config_text, configs)), end="")
        return []
    return configs


@contextlib.contextmanager
def in_own_folders(configs: Sequence[Config], multirun: bool) -> Iterator[Sequence[Config]]:
    """As in Hydra, the runs of a multirun go into numbered folders."""
    from evalkit.results.folder import holding_multirun, new_folder

    if not multirun:
        yield configs
        return
    unnamed = any(config.out is None for config in configs)
    default = new_folder(Path.cwd() / "runs", "multirun") if unnamed else Path()
    folders = [(config.out or default) / str(number) for number, config in enumerate(configs)]
    with holding_multirun(folders):
        yield [dataclasses.replace(config, out=out) for config, out in zip(configs, folders, strict=True)]


def are_overrides(words: Sequence[str]) -> bool:
    """Whether a command was given a corpus by its keys, and not files."""
    return bool(words) and all("=" in word and not Path(word).exists() for word in words)


def config_of(overrides: Sequence[str]) -> Config:
    from evalkit.config.compose import compose
    from evalkit.config.overrides import parse_overrides

    return compose(parse_overrides(overrides)[0])
