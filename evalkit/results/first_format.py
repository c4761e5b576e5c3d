"""Read what was stored in format 1 as later formats store it.

Format 1 has None for three things: a reference with nothing to measure, a muted output and an infinite ratio.
The utterance's other measures, and the other systems' values for it, tell them apart.
"""

import dataclasses
import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalkit.measures.signal_quality import CDR, MEASURES
from evalkit.measures.sums import DistortionSums
from evalkit.results.records import IDENTITY, Cell

Flags = NDArray[np.bool_]
Defined = Mapping[str, Mapping[str, Flags]]
"""By digest of the mixtures, then by measure: the utterances for which any system has a value."""

_NEED_SOUND = frozenset({"si_sdr", "snr_out", "sar", "stoi", "pesq"})


def upgrade_object(stored: dict[str, Any]) -> dict[str, Any]:
    """For each JSON object of a run or a cell: add the fields that format 1 left to be guessed."""
    if stored.keys() >= {"name", "label", "noise_estimate", "parameters"}:
        stored["kind"] = _kind(stored["name"], stored["parameters"])
    if stored.keys() >= {"scoring", "recognitions", "utterances"}:
        sums = stored.pop("distortion", None)
        stored.setdefault("sums", {CDR: DistortionSums(**sums).flat()} if sums else {})
        stored["unit"] = "character" if "CER" in stored["scoring"] else "word"
        named = stored["scoring"].rpartition(", ")[2]
        stored["normalization"] = named if named in ("casefold", "verbatim") else "no_punctuation"
    return stored


def _kind(name: str, parameters: Mapping[str, Any]) -> str:
    if parameters.keys() & {"name", "function", "folder", "command"}:
        return "external"
    if parameters.keys() & {"rule", "gain"}:
        return "spectral"
    return "autoencoder" if "snrs" in parameters else IDENTITY if "noisy" in name else "etsi"


def defined_for_any(cells: Iterable[Cell]) -> Defined:
    defined: dict[str, dict[str, Flags]] = {}
    for cell in cells:
        known = defined.setdefault(_mixtures(cell), {})
        for name, values in _arrays(cell).items():
            known[name] = known.get(name, False) | ~np.isnan(values)
    return defined


def upgrade(cell: Cell, defined: Defined) -> Cell:
    known, own = defined[_mixtures(cell)], _arrays(cell)
    muted = _muted(cell, own, known)
    measures = dict(cell.measures)
    for name, values in own.items():
        lacking = np.isnan(values) & known[name]
        filled = np.where(lacking, _unless_muted(cell, name), values)
        filled[muted & _measurable(cell, name, known)] = _worst(name)
        measures[name] = [None if math.isnan(value) else value for value in filled.tolist()]
    sums = dict(cell.sums)
    if CDR in sums and muted.any():
        # The sums hold silence at half of what it now costs, and cannot be taken apart by utterance.
        old = DistortionSums.of(sums[CDR])
        sums[CDR] = dataclasses.replace(
            old, error=(math.nan,) * len(old.error), muted=int(muted.sum())
        ).flat()
    return dataclasses.replace(cell, measures=measures, sums=sums)


def _worst(name: str) -> float:
    return math.nan if (worst := MEASURES[name].info.worst) is None else worst


def _mixtures(cell: Cell) -> str:
    return f"{cell.mixtures} {len(cell.utterances)}"


def _arrays(cell: Cell) -> dict[str, NDArray[np.float64]]:
    return {name: np.array(values, np.float64) for name, values in cell.measures.items() if name in MEASURES}


def _any(cell: Cell, flags: Iterable[Flags]) -> Flags:
    return np.any([np.zeros(len(cell.utterances), bool), *flags], axis=0)


def _muted(cell: Cell, own: Mapping[str, NDArray[np.float64]], known: Mapping[str, Flags]) -> Flags:
    telling = own.keys() & _NEED_SOUND
    audible = _any(cell, (~np.isnan(own[name]) for name in telling))
    if (
        CDR in cell.sums
        and (sums := DistortionSums.of(cell.sums[CDR])).frames
        and sums.error == sums.reference
    ):
        return ~audible
    if "segsnr" in own:
        return ~audible & (own["segsnr"] == 0)
    # No value at all, though the distortion is not that of silence: the output is the input or the reference.
    return ~audible & audible.any() & _any(cell, (known[name] for name in telling))


def _measurable(cell: Cell, name: str, known: Mapping[str, Flags]) -> Flags:
    """Where the reference allows the measure. If every system muted an utterance, it is taken to."""
    if name in ("stoi", "pesq"):
        return known[name] | ~_any(cell, (known[each] for each in known.keys() & _NEED_SOUND))
    needs_noise = name in ("snr_out", "segsnr_gain")
    return np.full(len(cell.utterances), not needs_noise or cell.condition.noisy)


def _unless_muted(cell: Cell, name: str) -> float:
    """What None stands for in an audible output, where another system has a value."""
    if MEASURES[name].info.unit != "dB":
        return _worst(name)
    if name in ("sar", "snr_out") or not cell.condition.noisy:
        return math.inf
    # In noise, only a copy of the reference has an infinite SI-SDR, and then it has for every utterance.
    if all(value is None for value in cell.measures[name]):
        return math.nan
    return _worst(name) if name == "si_sdr" else math.nan
