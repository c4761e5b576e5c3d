"""A recipe's results in its paper's own layout."""

import pkgutil
from collections.abc import Iterator

from evalkit.report.sections import Item
from evalkit.results.results import Results

LAYOUTS: dict[str, str] = {
    "you_ma/table1": "you_ma_tables:table1",
    "you_ma/table2": "you_ma_tables:table2",
    "you_ma/trackers": "you_ma_tables:trackers",
    "you_ma/curves": "you_ma_figures:curves",
    "you_ma/distortion": "you_ma_figures:distortion",
    "you_ma/wer": "you_ma_figures:error_rates",
    "breithaupt_martin/statistics": "breithaupt_martin:statistics",
    "breithaupt_martin/likelihood": "breithaupt_martin:likelihood",
    "breithaupt_martin/table1": "breithaupt_martin:table1",
    "breithaupt_martin/table2": "breithaupt_martin:table2",
}
"""By recipe: the function that makes its exhibits. Few reports need one, so each loads when it is used."""


def build(results: Results) -> Iterator[Item]:
    """They show whatever part of the recipe the run holds, and any systems that the user added."""
    if (layout := LAYOUTS.get(results.run.layout)) and len(results.cells):
        yield from (
            Item(exhibit, is_main=True)
            for exhibit in pkgutil.resolve_name(f"{__package__}.{layout}")(results)
        )
