"""The report as one page, with no script and nothing to fetch."""

import base64
import io
import math
from collections.abc import Callable

import jinja2
from PIL import Image

from evalkit import __version__
from evalkit.measures.significance import FEWEST_SPEAKERS
from evalkit.report import spectrogram
from evalkit.report.charts import Chart
from evalkit.report.comparisons import Ranking
from evalkit.report.contents import Contents
from evalkit.report.examples import showcases
from evalkit.report.results import Results
from evalkit.report.run_tables import coverage_table, provenance_tables
from evalkit.report.table import mark_notes
from evalkit.report.wording import count, kilohertz

_MOST_FIGURE_BYTES = 5_000_000
_PIXELS_PER_CSS_PIXEL = 2.2


def render_page(results: Results, contents: Contents, png: Callable[[Chart], bytes]) -> str:
    room = _MOST_FIGURE_BYTES

    def picture(chart: Chart) -> dict[str, object] | None:
        """None once the page has had its share of figures."""
        nonlocal room
        content = png(chart)
        if len(content) > room:
            return None
        room -= len(content)
        width, height = (round(side / _PIXELS_PER_CSS_PIXEL) for side in Image.open(io.BytesIO(content)).size)
        return {"content": content, "width": width, "height": height}

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("evalkit.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    environment.globals.update(picture=picture, bars=_bars, count=count)
    examples, left_out = showcases(results)
    versions = [version for each in examples for group in each.conditions.values() for version in group]
    labels = [v.label + "".join(reading.recognizer for reading in v.readings) for v in versions]
    return environment.get_template("report.html").render(
        results=results,
        contents=contents,
        facts=_facts(results),
        notes=list(dict.fromkeys(note for source in results.sources for note in source.run.notes)),
        examples=examples,
        example_notes=mark_notes(labels),
        left_out=left_out,
        range_db=spectrogram.RANGE_DB,
        coverage=coverage_table(results),
        provenance=provenance_tables(results),
        fewest_speakers=FEWEST_SPEAKERS,
        version=__version__,
    )


def _facts(results: Results) -> list[str]:
    facts = [count(len(results.systems), "system"), count(len(results.places), "condition")]
    if len(results.test_sets) > 1:
        facts.append(count(len(results.test_sets), "test set"))
    scores = [score for _, outcome in results.cells for score in outcome.scores.values()]
    if scores:
        speakers = set().union(*{score.tally.speakers for score in scores})
        facts += [count(len(results.recognizers), "recogniser"), count(len(speakers), "speaker")]
        facts.append(f"scoring: {results.scoring}")
    return [*facts, kilohertz(results.run.rate)]


def _bars(ranking: Ranking) -> list[dict[str, str]]:
    """Each standing's interval and rate, and the baseline's rate, as percentages of a scale from zero."""
    rows = [
        {
            "low": s.low,
            "high": s.high,
            "rate": s.tally.rate,
            "baseline": s.baseline.rate if s.baseline else math.nan,
        }
        for s in ranking.standings
    ]
    rows = [{name: value for name, value in row.items() if not math.isnan(value)} for row in rows]
    top = max((value for row in rows for value in row.values()), default=0) or 1
    return [{name: f"{3 + 94 * value / top:.1f}%" for name, value in row.items()} for row in rows]
