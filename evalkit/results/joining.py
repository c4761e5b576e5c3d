"""Read runs and join their tables, where their numbers can stand side by side."""

import dataclasses
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evalkit.errors import EvalkitError, refuse_problems, unknown_name
from evalkit.results.records import EnhancerInfo, RecognizerInfo, Run
from evalkit.results.rows import COLUMNS, Row, key_of, rows_of
from evalkit.results.store import read_all_cells, read_run

type Entry = tuple[int, str, str]
"""An enhancer in one run: the run's number, the enhancer's name and its noise estimate."""

_IDENTIFIED_BY = {
    "scores": ["recognizer"],
    "means": ["measure"],
    "failures": ["message"],
}


def join_runs(folders: Sequence[Path], baseline: str | None) -> dict[str, Any]:
    """The fields of `Results`. Equal systems of several runs become one, and different ones stay apart."""
    if not folders:
        raise EvalkitError("Name at least one run's folder.")
    runs = {
        folder: read_run(folder) for folder in {Path(each).resolve(): Path(each) for each in folders}.values()
    }
    rows, infos = _read(runs)
    refuse_problems("These runs cannot be joined", list(dict.fromkeys(_differences(runs, rows))))
    places = {(row["test_set"], row["condition"]): 0 for row in (*rows["cells"], *rows["failures"])}
    places = {place: number for number, place in enumerate(places)}
    tables = {}
    for name, columns in COLUMNS.items():
        extra: dict[str, Any] = {
            "place": [places[row["test_set"], row["condition"]] for row in rows[name]],
            "entry": list(map(_entry, rows[name])),
        }
        tables[name] = (
            pd.DataFrame(rows[name], columns=columns)
            .astype({"noisy": bool, "heard_noise": bool, "heard_speakers": bool})
            .assign(**extra)
        )
    groups = _equal_entries(infos, tables)
    systems = _named({group[0]: infos[group[0]] for group in groups}, list(runs))
    system_of = {entry: system for system, group in zip(systems, groups, strict=True) for entry in group}
    order = {system: number for number, system in enumerate(systems)}
    for name, table in tables.items():
        table["system"] = [system_of[entry] for entry in table.entry]
        table = table.drop_duplicates(["system", "place", *_IDENTIFIED_BY.get(name, ())])
        tables[name] = table.iloc[np.lexsort([table.system.map(order), table.place])].reset_index(drop=True)
    chosen = _baseline(systems, baseline, next(iter(runs.values())))
    return tables | {
        "runs": runs,
        "systems": dict(sorted(systems.items(), key=lambda item: item[0] != chosen)),
        "system_of": system_of,
        "recognizers": _recognizers(list(runs.values())),
        "baseline": chosen,
        "means": _on_equal_terms(tables["means"]),
        "failures": _still_failing(tables, list(runs.values())) if len(runs) > 1 else tables["failures"],
    }


def _read(runs: Mapping[Path, Run]) -> tuple[dict[str, list[Row]], dict[Entry, EnhancerInfo]]:
    rows: dict[str, list[Row]] = {name: [] for name in COLUMNS}
    numbers = {folder: number for number, folder in enumerate(runs)}
    listed = [(numbers[folder], info) for folder, run in runs.items() for info in run.enhancers]
    for folder, file, cell in read_all_cells(runs):
        listed.append((numbers[folder], cell.enhancer))
        for name, row in rows_of(numbers[folder], runs[folder], file, cell):
            rows[name].append(row)
    for number, run in enumerate(runs.values()):
        listed += [(number, each.enhancer) for each in run.failures]
        listed += [(number, clip.enhancer) for each in run.examples for clip in each.clips if clip.enhancer]
        for each in run.failures:
            rows["failures"].append(
                key_of(number, run, each.test_set, each.condition, each.enhancer)
                | {"message": each.message, "measure": each.measure}
            )
    infos: dict[Entry, EnhancerInfo] = {}
    for number, info in listed:
        infos.setdefault((number, info.name, info.noise_estimate), info)
    return rows, infos


