"""Write a run's mixtures to disk, for an enhancer or recogniser that runs elsewhere."""

from pathlib import Path

from evalkit.config.compose import config_text
from evalkit.config.inputs import open_corpus
from evalkit.config.settings import Config
from evalkit.corpora.export import CONTEXT_SUFFIX, exporting, stage_audio
from evalkit.errors import EvalkitError
from evalkit.progress import Progress
from evalkit.results.folder import check_output
from evalkit.storage.files import write_text
from evalkit.sweep.grid import plan_grid

_PURPOSE = "mixtures"


def write_mixtures(config: Config, progress: Progress) -> list[Path]:
    """One Kaldi data directory for each test set and condition."""
    if config.out is None:
        raise EvalkitError("Name a folder for the mixtures: out=DIR.")
    check_output(config.out, _PURPOSE, config.cache_folder)
    grid, _ = plan_grid(config, open_corpus(config))
    parts = [(mixed.name, mixed.mixer, mixed.utterances) for mixed in grid]
    parts += [(mixed.name + CONTEXT_SUFFIX, mixed.mixer, mixed.context) for mixed in grid if mixed.context]
    with exporting(config.out, _PURPOSE) as folder:
        for source in filter(None, [(config.noise or {}).get("root"), *config.rooms]):
            folder.refuse_input(Path(source))
        for done, (name, mixer, utterances) in enumerate(parts):
            progress(done, len(parts))
            mixtures = ((each, mixer(each).samples) for each in utterances)
            stage_audio(folder, Path(name), mixtures, mixer.rate)
        write_text(folder.stage / "config.yaml", config_text(config))
    return [config.out / name for name, _, _ in parts]
