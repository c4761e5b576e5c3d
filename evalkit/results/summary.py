"""Every error rate and measure of every system: over a test set, by group, and for each cell."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from evalkit.measures.protocol import MeasureInfo
from evalkit.measures.significance import benjamini_hochberg, holm
from evalkit.results.estimates import Estimate, estimates, with_findings
from evalkit.results.pooling import noisy_or_all, records

_LEADING_NUMBER = re.compile(r"[-−]?\d+(\.\d+)?")
TESTED = [*Estimate._fields, "p_adjusted", "finding"]


def summarize(
    scores: pd.DataFrame, means: pd.DataFrame, infos: Mapping[str, MeasureInfo], baseline: str | None
) -> pd.DataFrame:
    """Over the noisy conditions of each test set. `by` is empty for the whole of it."""
    found = []
    for kind, table in (("measure", means), ("recognizer", scores)):
        for test_set, part in table.groupby("test_set", sort=False):
            for name, rows in _by(kind, records(noisy_or_all(part))).items():
                info = infos[name] if kind == "measure" else None
                rows = [row for row in rows if info is None or row.measurable] or rows
                keys = [
                    key for key in rows[0].members.groups if all(key in row.members.groups for row in rows)
                ]
                found += [
                    each | {"test_set": test_set, kind: name, "by": by}
                    for by in ("", *keys)
                    for each in _tested(rows, info, baseline, by)
                ]
    return pd.DataFrame(found, columns=["test_set", "by", "measure", "recognizer", *TESTED])


def cell_tests(means: pd.DataFrame, infos: Mapping[str, MeasureInfo], baseline: str | None) -> pd.DataFrame:
    """For each row of `means`. A measure's cells are one family of tests, with its false discovery rate."""
    found = []
    for name, rows in _by("measure", records(means)).items():
        own = [
            (place, each)
            for place, rivals in _by("place", rows).items()
            for each in estimates(rivals, infos[name], baseline)
        ]
        tested = with_findings(
            [each for _, each in own], infos[name].higher_is_better, baseline, benjamini_hochberg
        )
        found += [
            each | {"measure": name, "place": place} for (place, _), each in zip(own, tested, strict=True)
        ]
    return pd.DataFrame(found, columns=["measure", "place", *TESTED]).drop(columns="utterances")


def _tested(
    rows: Sequence[Any], info: MeasureInfo | None, baseline: str | None, by: str
) -> list[dict[str, Any]]:
    found = sorted(estimates(rows, info, baseline, by), key=lambda each: _order(each.group))
    return with_findings(
        found, info.higher_is_better if info else False, baseline, benjamini_hochberg if by else holm
    )


def _order(group: str) -> tuple[bool, float, str]:
    number = _LEADING_NUMBER.match(group)
    return not number, float(number[0].replace("−", "-")) if number else 0, group.casefold()


def _by(key: str, rows: Sequence[Any]) -> dict[Any, list[Any]]:
    groups = defaultdict(list)
    for row in rows:
        groups[getattr(row, key)].append(row)
    return groups
