"""Keep, of each list of values, the one that does best on development speech."""

import dataclasses
import math
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

from evalkit.config.settings import Config
from evalkit.config.spelling import as_typed
from evalkit.enhancers.enhancer import Enhancer
from evalkit.errors import EvalkitError, abridge
from evalkit.execution.workers import Workers
from evalkit.measures.signal_quality import CDR
from evalkit.progress import Progress
from evalkit.report.results import load_results
from evalkit.results.results import Results
from evalkit.results.store import write_run
from evalkit.sweep.plan import Plan, plan_run
from evalkit.sweep.storing import store_plan, working

DEVELOPMENT = "dev"


def with_choices(plan: Plan, early: Workers | None, progress: Progress) -> Plan:
    """With only the best value of each list, if the config says where to choose it."""
    if (config := plan.config).choose is None:
        return plan
    if config.choose != DEVELOPMENT:
        return with_best_values(plan, load_results([Path(config.choose).expanduser()]))
    with tempfile.TemporaryDirectory() as folder:
        trial = plan_run(development_config(plan), lambda rows: [each for each in rows if each.info.varied])
        with working(trial, early) as site:
            write_run(Path(folder), store_plan(trial, Path(folder), site, progress))
        return with_best_values(plan, load_results([Path(folder)]))


def development_config(plan: Plan) -> Config:
    """The same grid on speakers that the training set lends."""
    config = plan.config
    _families(plan)
    if config.split != "test" or not plan.corpus.load_training:
        raise EvalkitError(
            "choose=dev needs split=test, and training speech that can lend speakers. Otherwise run the same "
            "enhancers on development speech of your own, and give that run's folder as choose=DIR."
        )
    unused: dict[str, Any] = dict.fromkeys(["out", "choose", "test_sets", "speakers", "states", "only"])
    unused |= {"by": (), "examples": 0, "ctm": False} | ({"measures": ()} if config.recognizers else {})
    return dataclasses.replace(config, split="dev", baseline="noisy", **unused)


def with_best_values(plan: Plan, development: Results) -> Plan:
    """By the mean error rate of the development run's recognisers, or else by its first measure."""
    _refuse_shared_speakers(plan, development)
    criterion, values, sign = _criterion(development)
    dropped, chosen, notes = set(), set(), []
    for family in _families(plan).values():
        found = {
            each.info.name: values.get((each.info.name, each.info.noise_estimate), math.nan)
            for each in family
        }
        if lacking := [name for name, value in found.items() if math.isnan(value)]:
            raise EvalkitError(f"choose: the development run has no {criterion} for {abridge(lacking)}.")
        best = min(family, key=lambda each: sign * found[each.info.name])
        chosen.add(best.info.name)
        dropped |= found.keys() - chosen
        tried = "; ".join(
            f"{as_typed([*each.info.varied.values()])[1:-1]}: {found[each.info.name]:.4g}" for each in family
        )
        notes.append(f"{best.info.label} was chosen by {criterion} on development speech ({tried}).")
    if plan.baseline in dropped:
        raise EvalkitError(f"The baseline {plan.baseline} is not the value that was chosen. Name another.")

    def marked(row: Enhancer) -> Enhancer:
        label = (
            f"{row.info.label.removesuffix(')')}, chosen on dev)"
            if row.info.name in chosen
            else row.info.label
        )
        return dataclasses.replace(row, info=dataclasses.replace(row.info, label=label))

    folds = [
        dataclasses.replace(
            fold, enhancers=[marked(each) for each in fold.enhancers if each.info.name not in dropped]
        )
        for fold in plan.folds
    ]
    return dataclasses.replace(plan, folds=folds, notes=notes)


def _families(plan: Plan) -> dict[str, list[Enhancer]]:
    families = defaultdict(list)
    for each in (each for each in plan.enhancers if each.info.varied):
        families[each.info.family].append(each)
    if not families:
        raise EvalkitError(
            "choose needs a list of values, as in enhancers=[{name:gtcrn,observation:[0,0.2,0.4]}]."
        )
    return families


def _criterion(development: Results) -> tuple[str, dict[tuple[str, str], float], int]:
    """Its name, its value by enhancer and noise estimate, and the sign with which lower is better."""
    rows = development.summary[development.summary.by == ""]
    if development.recognizers:
        rows, name, sign = rows[rows.recognizer.notna()], development.metric, 1
    else:
        measure = next((each for each in rows.measure if each != CDR), CDR)
        info = development.measure_infos[measure]
        if info.higher_is_better is None:
            raise EvalkitError(f"choose: give the measure {measure} its higher_is_better.")
        rows, name, sign = rows[rows.measure == measure], info.label, -1 if info.higher_is_better else 1
    values = rows.groupby(["enhancer", "noise_estimate"]).value
    complete = values.mean()[values.count() == values.size().max()]
    return name, complete.to_dict(), sign  # type: ignore[return-value]


def _refuse_shared_speakers(plan: Plan, development: Results) -> None:
    heard = {speaker for each in development.means.members for speaker in each.speakers}
    heard |= {speaker for each in development.scores.members for speaker in each.speakers}
    tested = {each.speaker for mixed in plan.grid for each in mixed.utterances}
    if both := sorted(heard & tested):
        raise EvalkitError(f"choose: the development run has speakers that this run tests: {abridge(both)}.")
