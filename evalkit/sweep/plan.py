"""Check everything that a run needs, before any training starts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from evalkit.config.inputs import open_corpus
from evalkit.config.recipes import recipe_files
from evalkit.config.settings import Config
from evalkit.corpora.records import Corpus
from evalkit.enhancers.external.adapter import ExternalEnhancer
from evalkit.enhancers.external.folder import CONTEXT_SUFFIX
from evalkit.enhancers.heard import speaker_name
from evalkit.errors import EvalkitError, abridge, unknown_name
from evalkit.execution.executors import Executor, plan_executor
from evalkit.execution.needs import Needs
from evalkit.measures.scoring import Scorer, scorer_for
from evalkit.measures.signal_quality import require_measures
from evalkit.results.folder import RESULTS
from evalkit.storage.output import check_folder
from evalkit.sweep.folds import plan_folds
from evalkit.sweep.grid import Grid, Scene, plan_grid
from evalkit.sweep.rows import Row, baseline_of, plan_rows
from evalkit.sweep.systems import PlannedSystems


@dataclass(frozen=True)
class Plan:
    config: Config
    corpus: Corpus
    grid: Grid
    systems: PlannedSystems
    baseline: str
    scorers: Mapping[str, Scorer]
    """By test set."""
    executor: Executor


def plan_run(config: Config) -> Plan:
    if config.out:
        check_folder(config.out, RESULTS)
    if not config.enhancers:
        raise EvalkitError(
            "The grid is empty: enhancers=[] names no enhancer. For no processing, name noisy."
        )
    require_measures(config.measures)
    if config.layout is not None and config.layout not in recipe_files():
        raise unknown_name("layout", config.layout, recipe_files())
    executor = plan_executor(config.executor)
    rows = plan_rows(config)
    baseline = baseline_of(config, rows)
    corpus = open_corpus(config)
    grid = plan_grid(config, corpus)
    for row in rows:
        row.check_rate(corpus.rate)
        _check_row(row, grid)
        if config.split != "dev":
            _refuse_heard_speakers(row, corpus)
    scorers = {test_set.name: scorer_for(test_set, config.scoring) for test_set in corpus.test_sets}
    systems = plan_folds(config, corpus, rows)
    for row in rows:
        _check_folder(row, grid, with_context=any(planned.adapts for planned in systems.recognizers))
    return Plan(config, corpus, grid, systems, baseline, scorers, executor)


def needs_of(systems: PlannedSystems, scenes: Sequence[Scene] = ()) -> Needs:
    """A sample of the files that tasks read, to try workers with. Training audio is read only here."""
    workshop = systems.workshop
    uses_kaldi = any(planned.vocabulary is not None for planned in systems.recognizers)
    spoken = [each for scene in scenes for each in (*scene.utterances[:1], *scene.utterances[-1:])]
    enhancers = [row.system.enhancer for row in systems.rows] if scenes else []
    own = [each for each in enhancers if isinstance(each, ExternalEnhancer) and each.folder is None]
    files = {
        "audio": {path for each in spoken for path in each.audio.files()},
        "Kaldi": {workshop.kaldi.program("gmm-est")} if uses_kaldi else set(),
        "enhancer": {path for each in own for path in each.profile.files},
    }
    return Needs(workshop.config.cache_folder, files)


def _refuse_heard_speakers(row: Row, corpus: Corpus) -> None:
    heard = set(row.system.options.heard_speakers)
    tested = (each.speaker for test_set in corpus.test_sets if heard for each in test_set.all_utterances())
    if both := sorted({speaker for speaker in tested if speaker_name(corpus.name, speaker) in heard}):
        raise EvalkitError(
            f"enhancer {row.info.name} was trained or tuned on speakers that this run tests: "
            f"{abridge(both)}. If these are other people of the same names, give it heard_speakers:[]."
        )


def _check_row(row: Row, grid: Grid) -> None:
    for scene in grid.scenes:
        if row.info.noise_estimate == "oracle" and not scene.knows_noise:
            raise EvalkitError(
                f"{scene.name} comes mixed and without its clean speech, so {row.info.name} cannot be "
                "given the true noise. Use noise_estimate=blind."
            )


def _check_folder(row: Row, grid: Grid, with_context: bool) -> None:
    if not isinstance(enhancer := row.system.enhancer, ExternalEnhancer):
        return
    enhancer.check_files({scene.name: (each.id for each in scene.utterances) for scene in grid.scenes})
    if with_context:
        try:
            enhancer.check_files({scene.name: (each.id for each in scene.context) for scene in grid.scenes})
        except EvalkitError as error:
            raise EvalkitError(
                f"{error}\nRecognisers adapt to more of a speaker than the sample of `limit`. `evalkit mix` "
                f"writes that speech in folders that end in {CONTEXT_SUFFIX}: enhance those too."
            ) from None
