"""Results that can write their report and show themselves."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from evalkit.report.page import render_summary
from evalkit.report.selection import Selection
from evalkit.report.verdict import judge
from evalkit.report.why.account import account_of
from evalkit.report.write import PAGE, write_report
from evalkit.results.joining import join_runs
from evalkit.results.results import Results


class RunResults(Results):
    """What `evalkit.run` and `evalkit.load` return. A notebook shows the verdict and the main tables."""

    @property
    def verdict(self) -> str:
        """The answer in words, as the report opens with it."""
        found = judge(self)
        return " ".join([found.sentence, *found.remarks, *found.reasons.values(), *found.warnings])

    def why(self, system: str, against: str | None = None, recognizer: str | None = None, **only: Any) -> str:
        """What `explain` finds, in words."""
        found = self.explain(system, against, recognizer, **only)
        scores = self.scores[self.scores.recognizer == found.recognizer]
        return str(account_of(found, Selection(self, scores).labels()))

    def write_report(self, out: str | os.PathLike[str] | None = None) -> Path:
        """Write the page, tables, figures and CSV files, and return the page's path.

        `out` is a new or empty folder, or an earlier report's. For one run it defaults to that run's own.
        """
        folder = self.out if out is None else Path(out).expanduser()
        write_report(self, folder)
        return folder / PAGE

    def __repr__(self) -> str:
        return f"<Results: {self.verdict} See .summary, .wer, .measures, .utterances and .explain().>"

    def _repr_html_(self) -> str:
        return render_summary(self)


def load_results(folders: Sequence[Path], baseline: str | None = None) -> RunResults:
    """Read and join runs. `baseline` names the enhancer to test against, in place of the first run's."""
    return RunResults(**join_runs(folders, baseline))
