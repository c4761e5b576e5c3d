"""A small copy of a run to publish: its counts and settings, without audio, transcripts or local paths."""

import dataclasses
from pathlib import Path

import yaml

from evalkit.config.presets import read_yaml
from evalkit.results.records import FORMAT_VERSION, Cell
from evalkit.results.store import read_cells, read_run, require_unchanged, write_bundle, write_run
from evalkit.storage.files import write_text

_LOCAL_KEYS = ("data", "out", "cache", "kaldi", "jobs", "executor", "config_dirs")


def archive_run(folder: Path, out: Path) -> None:
    """Every table and figure can be rebuilt from the copy. Audio and what needs the words cannot."""
    run = read_run(folder)
    bundle = write_bundle(out, map(_without_words, read_cells(folder, run)))
    if (folder / "config.yaml").is_file():
        settings = {
            key: value for key, value in read_yaml(folder / "config.yaml").items() if key not in _LOCAL_KEYS
        }
        write_text(out / "config.yaml", yaml.safe_dump(settings, sort_keys=False, allow_unicode=True))
    require_unchanged(folder, run)
    write_run(out, dataclasses.replace(run, cells=[bundle], examples=[], format_version=FORMAT_VERSION))


def _without_words(cell: Cell) -> Cell:
    recognitions = {
        name: dataclasses.replace(
            found, hypotheses=[text and "" for text in found.hypotheses], times=None, alignments=None
        )
        for name, found in cell.recognitions.items()
    }
    return dataclasses.replace(cell, references=[""] * len(cell.references), recognitions=recognitions)
