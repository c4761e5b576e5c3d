"""The names of a report's files."""

import re
from pathlib import Path

from evalkit.storage.output import OutputFolder
from evalkit.storage.unlisted import REPORT_LEDGER

_LONGEST_NAME = 80
_OWN_NAME = re.compile(r"((tables|figures)/)?[a-z0-9_-]*\.(csv|html|md|tex|pdf|png)")


class Output:
    """Hands out places in a folder's stage."""

    def __init__(self, folder: OutputFolder) -> None:
        self._stage = folder.stage
        self._stems: set[str] = set()

    def stem(self, subfolder: str, name: str) -> str:
        """A file name that is safe on any system and in LaTeX, and that nothing else in this report has."""
        safe = re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")[:_LONGEST_NAME]
        stem, number = f"{subfolder}/{safe}", 1
        while stem in self._stems:
            number += 1
            stem = f"{subfolder}/{safe}-{number}"
        self._stems.add(stem)
        return stem

    def create(self, name: str) -> Path:
        """Where to write a file."""
        (self._stage / name).parent.mkdir(exist_ok=True)
        return self._stage / name


def is_report_file(name: str) -> bool:
    """As against the stored run, which a new report in its folder leaves alone."""
    return name == REPORT_LEDGER or bool(_OWN_NAME.fullmatch(name))
