"""Take the measures of one unit that the cache lacks. One that crashes leaves the others."""

import functools
from collections.abc import Callable, Mapping, Sequence

from evalkit.execution.pool import portable
from evalkit.measures.protocol import Measure, Signals, Statistics
from evalkit.storage.digests import digest
from evalkit.storage.full_disk import lacks_room
from evalkit.storage.stored_work import StoredWork
from evalkit.sweep.task import Row


def measure_unit(
    measures: Sequence[Measure],
    rows: Mapping[str, Row],
    signals_of: Callable[[str], Signals],
    store: StoredWork,
    inputs: str,
) -> None:
    """Fill in `rows`. `inputs` is a digest of the signals and of the code that measures them."""
    entries: dict[str | None, list[Measure]] = {}
    for each in measures:
        # Built-in measures share one entry of the cache. A user's has its own, or none.
        key = (
            None
            if each.fingerprint is None
            else digest(inputs, each.fingerprint and (each.fingerprint, each.info))
        )
        entries.setdefault(key, []).append(each)
    for key, own in entries.items():
        work = functools.partial(_compute, own, rows, signals_of)
        names = [each.name for each in own]
        found = work(names) if key is None else store.extend(key, names, work)
        for name in filter(found.__contains__, names):
            for row, statistics in zip(rows.values(), found[name], strict=True):
                row.statistics[name] = statistics


def _compute(
    measures: Sequence[Measure],
    rows: Mapping[str, Row],
    signals_of: Callable[[str], Signals],
    names: list[str],
) -> dict[str, list[Statistics]]:
    found: dict[str, list[Statistics]] = {name: [] for name in names}
    for id, row in rows.items():
        signals = signals_of(id)
        for measure in [each for each in measures if each.name in found]:
            try:
                found[measure.name].append(measure(signals))
            except Exception as error:
                if lacks_room(error):
                    raise
                cause, prefix = str(portable(error)), f"measure {measure.name}, utterance {id}: "
                row.faults[measure.name] = cause if cause.startswith("measure ") else prefix + cause
                del found[measure.name]
    return found
