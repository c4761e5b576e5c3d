"""What the papers' layouts share: published numbers, and which of the papers' systems an enhancer is."""

import csv
from collections.abc import Iterable, Iterator, Mapping
from importlib.resources import files
from statistics import fmean
from typing import Any

import yaml

from evalkit.config.presets import expand
from evalkit.report.layout import AVERAGE, Entry
from evalkit.results.results import Results


def published(name: str) -> list[dict[str, str]]:
    text = files("evalkit.recipes").joinpath(f"{name}.csv").read_text(encoding="utf-8")
    return list(csv.DictReader(text.splitlines()))


def published_entries(
    name: str, keys: Mapping[str, str], labels: Mapping[str, str], averaged: bool = False, **style: Any
) -> Iterator[Entry]:
    """The file's columns for the rows in `labels`. `keys` has each row's first field in the file."""
    rows = {}
    for fields in published(name):
        (_, key), *numbers = fields.items()
        rows[key] = {column: float(text) for column, text in numbers}
        rows[key] |= {AVERAGE: fmean(rows[key].values())} if averaged else {}
    for column in next(iter(rows.values())):
        for row, label in labels.items():
            value = rows[keys[row]][column] if keys.get(row) in rows else None
            yield Entry(row, label, column, value, group="Paper", published=True, **style)


def published_note(results: Results, authors: str, corpus: str, title: str) -> str:
    other = (
        "" if results.run.corpus == corpus else " Ours are on other speech: compare the order, not the size."
    )
    return f"The numbers in italics are those that {authors} published, on {title}.{other}"


def identify(results: Results, specs: Iterable[str]) -> dict[str, str]:
    """By system, the one of `specs` that it is. Parameters decide, however it was typed or labelled."""
    found: dict[str, str] = {}
    for spec in specs:
        wanted = expand("enhancer", yaml.safe_load(spec.replace(":", ": ")))
        kind, _ = wanted.pop("kind"), wanted.pop("label")
        found |= {
            key: spec
            for key, info in results.systems.items()
            if (info.kind, info.parameters) == (kind, wanted)
        }
    return found


def renamed(results: Results, names: Mapping[str, str]) -> dict[str, str]:
    """Each system's label, with a paper's own for the specs in `names` unless the user gave it one."""
    specs = identify(results, names)
    return {
        system: names[specs[system]] if system in specs and "label:" not in info.name else info.label
        for system, info in results.systems.items()
    }
