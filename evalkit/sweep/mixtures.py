"""Write a run's mixtures to disk, for an enhancer or recogniser that runs elsewhere."""

from collections.abc import Callable
from pathlib import Path

from evalkit.config.compose import config_text
from evalkit.config.inputs import open_corpus
from evalkit.config.settings import Config
from evalkit.corpora.export import exporting, stage_audio
from evalkit.enhancers.external.folder import CONTEXT_SUFFIX
from evalkit.errors import EvalkitError
from evalkit.results.folder import check_output
from evalkit.storage.files import write_text
from evalkit.sweep.grid import plan_grid

_PURPOSE = "mixtures"


def write_mixtures(config: Config, progress: Callable[[float, int], None]) -> list[Path]:
    """One Kaldi data directory for each test set and condition."""
    if config.out is None:
        raise EvalkitError("Name a folder for the mixtures: out=DIR.")
    check_output(config.out, _PURPOSE, config.cache_folder)
    scenes = plan_grid(config, open_corpus(config)).scenes
    parts = [(scene.name, scene.mixer, scene.utterances) for scene in scenes]
    parts += [(scene.name + CONTEXT_SUFFIX, scene.mixer, scene.context) for scene in scenes if scene.context]
    with exporting(config.out, _PURPOSE) as folder:
        for source in filter(None, [(config.noise or {}).get("root"), *config.rooms]):
            folder.refuse_input(Path(source))
        for done, (name, mixer, utterances) in enumerate(parts):
            progress(done, len(parts))
            mixtures = ((each, mixer(each).samples) for each in utterances)
            stage_audio(folder, Path(name), mixtures, mixer.rate)
        write_text(folder.stage / "config.yaml", config_text(config))
    return [config.out / name for name, _, _ in parts]