def _entry(row: Row) -> Entry:
    return row["run"], row["enhancer"], row["noise_estimate"]


def _differences(runs: Mapping[Path, Run], rows: Mapping[str, Sequence[Row]]) -> Iterator[str]:
    folders, records = list(runs), list(runs.values())

    def conflicts(among: Sequence[Row], column: str, *by: str) -> Iterator[tuple[Row, Row, Path, Path]]:
        firsts: dict[tuple[object, ...], Row] = {}
        for row in among:
            if (first := firsts.setdefault(tuple(row[key] for key in by), row))[column] != row[column]:
                yield first, row, folders[first["run"]], folders[row["run"]]

    for key in ("corpus", "rate", "synthetic"):
        for ours, theirs, a, b in conflicts(
            [{"run": n, key: getattr(run, key)} for n, run in enumerate(records)], key
        ):
            yield f"{key} is {ours[key]} in {a} but {theirs[key]} in {b}."
    recognizers = [
        {"run": number, **vars(info)} for number, run in enumerate(records) for info in run.recognizers
    ]
    for ours, theirs, a, b in conflicts(recognizers, "fingerprint", "name"):
        yield (
            f"The recogniser '{ours['name']}' has another model or other settings: its fingerprint is "
            f"{ours['fingerprint'][:12]} in {a} but {theirs['fingerprint'][:12]} in {b}."
        )
    measures = [
        {"run": n, "name": name, "info": info}
        for n, run in enumerate(records)
        for name, info in run.measures.items()
    ]
    for ours, _, a, b in conflicts(measures, "info", "name"):
        yield f"The measure '{ours['name']}' has other code or settings in {a} than in {b}."
    for ours, theirs, a, b in conflicts(rows["cells"], "scoring", "test_set"):
        yield f"The scoring is '{ours['scoring']}' in {a} but '{theirs['scoring']}' in {b}."
    for column in ("transcripts", "mixtures"):
        for ours, theirs, a, b in conflicts(rows["cells"], column, "test_set", "condition"):
            cause = _cause(ours, theirs, runs[a].inputs, runs[b].inputs)
            where = f"{ours['condition']} (test set {ours['test_set']})"
            yield f"The mixtures of {where} differ between {a} and {b}: {cause}."
    measured = [row for row in rows["cells"] if row["clean"]]
    for ours, _, a, b in conflicts(measured, "clean", "test_set", "condition", "mixtures"):
        yield f"The clean references of {ours['condition']} differ between {a} and {b}."
    for _, _, a, b in conflicts(rows["states"], "alignment", "test_set", "condition"):
        yield f"The state statistics of {a} and {b} differ in their alignment."


def _cause(ours: Row, theirs: Row, our_inputs: Mapping[str, str], their_inputs: Mapping[str, str]) -> str:
    if ours["utterances"] != theirs["utterances"]:
        return f"{ours['utterances']} utterances against {theirs['utterances']}"
    if ours["transcripts"] != theirs["transcripts"]:
        return "other utterances or speakers"
    if changed := [name for name, value in our_inputs.items() if their_inputs.get(name, value) != value]:
        return f"other input ({', '.join(changed)})"
    return "the same utterances but other audio, as from another seed or another definition of SNR"


