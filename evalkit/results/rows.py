"""From stored cells to the rows of `Results`. They keep sums by speaker, and no transcripts."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from evalkit.measures.means import Mean, count_muted, mean_of
from evalkit.measures.protocol import MeasureInfo
from evalkit.measures.signal_quality import CDR, MEASURES
from evalkit.measures.significance import interval, tally
from evalkit.measures.states import pooled
from evalkit.measures.sums import DistortionSums
from evalkit.measures.symptoms import STORED
from evalkit.mixing.conditions import Condition
from evalkit.results.observations import Members, Observations, observe
from evalkit.results.records import Cell, EnhancerInfo, Run
from evalkit.storage.digests import digest

type Row = dict[str, Any]

LIKELIHOOD = "likelihood"
"""Breithaupt and Martin's expected likelihood over all HMM states, as a measure."""
_LABELS = ("noisy", "level", "path", "setting", "label")

KEY = [
    *("run", "corpus", "synthetic", "test_set", "condition", "enhancer", "noise_estimate", "heard_noise"),
    *("heard_speakers", "approximate"),
    *(field.name for field in fields(Condition)),
    *_LABELS,
]
"""In every table. `run` counts the runs, `condition` is the object, and its fields and labels follow."""
_CELL = [*KEY, "scoring", "unit", "normalization", "utterances", "rescaled", "length_adjusted"]
_COUNTS = ["words", "substitutions", "deletions", "insertions", "missing_hypotheses", "speakers"]
COLUMNS = {
    "cells": [*_CELL, "mixtures", "transcripts", "clean", "members", "symptoms"],
    "scores": [
        *_CELL,
        "recognizer",
        *_COUNTS,
        "wer",
        "ci_low",
        "ci_high",
        "oov_percent",
        "tally",
        "digest",
        "decoder",
        "members",
        "observations",
        "kinds",
        "file",
    ],
    "means": [*_CELL, "measure", *Mean._fields, "sums", "members", "observations"],
    "states": [*_CELL, "statistics", "alignment"],
    "failures": [*KEY, "message", "measure"],
}


def measure_infos(*runs: Run) -> dict[str, MeasureInfo]:
    built_in = {name: each.info for name, each in MEASURES.items()}
    own = {name: info for run in runs for name, info in run.measures.items()}
    return built_in | {LIKELIHOOD: MeasureInfo("Expected likelihood")} | own


def key_of(number: int, run: Run, test_set: str, condition: Condition, enhancer: EnhancerInfo) -> Row:
    return {name: getattr(condition, name) for name in (*vars(condition), *_LABELS)} | {
        "run": number,
        "corpus": run.corpus,
        "synthetic": run.synthetic,
        "test_set": test_set,
        "condition": condition,
        "snr_db": math.nan if condition.snr_db is None else condition.snr_db,
        "enhancer": enhancer.name,
        "noise_estimate": enhancer.noise_estimate,
        "heard_noise": condition.noise in enhancer.heard_noises,
        "heard_speakers": bool(enhancer.heard_speakers),
        "approximate": enhancer.is_approximate,
    }


def rows_of(number: int, run: Run, file: str, cell: Cell) -> Iterator[tuple[str, Row]]:
    """Each row with the name of its table."""
    key = key_of(number, run, cell.test_set, cell.condition, cell.enhancer)
    key |= {name: getattr(cell, name) for name in _CELL[len(KEY) :]} | {"utterances": len(cell.utterances)}
    # `mixtures` covers the references, which archives lack.
    inputs = {"mixtures": cell.mixtures, "transcripts": digest(cell.utterances, cell.speakers)}
    members, infos = Members.of(cell), measure_infos(run)
    symptoms = (
        np.array([cell.symptoms[name] for name in STORED], np.float32)
        if cell.symptoms.keys() >= {*STORED}
        else None
    )
    yield "cells", key | inputs | {"clean": cell.clean, "members": members, "symptoms": symptoms}
    for name, mean in _means(cell, infos).items():
        observed = observe(cell, name, infos.get(name, MeasureInfo(name)), mean.mean)
        own: Row = {
            "measure": name,
            "sums": cell.sums.get(name),
            "members": members,
            "observations": observed,
        }
        yield "means", key | mean._asdict() | own
    if cell.states:
        yield (
            "states",
            key | {"statistics": cell.states, "alignment": digest(cell.states.names, cell.states.frames)},
        )
    for info in (each for each in run.recognizers if each.name in cell.recognitions):
        found = cell.recognitions[info.name]
        own = key | {
            "recognizer": info.name,
            "heard_noise": key["heard_noise"] or cell.condition.noise in info.heard_noises,
        }
        kinds = np.array([found.substitutions, found.deletions, found.insertions], dtype=np.int64)
        errors, missing = kinds.sum(axis=0), [text is None for text in found.hypotheses]
        counts = tally(members.utterances, members.speakers, found.words, errors)
        totals = sum(found.words), *kinds.sum(axis=1).tolist(), sum(missing), len(counts.speakers)
        oov = info.oov_percent.get(cell.test_set, math.nan)
        values = (
            info.name,
            *totals,
            counts.rate,
            *interval(counts),
            oov,
            counts,
            digest(missing, kinds),
            info.decoder or math.nan,
            members,
            Observations(np.array(found.words, np.float32), errors.astype(float)),
            kinds.astype(np.int32),
            file,
        )
        yield "scores", own | dict(zip(COLUMNS["scores"][len(_CELL) :], values, strict=True))


def _means(cell: Cell, known: Mapping[str, MeasureInfo]) -> dict[str, Mean]:
    # A run from another version may hold a measure that this one does not know.
    infos = {name: known.get(name, MeasureInfo(name)) for name in cell.measures}
    muted = max(
        DistortionSums.of(cell.sums[CDR]).muted if CDR in cell.sums else 0, count_muted(cell.measures, infos)
    )
    values = {name: MEASURES[name].value(sums) for name, sums in cell.sums.items() if name in MEASURES}
    means = {name: Mean(math.nan if value is None else value, failed=muted) for name, value in values.items()}
    means |= {name: mean_of(infos[name], each) for name, each in cell.measures.items() if name not in means}
    if cell.states:
        # Silence has no variance, which the likelihood rewards. So a muted utterance has none.
        likelihood = float(pooled(cell.states)["likelihood"].mean()) * (1 - muted / len(cell.utterances))
        means[LIKELIHOOD] = Mean(likelihood, failed=muted)
    return means
