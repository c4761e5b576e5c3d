"""Check everything that a run needs, before any training starts."""

import contextlib
import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from evalkit.config.inputs import open_corpus
from evalkit.config.measures import resolve_measures
from evalkit.config.recipes import recipe_files
from evalkit.config.settings import Config
from evalkit.corpora.pairs import FaultyPairsError
from evalkit.corpora.records import Corpus
from evalkit.enhancers.enhancer import Enhancer
from evalkit.enhancers.protocol import Wanted
from evalkit.errors import EvalkitError, unknown_name
from evalkit.execution.executors import job_count, plan_executor
from evalkit.execution.needs import Needs
from evalkit.execution.workers import Workers
from evalkit.measures.protocol import Measure
from evalkit.measures.scoring import Scorer, scorer_for
from evalkit.mixing.noises import Noise
from evalkit.results.folder import RESULTS
from evalkit.storage.output import check_folder
from evalkit.sweep import checks
from evalkit.sweep.audio import input_rate
from evalkit.sweep.grid import MixedSet, plan_grid
from evalkit.sweep.groups import Grouping
from evalkit.sweep.systems import Fold, plan_folds, resolve_enhancers


@dataclass(frozen=True)
class Plan:
    """A checked run. Its cells are each of `grid` with each of `enhancers`, numbered in that order."""

    config: Config
    corpus: Corpus
    grid: list[MixedSet]
    noises: list[Noise]
    folds: list[Fold]
    measures: list[Measure]
    scorers: Mapping[str, Scorer]
    """By test set."""
    baseline: str
    grouping: Grouping
    notes: Sequence[str] = ()

    @property
    def enhancers(self) -> list[Enhancer]:
        return self.folds[0].enhancers

    @property
    def adapts(self) -> bool:
        """Whether any recogniser wants more of a sample's speakers."""
        return any(each.adapts for each in self.folds[0].recognizers)


def plan_run(config: Config, keep: Callable[[list[Enhancer]], list[Enhancer]] = list) -> Plan:
    """The quick checks come first. `keep` chooses among the rows."""
    if config.out:
        check_folder(config.out, RESULTS)
    if not config.enhancers:
        raise EvalkitError(
            "The grid is empty: enhancers=[] names no enhancer. For no processing, name noisy."
        )
    if config.layout is not None and config.layout not in recipe_files():
        raise unknown_name("layout", config.layout, recipe_files())
    plan_executor(config.executor)
    measures, enhancers = resolve_measures(config), keep(resolve_enhancers(config))
    names = {each.info.label: each.info.name for each in enhancers} | {
        each.info.name: each.info.name for each in enhancers
    }
    # A grid may lack `noisy`, and is then reported without tests.
    if config.baseline not in (*names, "noisy"):
        raise unknown_name("baseline", config.baseline, names)
    try:
        corpus = open_corpus(config)
    except FaultyPairsError as error:
        lacking = checks.lacking_files(enhancers, [Wanted(error.title, error.utterances, True)], [])
        raise EvalkitError("\n".join([str(error), *lacking])) from None
    grid, noises = plan_grid(config, corpus)
    grouping = Grouping(config.by, grid)
    scorers = {test_set.name: scorer_for(test_set, config.scoring) for test_set in corpus.test_sets}
    folds = plan_folds(config, corpus, enhancers)
    baseline, config = names.get(config.baseline, config.baseline), folds[0].store.config
    plan = Plan(config, corpus, grid, noises, folds, measures, scorers, baseline, grouping)
    checks.check_measures(measures, grid, corpus.rate, bool(config.recognizers))
    checks.check_folders(plan.enhancers, corpus, grid, plan.adapts)
    for enhancer in (each for fold in folds for each in fold.enhancers):
        checks.check_oracle(enhancer, grid)
        checks.check_speakers(enhancer, corpus, refuse=config.split != "dev")
        _note_rates(enhancer, grid, corpus.rate)
    return plan


def _note_rates(enhancer: Enhancer, grid: Sequence[MixedSet], rate: int) -> None:
    given = min(input_rate(enhancer, each, each.utterances[0]) for each in grid)
    own, given = (each if each != rate else 0 for each in (enhancer.waveform.rate_for(given), given))
    enhancer.info = dataclasses.replace(enhancer.info, rate=own, input_rate=given)


def start_workers(
    folds: Sequence[Fold], grid: Sequence[MixedSet] = ()
) -> contextlib.AbstractContextManager[Workers]:
    config = folds[0].store.config
    return plan_executor(config.executor).start(job_count(config.jobs), needs_of(folds[0], grid))


def needs_of(fold: Fold, grid: Sequence[MixedSet]) -> Needs:
    """A sample of the files that tasks read, to try workers with. Training audio is read only here."""
    spoken = [each for mixed in grid for each in (*mixed.utterances[:1], *mixed.utterances[-1:])]
    files = {
        "audio": {path for each in spoken for path in each.audio.files()},
        "Kaldi": {fold.store.kaldi.program("gmm-est")} if fold.store.uses_kaldi else set(),
        "enhancer": {path for each in fold.enhancers if grid for path in each.waveform.source_files},
    }
    return Needs(fold.store.config.cache_folder, files)