def _equal_entries(
    infos: Mapping[Entry, EnhancerInfo], tables: Mapping[str, pd.DataFrame]
) -> list[list[Entry]]:
    """The same description is not enough: a user may have edited the code between two runs."""

    def shared(name: str, group: Sequence[Entry], entry: Entry) -> pd.DataFrame:
        ours, theirs = (tables[name][tables[name].entry.isin(each)] for each in (group, [entry]))
        return ours.merge(theirs, on=["place", *_IDENTIFIED_BY[name]])

    def agree(group: Sequence[Entry], entry: Entry) -> bool:
        first, second = (
            dataclasses.replace(infos[each], label="", heard_noises=()) for each in (group[0], entry)
        )
        if first != second:
            return False
        scores, means = shared("scores", group, entry), shared("means", group, entry)
        close = np.isclose(means.mean_x.astype(float), means.mean_y.astype(float), rtol=1e-6, equal_nan=True)
        return bool((scores.digest_x == scores.digest_y).all() and close.all())

    groups: list[list[Entry]] = []
    for entry in infos:
        if group := next((each for each in groups if agree(each, entry)), None):
            group.append(entry)
        else:
            groups.append([entry])
    return groups


def _named(infos: Mapping[Entry, EnhancerInfo], folders: Sequence[Path]) -> dict[str, EnhancerInfo]:
    """By a unique name. Those that share a label go by their names, then their runs too, then a number."""

    def name(info: EnhancerInfo) -> str:
        return f"{info.label} (oracle)" if info.noise_estimate == "oracle" else info.label

    named = list(infos.values())
    for template in ("{name}", "{name} [{run}]", "{name} [{run}, {number}]"):
        uses = Counter(map(name, named))
        for index, (entry, info) in enumerate(zip(infos, named, strict=True)):
            if uses[name(info)] > 1:
                label = template.format(
                    name=info.name, run=folders[entry[0]].resolve().name, number=index + 1
                )
                named[index] = dataclasses.replace(info, label=label)
    return {name(info): info for info in named}


def _baseline(systems: Mapping[str, EnhancerInfo], chosen: str | None, run: Run) -> str | None:
    name = chosen or run.baseline
    named = [system for system, info in systems.items() if info.name == name] or list(systems.keys() & {name})
    named = [system for system in named if systems[system].noise_estimate == "blind"] or named
    if chosen and not named:
        raise unknown_name("baseline", name, {*systems, *(info.name for info in systems.values())})
    if chosen and len(named) > 1:
        raise EvalkitError(
            f"Several different systems are called '{name}'. Choose one of {', '.join(map(repr, named))}."
        )
    return named[0] if named else None


def _recognizers(runs: Sequence[Run]) -> dict[str, RecognizerInfo]:
    found: dict[str, RecognizerInfo] = {}
    for info in (info for run in runs for info in run.recognizers):
        known = found.get(info.name, info)
        found[info.name] = dataclasses.replace(known, oov_percent=info.oov_percent | known.oov_percent)
    labels = Counter(info.label for info in found.values())
    return {
        name: dataclasses.replace(info, label=name) if labels[info.label] > 1 else info
        for name, info in found.items()
    }


def _on_equal_terms(means: pd.DataFrame) -> pd.DataFrame:
    """What only some systems leave undefined is their failure. `measurable` is false where all do."""
    rivals = means.assign(lacking=means["mean"].isna()).groupby(["place", "measure"])
    least = rivals.undefined.transform("min")
    unmeasurable = rivals.lacking.transform("all") & (least > 0)
    return means.assign(
        failed=means.failed + means.undefined - least, undefined=least, measurable=~unmeasurable.astype(bool)
    )


def _still_failing(tables: Mapping[str, pd.DataFrame], runs: Sequence[Run]) -> pd.DataFrame:
    """Less the cells that another of the runs finished."""
    failures, cells, scores, means = (tables[name] for name in ("failures", "cells", "scores", "means"))
    done = {
        *zip(cells.system, cells.place, strict=True),
        *zip(scores.system, scores.place, scores.recognizer, strict=True),
    }
    measured = {*zip(means.system, means.place, means.measure, strict=True)}
    made_good = [
        (system, place, measure) in measured
        if measure
        else done >= {(system, place), *((system, place, info.name) for info in runs[run].recognizers)}
        for system, place, run, measure in failures[["system", "place", "run", "measure"]].to_numpy(object)
    ]
    return failures[~np.array(made_good, bool)]
