"""The files of a report: their names, and each table, figure and DataFrame in its formats."""

import contextlib
import itertools
import re
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from evalkit.report.charts import Chart
from evalkit.report.latex import to_latex
from evalkit.report.sheets import frame_to_csv, table_to_csv
from evalkit.report.table import Table, to_markdown
from evalkit.storage.cache import default_cache, read_entry, write_entry
from evalkit.storage.digests import digest
from evalkit.storage.output import OutputFolder
from evalkit.storage.stored_work import code_digest
from evalkit.storage.unlisted import REPORT_LEDGER

_LONGEST_NAME = 80
_OWN_NAME = re.compile(r"((tables|figures)/)?[a-z0-9_-]*\.(csv|html|md|tex|pdf|png)")


class Files(NamedTuple):
    """A table or figure in each of its formats."""

    stem: str
    contents: dict[str, bytes]
    """By suffix."""


class Output:
    """Writes in a folder's stage. A figure is drawn once, and kept in `cache` (default: the user's)."""

    def __init__(self, folder: OutputFolder, cache: Path | None = None) -> None:
        self._stage, self._drawn = folder.stage, (cache or default_cache()) / "figures"
        self._stems: set[str] = set()

    def path(self, name: str) -> Path:
        (self._stage / name).parent.mkdir(exist_ok=True)
        return self._stage / name

    def frame(self, name: str, table: pd.DataFrame) -> None:
        self.path(name).write_bytes(frame_to_csv(table).encode())

    def table_files(self, table: Table, numbers: pd.DataFrame | None = None) -> Files:
        sheet = table_to_csv(table) if numbers is None else frame_to_csv(numbers)
        return Files(
            self._stem("tables", table.heading.name), {"tex": to_latex(table).encode(), "csv": sheet.encode()}
        )

    def write(self, files: Files) -> Files:
        for suffix, content in files.contents.items():
            self.path(f"{files.stem}.{suffix}").write_bytes(content)
        return files

    def table(self, table: Table, numbers: pd.DataFrame | None = None) -> Files:
        files = self.write(self.table_files(table, numbers))
        self.write(Files(files.stem, {"md": to_markdown(table).encode()}))
        return files

    def table_for_print(self, table: Table) -> None:
        contents = {"md": to_markdown(table).encode(), "tex": to_latex(table).encode()}
        self.write(Files(self._stem("tables", table.heading.name), contents))

    def figure(self, chart: Chart, contents: dict[str, bytes] | None = None) -> Files:
        return self.write(Files(self._stem("figures", chart.heading.name), contents or self.drawn(chart)))

    def drawn(self, chart: Chart) -> dict[str, bytes]:
        """From the cache, if an equal chart was drawn before. Any thread may call it."""
        from evalkit.report.drawing import render

        key = digest(repr(chart), code_digest(__package__))
        contents = {suffix: read_entry(self._drawn / f"{key}.{suffix}") or b"" for suffix in ("pdf", "png")}
        if not all(contents.values()):
            for suffix, content in (contents := render(chart)).items():
                with contextlib.suppress(OSError):
                    write_entry(self._drawn / f"{key}.{suffix}", content)
        return contents

    def _stem(self, subfolder: str, name: str) -> str:
        """Safe on any system and in LaTeX, and unlike any other in this report."""
        safe = f"{subfolder}/{re.sub(r'[^a-z0-9]+', '_', name.lower()).strip('_')[:_LONGEST_NAME]}"
        numbered = itertools.chain([safe], (f"{safe}-{number}" for number in itertools.count(2)))
        self._stems.add(stem := next(each for each in numbered if each not in self._stems))
        return stem


def is_report_file(name: str) -> bool:
    """As against the stored run, which a new report in its folder leaves alone."""
    return name == REPORT_LEDGER or bool(_OWN_NAME.fullmatch(name))
