"""What a trained enhancer heard, kept beside its model so that a later run can mark or refuse it."""

import json
from collections.abc import Iterable
from pathlib import Path

from evalkit.config.presets import read_yaml
from evalkit.storage.files import write_text

_FILE = "heard.json"


def speaker_name(corpus: str, speaker: str) -> str:
    return f"{corpus}/{speaker}"


def write_heard(folder: Path, noises: Iterable[str], speakers: Iterable[str]) -> None:
    write_text(
        folder / _FILE, json.dumps({"heard_noises": sorted(noises), "heard_speakers": sorted(speakers)})
    )


def read_heard(model: Path) -> dict[str, object]:
    """As keys of an enhancer. `model` is the folder, or a file in it."""
    model = model.expanduser()
    path = (model if model.is_dir() else model.parent) / _FILE
    return dict(read_yaml(path)) if path.is_file() else {}
