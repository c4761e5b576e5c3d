"""A whole run, from its config to its stored results and their report."""

import contextlib
import dataclasses
import logging
import platform
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from evalkit import __version__
from evalkit.config.compose import config_text
from evalkit.config.settings import Config
from evalkit.errors import EvalkitError
from evalkit.execution.pool import portable
from evalkit.execution.workers import Workers
from evalkit.logs import logging_to, recording_log
from evalkit.measures.signal_quality import MEASURES
from evalkit.progress import Progress, silent
from evalkit.results.folder import RESULTS, new_folder, publishing_run
from evalkit.results.records import Failure, Run
from evalkit.results.store import write_cell, write_run
from evalkit.storage.digests import digest
from evalkit.storage.files import write_text
from evalkit.storage.output import writing_to
from evalkit.storage.stored_work import NotStoredError
from evalkit.sweep.cells import assemble_cell, finish_cells, hypotheses_of
from evalkit.sweep.ctm import file_stem, write_ctm
from evalkit.sweep.examples import Examples, choose_examples
from evalkit.sweep.plan import Plan, early_workers, plan_run, session, start_workers
from evalkit.sweep.systems import prepare_folds, prepare_if_stored, recognizer_infos

if TYPE_CHECKING:
    from evalkit.report.results import RunResults

log = logging.getLogger(__name__)

_LIBRARIES = ("numpy", "scipy", "numba", "soundfile", "soxr", "kaldialign")


def run_sweep(config: Config, progress: Progress = silent) -> RunResults:
    """What `evalkit run` and `evalkit.run` do. A cell that fails is recorded as such, and the others go on.

    The run and its report reach their folder together. Until then it holds its earlier run, if any.
    """
    if config.search:
        raise EvalkitError("search is for `evalkit tune`. To run these settings without one, add '~search'.")
    with session(config), early_workers(config) as early:
        from evalkit.report.results import load_results  # Slow, so the workers are started first.
        from evalkit.report.write import stage_report

        with recording_log() as said:
            plan = plan_run(config)
        out = config.out or new_folder(Path.cwd() / "runs", plan.corpus.name)
        with writing_to(out, RESULTS) as folder, logging_to(out / "log.txt", said):
            with contextlib.nullcontext(early) if early else start_workers(plan.folds, plan.grid) as workers:
                prepare_folds(plan.folds, workers.mapper)
                run = _store_cells(plan, workers, folder.stage, progress)
            write_text(folder.stage / "config.yaml", config_text(config))
            write_run(folder.stage, run)
            with publishing_run(folder, run) as target:
                results = load_results([target.stage])
                drawing = early.map if early and early.count > 1 else map
                stage_report(results, target, config.cache, config.report, drawing)
            if target.path != out:
                log.warning("Cells failed, so %s keeps its earlier run. This one is in %s.", out, target.path)
    return dataclasses.replace(results, runs={target.path: results.run})


def dry_run(config: Config, progress: Progress = silent) -> tuple[dict[tuple[str, str], str], str | None]:
    """The state of each cell, by its folder's name and its enhancer, and what any training would cost.

    What is stored is keyed by the enhanced audio, so this may mix and enhance. It trains nothing.
    """
    with session(config):
        plan = plan_run(config)
        states = {(mixed.name, each.info.name): "to do" for mixed in plan.grid for each in plan.enhancers}
        if cost := prepare_if_stored(plan.folds):
            return states, cost
        with start_workers(plan.folds, plan.grid) as workers:
            for _, speech, enhancer, _, error in finish_cells(plan, workers, progress, dry_run=True):
                if not isinstance(error, NotStoredError):
                    states[speech.name, enhancer.info.name] = f"fails: {error}" if error else "stored"
    return states, None


def _store_cells(plan: Plan, workers: Workers, out: Path, progress: Progress) -> Run:
    files: dict[int, str] = {}
    failures: dict[int, Failure] = {}
    examples, decoded = Examples(out), 0
    test_sets = {each.name: each for each in plan.corpus.test_sets}
    for finished in finish_cells(plan, workers, progress, choose_examples(plan.grid, plan.config.examples)):
        number, speech, enhancer, rows, error = finished
        try:
            cell = assemble_cell(plan, finished)
        except Exception as fault:
            failures[number] = Failure(
                speech.test_set, speech.condition, enhancer.info, str(error or portable(fault))
            )
            log.warning("%s, %s failed: %s", speech.name, enhancer.info.name, failures[number].message)
            continue
        files[number] = write_cell(out, cell)
        decoded += any(row.decoded for row in rows.values())
        examples.add(finished)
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
        failures=[failures[number] for number in sorted(failures)],
        examples=examples.stored(),
    )


def _describe(plan: Plan) -> Run:
    """What the run was made from. Each cell holds the digest of its own audio."""
    config, corpus, store = plan.config, plan.corpus, plan.folds[0].store
    notes = [*corpus.notes, *(noise.note for noise in plan.noises if noise.note)]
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
    return Run(
        corpus=corpus.name,
        title=corpus.title + (f", at most {config.limit} utterances" if config.limit else ""),
        synthetic=corpus.synthetic,
        rate=corpus.rate,
        enhancers=[each.info for each in plan.enhancers],
        recognizers=recognizer_infos(plan.folds),
        measures={each.name: each.info for each in plan.measures if each.name not in MEASURES},
        baseline=plan.baseline,
        word_accuracy=corpus.word_accuracy,
        layout=config.layout or "",
        states=list(config.states or ()),
        notes=notes,
        noise_bands={noise.name: noise.band_hz for noise in plan.noises if noise.band_hz},
        versions=versions | {name: version(name) for name in _LIBRARIES},
        inputs=inputs,
    )
