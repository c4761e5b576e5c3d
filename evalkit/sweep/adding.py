"""Add systems, measures, recognisers or groups to a finished run, and compute only what is new."""

import dataclasses
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evalkit.config.compose import compose
from evalkit.config.measures import name_of
from evalkit.config.overrides import Settings
from evalkit.config.presets import as_mapping, distinct
from evalkit.config.settings import Config
from evalkit.enhancers.enhancer import Enhancer
from evalkit.errors import EvalkitError
from evalkit.logs import recording_log
from evalkit.progress import Progress, silent
from evalkit.results.merging import MergedRun
from evalkit.results.records import FORMAT_VERSION, Run
from evalkit.results.store import read_run, require_unchanged
from evalkit.sweep.plan import Plan, plan_run
from evalkit.sweep.session import early_workers, session
from evalkit.sweep.storing import store_plan, working

if TYPE_CHECKING:
    from evalkit.report.results import RunResults

_LISTS = ("enhancers", "measures", "recognizers", "by")
_HARMLESS = ("jobs", "executor", "cache", "data", "kaldi", "report", "choose")
"""Keys that change no stored cell."""


def add_to_run(folder: Path, settings: Settings, progress: Progress = silent) -> RunResults:
    """What `evalkit add` and `evalkit.add` do. An entry that the run has already is computed again."""
    run = read_run(folder := folder.expanduser().absolute())
    stored, new = _configs(folder, run, settings)
    whole = _joined(stored, new)
    with session(whole), early_workers(whole) as early:
        # These load the report, which is slow, so the workers start first.
        from evalkit.sweep.choosing import with_choices
        from evalkit.sweep.publishing import publish, with_examples

        with recording_log() as said:
            columns = _plan_columns(whole, stored, new, run) if new.measures or new.recognizers else None
            rows = plan_run(_for_rows(whole, new)) if new.enhancers else None
            if rows and any(each.info.varied for each in rows.enhancers):
                rows = with_choices(rows, early, progress)
            plan = rows or columns or plan_run(_for_groups(whole))
        _refuse_same_labels(run, rows.enhancers if rows else [])

        def store(stage: Path) -> RunResults:
            require_unchanged(folder, run)
            merged = MergedRun(folder, run, stage)
            with working(plan, early) as site:
                for part, add in ((columns, merged.add_columns), (rows, merged.add_rows)):
                    with tempfile.TemporaryDirectory() as scratch:
                        if part:
                            add(Path(scratch), store_plan(part, Path(scratch), site, progress))
                groups = {
                    (each.test_set, each.condition): ([u.id for u in each.utterances], plan.grouping.of(each))
                    for each in plan.grid
                }
                return with_examples(
                    stage, merged.write(groups), [*filter(None, (columns, rows))], site, folder
                )

        return publish(whole, folder, said, store, run)


def _configs(folder: Path, run: Run, settings: Settings) -> tuple[Config, Config]:
    """The run's own, and the same with nothing but the new entries in its lists."""
    for key in settings:
        if key.partition(".")[0] not in (*_LISTS, *_HARMLESS):
            raise EvalkitError(
                f"{key} cannot be added to a run, which takes {', '.join(_LISTS)}. "
                f"For another grid: evalkit run recipe={folder / 'config.yaml'} {key}=..."
            )
    if not any(settings.get(key) not in (None, [], ()) for key in _LISTS):
        raise EvalkitError("Name what to add, such as enhancers=[{folder:DIR}] or measures=[estoi].")
    if run.format_version < FORMAT_VERSION:
        raise EvalkitError(
            f"{folder} was made by an earlier evalkit. Run it again, or join it with `evalkit report`."
        )
    base: dict[str, Any] = {"recipe": str(folder / "config.yaml"), "out": folder}
    stored = compose(base | {key: value for key, value in settings.items() if key not in _LISTS})
    return stored, compose(base | dict.fromkeys(_LISTS, ()) | dict(settings))


def _joined(stored: Config, new: Config) -> Config:
    """A measure that is named again keeps its column, and takes the new keys."""
    measures = {name_of(each): each for each in stored.measures}
    for each in new.measures:
        if as_mapping(measures.get(name := name_of(each), each)).get("name") != as_mapping(each).get("name"):
            raise EvalkitError(f"The run has another measure called {name}. Give this one another label.")
        measures[name] = each
    lists: dict[str, Any] = {key: tuple(distinct([*vars(stored)[key], *vars(new)[key]])) for key in _LISTS}
    lists["measures"] = tuple(measures.values())
    return dataclasses.replace(stored, **lists)


def _plan_columns(whole: Config, stored: Config, new: Config, run: Run) -> Plan:
    """The run's own rows, with the new measures and recognisers alone."""
    own = dataclasses.replace(stored, measures=new.measures, recognizers=new.recognizers, by=whole.by)
    own = dataclasses.replace(own, baseline="noisy", only=None, states=None)
    names, on_features = {each.name for each in run.enhancers}, list[Enhancer]()

    def with_audio(rows: list[Enhancer]) -> list[Enhancer]:
        on_features.extend(each for each in rows if not each.gives_audio)
        return [each for each in rows if each.info.name in names and each.gives_audio]

    plan = plan_run(own, with_audio)
    recognizers = plan.folds[0].recognizers
    unpaired = {each.info.name for each in on_features if not any(map(each.pairs_with, recognizers))}
    if len(unpaired) == len(on_features):
        return plan
    return plan_run(own, lambda rows: [each for each in rows if each.info.name in names - unpaired])


def _for_rows(whole: Config, new: Config) -> Config:
    only: dict[str, tuple[str, ...]] | None = dict.fromkeys(whole.only or (), ()) or None
    return dataclasses.replace(whole, enhancers=new.enhancers, baseline="noisy", only=only)


def _for_groups(whole: Config) -> Config:
    return dataclasses.replace(whole, enhancers=("noisy",), baseline="noisy", only=None)


def _refuse_same_labels(run: Run, rows: list[Enhancer]) -> None:
    names = {(each.label, each.noise_estimate): each.name for each in run.enhancers}
    for info in (each.info for each in rows):
        if names.get((info.label, info.noise_estimate), info.name) != info.name:
            raise EvalkitError(
                f"The run has another enhancer called {info.label}. Give this one another label."
            )
