"""Do the cells of a plan, and write them and their record into a folder."""

import contextlib
import dataclasses
import logging
import platform
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from evalkit import __version__
from evalkit.corpora.rates import WIDEBAND
from evalkit.execution.pool import portable
from evalkit.execution.workers import Workers
from evalkit.measures.signal_quality import MEASURES
from evalkit.progress import Progress
from evalkit.results.records import Failure, Run
from evalkit.results.store import write_cell
from evalkit.storage.digests import digest
from evalkit.storage.held_folders import held_folder
from evalkit.sweep.cells import assemble_cell, faults_of, finish_cells, hypotheses_of
from evalkit.sweep.ctm import file_stem, write_ctm
from evalkit.sweep.holding import MOST_BYTES, Holding
from evalkit.sweep.plan import Plan, start_workers
from evalkit.sweep.systems import prepare_folds, recognizer_infos

log = logging.getLogger(__name__)

_LIBRARIES = ("numpy", "scipy", "numba", "soundfile", "soxr", "kaldialign")
_MEASURING = {"pesq": "pesq", "dnsmos": "speechmos"}
"""By extra: the library that decides its values."""


class Site(NamedTuple):
    """Where a run's work is done."""

    workers: Workers
    held: Path
    """The folder of its `Holding`."""


@contextlib.contextmanager
def working(plan: Plan, early: Workers | None) -> Iterator[Site]:
    with (
        held_folder(plan.config.cache_folder) as folder,
        contextlib.nullcontext(early) if early else start_workers(plan.folds, plan.grid) as workers,
    ):
        yield Site(workers, folder)


def store_plan(plan: Plan, out: Path, site: Site, progress: Progress) -> Run:
    """Train what is lacking first. A cell that fails is recorded as such, and the others go on."""
    prepare_folds(plan.folds, site.workers.mapper)
    outputs = sum(len(each.utterances) for each in plan.grid) * sum(
        each.waveform.is_opaque for each in plan.enhancers
    )
    holding = Holding(site.held, MOST_BYTES / outputs) if outputs and plan.config.examples else None
    files: dict[int, str] = {}
    failures: dict[int, list[Failure]] = {}
    decoded = 0
    test_sets = {each.name: each for each in plan.corpus.test_sets}
    for finished in finish_cells(plan, site.workers, progress, holding):
        number, speech, enhancer, rows, error = finished
        where = speech.test_set, speech.condition, enhancer.info
        try:
            cell = assemble_cell(plan, finished)
        except Exception as fault:
            failures[number] = [Failure(*where, str(error or portable(fault)))]
            log.warning("%s, %s failed: %s", speech.name, enhancer.info.name, failures[number][0].message)
            continue
        files[number] = write_cell(out, cell)
        failures[number] = [Failure(*where, cause, name) for name, cause in sorted(faults_of(rows).items())]
        for each in failures[number]:
            log.warning("%s, %s: %s", speech.name, enhancer.info.name, each.message)
        decoded += any(row.decoded for row in rows.values())
        for recognizer in cell.recognitions if plan.config.ctm else ():
            hypotheses = hypotheses_of(rows, recognizer)
            if any(each.times is not None for each in hypotheses.values()):
                name = f"ctm/{speech.name}/{file_stem(enhancer.info.name, recognizer)}"
                write_ctm(out, name, test_sets[speech.test_set], hypotheses)
    if plan.config.recognizers:
        log.info("Cells decoded: %d. Taken from the cache: %d.", decoded, len(files) - decoded)
    return dataclasses.replace(
        _describe(plan),
        cells=[files[number] for number in sorted(files)],
        failures=[each for number in sorted(failures) for each in failures[number]],
    )


def _describe(plan: Plan) -> Run:
    """What the run was made from. Each cell holds the digest of its own audio."""
    config, corpus, store = plan.config, plan.corpus, plan.folds[0].store
    notes = [*corpus.notes, *plan.notes, *(noise.note for noise in plan.noises if noise.note)]
    if plan.noises:
        level = "mean power" if config.level == "rms" else "P.56 active level"
        notes.append(
            f"SNRs are set from each utterance's {level}, at {corpus.rate} Hz, with seed {config.seed}."
        )
    if config.speakers is not None:
        notes.append(f"Only the test speakers that match {', '.join(config.speakers)} were used.")
    if config.limit:
        notes.append(f"Only a sample of at most {config.limit} utterances of each test set was used.")
    inputs = {f"noise {noise.name}": digest(noise.samples) for noise in plan.noises}
    for test_set in corpus.test_sets:
        texts = [(each.id, each.speaker, each.text) for each in test_set.all_utterances()]
        inputs[f"transcripts {test_set.name}"] = digest(texts)
    versions = {"evalkit": __version__, "python": platform.python_version()}
    if store.uses_kaldi:
        versions["kaldi"] = store.kaldi.identity.removeprefix("kaldi ")
    libraries = [*_LIBRARIES, *(_MEASURING[each.extra] for each in plan.measures if each.extra)]
    source_rate = plan.grid[0].utterances[0].audio.probe().rate
    return Run(
        corpus=corpus.name,
        title=corpus.title + (f", at most {config.limit} utterances" if config.limit else ""),
        synthetic=corpus.synthetic,
        rate=corpus.rate,
        enhancers=[each.info for each in plan.enhancers],
        recognizers=recognizer_infos(plan.folds),
        measures={each.name: each.info for each in plan.measures if each.name not in MEASURES},
        source_rate=source_rate if source_rate > max(corpus.rate, WIDEBAND) else 0,
        baseline=plan.baseline,
        word_accuracy=corpus.word_accuracy,
        layout=config.layout or "",
        states=list(config.states or ()),
        notes=notes,
        noise_bands={noise.name: noise.band_hz for noise in plan.noises if noise.band_hz},
        versions=versions | {name: version(name) for name in libraries},
        inputs=inputs,
        examples_wanted=config.examples,
    )
