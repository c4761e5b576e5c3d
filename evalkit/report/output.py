"""The files of a report: their names, and each table, figure and DataFrame in its formats."""

import contextlib
import csv
import itertools
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pandas as pd

from evalkit.report.charts import Chart
from evalkit.report.latex import to_latex
from evalkit.report.table import Table, to_markdown
from evalkit.storage.cache import default_cache, read_entry, write_entry
from evalkit.storage.digests import digest
from evalkit.storage.output import OutputFolder
from evalkit.storage.stored_work import code_digest
from evalkit.storage.unlisted import REPORT_LEDGER
from kaldi_bridge.parallel import Mapper
from kaldi_bridge.progress import reporting

_LONGEST_NAME = 80
_OWN_NAME = re.compile(r"((tables|figures)/)?[a-z0-9_-]*\.(csv|html|md|tex|pdf|png)")
_FORMULA_STARTS = ("=", "+", "-", "@")


class Output:
    """Writes in a folder's stage. A figure is drawn once, and kept in `cache` (default: the user's)."""

    def __init__(self, folder: OutputFolder, cache: Path | None = None) -> None:
        self._stage, self._drawn = folder.stage, (cache or default_cache()) / "figures"
        self._stems: set[str] = set()

    def path(self, name: str) -> Path:
        (self._stage / name).parent.mkdir(exist_ok=True)
        return self._stage / name

    def frame(self, name: str, table: pd.DataFrame) -> None:
        self.csv(name, list(table.columns), [{column: table[column].tolist() for column in table.columns}])

    def csv(self, name: str, header: Sequence[str], blocks: Iterable[Mapping[str, object]]) -> None:
        """Each block has a list or a single value for each column. Only one need be in memory."""
        with self.path(name).open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(map(_field, header))
            for block in blocks:
                writer.writerows(zip(*(_column(block[column]) for column in header), strict=False))

    def table(self, table: Table, numbers: pd.DataFrame | None = None) -> None:
        stem = self._stem("tables", table.heading.name)
        if numbers is not None:
            self.frame(f"{stem}.csv", numbers)
        self.path(f"{stem}.md").write_text(to_markdown(table), encoding="utf-8")
        self.path(f"{stem}.tex").write_text(to_latex(table), encoding="utf-8")

    def charts(self, charts: Sequence[Chart], mapper: Mapper = map) -> list[bytes]:
        """Returns the PNGs. Figures are cached by content, since drawing takes most of a report's time."""
        keys = [digest(repr(chart), code_digest(__package__)) for chart in charts]
        files = {
            key: {kind: read_entry(self._drawn / f"{key}.{kind}") or b"" for kind in ("pdf", "png")}
            for key in keys
        }
        missing = [each for each in zip(keys, charts, strict=True) if not all(files[each[0]].values())]
        for key, drawn in reporting(
            "Drawing", (mapper if len(missing) > 1 else map)(_draw, missing), len(missing)
        ):
            files[key] = drawn
            for suffix, content in drawn.items():
                with contextlib.suppress(OSError):
                    write_entry(self._drawn / f"{key}.{suffix}", content)
        for key, chart in zip(keys, charts, strict=True):
            stem = self._stem("figures", chart.heading.name)
            for suffix, content in files[key].items():
                self.path(f"{stem}.{suffix}").write_bytes(content)
        return [files[key]["png"] for key in keys]

    def _stem(self, subfolder: str, name: str) -> str:
        """Safe on any system and in LaTeX, and unlike any other in this report."""
        safe = f"{subfolder}/{re.sub(r'[^a-z0-9]+', '_', name.lower()).strip('_')[:_LONGEST_NAME]}"
        numbered = itertools.chain([safe], (f"{safe}-{number}" for number in itertools.count(2)))
        self._stems.add(stem := next(each for each in numbered if each not in self._stems))
        return stem


def _draw(keyed: tuple[str, Chart]) -> tuple[str, dict[str, bytes]]:
    from evalkit.report.drawing import render

    return keyed[0], render(keyed[1])


def is_report_file(name: str) -> bool:
    """As against the stored run, which a new report in its folder leaves alone."""
    return name == REPORT_LEDGER or bool(_OWN_NAME.fullmatch(name))


def _column(values: object) -> Iterable[object]:
    if not isinstance(values, list):
        return itertools.repeat("" if (field := _field(values)) is None else str(field))
    return values if values and isinstance(values[0], int) else map(_field, values)


def _field(value: object) -> object:
    if isinstance(value, str):
        # A spreadsheet would run it as a formula.
        return f"'{value}" if value.lstrip().startswith(_FORMULA_STARTS) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value
