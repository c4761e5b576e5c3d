"""The sections of a report, in order."""

from evalkit.report.papers import layouts
from evalkit.report.sections import Item, error_rates, main, measures, provenance, ranking, snr, variants, why
from evalkit.results.results import Results

_SECTIONS = {
    "main": main,
    "paper": layouts,
    "why": why,
    "variants": variants,
    "ranking": ranking,
    "snr": snr,
    "tables": error_rates,
    "measures": measures,
    "provenance": provenance,
}


def gather(results: Results) -> dict[str, list[Item]]:
    """The tables and figures of each section, by its anchor on the page."""
    return {anchor: list(module.build(results)) for anchor, module in _SECTIONS.items()}
