"""Write a run's mixtures to disk, for an enhancer or recogniser that runs elsewhere."""

from collections.abc import Callable
from pathlib import Path

from evalkit.corpora.export import export_audio
from evalkit.enhancers.external.folder import CONTEXT_SUFFIX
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
    parts = [(scene.name, scene.mixer, scene.utterances) for scene in scenes]
    parts += [(scene.name + CONTEXT_SUFFIX, scene.mixer, scene.context) for scene in scenes if scene.context]
    for done, (name, mixer, utterances) in enumerate(parts):
        progress(done, len(parts))
        mixtures = ((each, mixer(each).samples) for each in utterances)
        export_audio(config.out / name, mixtures, mixer.rate, purpose=_PURPOSE)
    write_text(config.out / "config.yaml", config_text(config))
    return [config.out / name for name, _, _ in parts]
