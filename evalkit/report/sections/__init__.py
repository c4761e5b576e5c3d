"""The sections of a report. Each module's `build(results)` yields its tables and figures, in order."""

from typing import NamedTuple

import pandas as pd

from evalkit.report.charts import Exhibit


class Item(NamedTuple):
    """A table or figure, and where it goes."""

    exhibit: Exhibit
    is_open: bool | None = None
    """Whether the page shows it unfolded at first. None: it does not fold."""
    on_page: bool = True
    in_files: bool = True
    is_main: bool = False
    """Whether an archive keeps it."""
    numbers: pd.DataFrame | None = None
    """A table's values without rounding, for a CSV file beside it."""
