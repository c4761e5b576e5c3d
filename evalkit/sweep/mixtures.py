"""Write a run's mixtures to disk, for an enhancer or recogniser that runs elsewhere."""

from collections.abc import Callable
from pathlib import Path

from evalkit.corpora.export import export_audio
from evalkit.errors import EvalkitError
from evalkit.files import write_text
from evalkit.results.folder import check_folder, claim_folder
from evalkit.sweep.compose import config_text
from evalkit.sweep.config import Config
from evalkit.sweep.grid import plan_grid
from evalkit.sweep.material import open_corpus

_PURPOSE = "mixtures"


def write_mixtures(config: Config, progress: Callable[[float, int], None]) -> list[Path]:
    """One Kaldi data directory for each test set and condition."""
    if config.out is None:
        raise EvalkitError("Name a folder for the mixtures: out=DIR.")
    check_folder(config.out, _PURPOSE)
    scenes = plan_grid(config, open_corpus(config)).scenes
    claim_folder(config.out, _PURPOSE)
    for done, scene in enumerate(scenes):
        progress(done, len(scenes))
        mixtures = ((each, scene.mixer(each).samples) for each in scene.utterances)
        export_audio(config.out / scene.name, mixtures, scene.mixer.rate, purpose=_PURPOSE)
    write_text(config.out / "config.yaml", config_text(config))
    return [config.out / scene.name for scene in scenes]
