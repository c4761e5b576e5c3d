"""From the entries of `enhancers` to rows: a list for a parameter makes one for each value."""

import dataclasses
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from evalkit.config.presets import Spec, as_mapping, as_plain, merge_dotted
from evalkit.config.spelling import as_typed
from evalkit.enhancers.enhancer import Enhancer
from evalkit.enhancers.resolve import resolve_enhancer, wants_list
from evalkit.errors import EvalkitError

_MOST_VARIANTS = 1000
_AFTER_THE_AUDIO = ("observation", "label", "heard_noises", "heard_speakers")


def resolve_rows(
    specs: Sequence[Spec], config_dirs: Sequence[Path], noise_estimate: Literal["blind", "oracle"]
) -> list[Enhancer]:
    """Rows that differ only in what is done with the audio afterwards get the same `twin`."""
    rows: list[Enhancer] = []
    seen: list[Spec] = []
    stages: list[dict[str, Any]] = []
    for spec in specs:
        for variant, values in _variants(spec, config_dirs):
            if variant in seen:
                continue
            seen.append(variant)
            stage = {key: value for key, value in as_mapping(variant).items() if key not in _AFTER_THE_AUDIO}
            stages.append(stage)
            twin = stages.index(stage)
            loaded = rows[twin].waveform if twin < len(rows) else None
            row = resolve_enhancer(variant, config_dirs, noise_estimate, loaded=loaded)
            row.twin = twin
            if values:
                row.info = dataclasses.replace(row.info, family=as_typed(spec), varied=as_plain(values))
            rows.append(row)
    return rows


def _variants(spec: Spec, config_dirs: Sequence[Path]) -> list[tuple[Spec, dict[str, Any]]]:
    """Each with the values that it takes from the lists, by dotted key."""
    if not isinstance(spec, Mapping):
        return [(spec, {})]
    plain = {
        key: value for key, value in spec.items() if key in ("name", "kind") and not isinstance(value, list)
    }
    lists = {
        ".".join(path): values
        for path, values in _lists(spec)
        if all(isinstance(each, list | tuple) for each in values) or not wants_list(plain, path, config_dirs)
    }
    if (count := math.prod(map(len, lists.values()))) > _MOST_VARIANTS:
        raise EvalkitError(f"An enhancer's lists make {count:,} rows, and the limit is {_MOST_VARIANTS:,}.")
    variants: list[tuple[Spec, dict[str, Any]]] = []
    for chosen in itertools.product(*lists.values()):
        values = dict(zip(lists, chosen, strict=True))
        variant = merge_dotted(spec, values)
        if "label" in spec and values:
            variant["label"] = (
                f"{spec['label']} ({', '.join(f'{key}={as_typed(value)}' for key, value in values.items())})"
            )
        variants.append((variant, values if count > 1 else {}))
    return variants


def _lists(
    settings: Mapping[str, Any], parents: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in settings.items():
        if isinstance(value, Mapping) and key != "parameters":
            yield from _lists(value, (*parents, key))
        elif isinstance(value, list | tuple) and value and key != "label":
            yield (*parents, key), value
