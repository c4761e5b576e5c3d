"""The report as one page, with no script and nothing to fetch."""

import base64
import io
from collections.abc import Callable, Mapping, Sequence

import jinja2
from PIL import Image

from evalkit import __version__
from evalkit.measures.significance import FEWEST_SPEAKERS
from evalkit.report import spectrogram
from evalkit.report.charts import Chart
from evalkit.report.examples import shown_examples
from evalkit.report.sections import Item
from evalkit.report.summary import summary_tables
from evalkit.report.verdict import judge
from evalkit.report.wording import count, kilohertz, mark_notes
from evalkit.results.results import Results

_MOST_FIGURE_BYTES = 5_000_000
_PIXELS_PER_CSS_PIXEL = 2.2


def render_page(
    results: Results, sections: Mapping[str, Sequence[Item]], png: Callable[[Chart], bytes]
) -> str:
    room = _MOST_FIGURE_BYTES

    def picture(chart: Chart) -> dict[str, object] | None:
        """None once the page has had its share of figures."""
        nonlocal room
        if len(content := png(chart)) > room:
            return None
        room -= len(content)
        width, height = (round(side / _PIXELS_PER_CSS_PIXEL) for side in Image.open(io.BytesIO(content)).size)
        return {"content": content, "width": width, "height": height}

    examples, left_out = shown_examples(results)
    clips = [clip for example in examples for clip in example.clips]
    return _template("report.html", picture=picture).render(
        results=results,
        sections={anchor: [item for item in items if item.on_page] for anchor, items in sections.items()},
        verdict=judge(results),
        facts=_facts(results),
        notes=list(dict.fromkeys(note for run in results.runs.values() for note in run.notes)),
        examples=examples,
        example_notes=mark_notes(
            clip.label + "".join(each.recognizer for each in clip.hypotheses) for clip in clips
        ),
        left_out=left_out,
        range_db=spectrogram.RANGE_DB,
        fewest_speakers=FEWEST_SPEAKERS,
        version=__version__,
    )


def render_summary(results: Results) -> str:
    """The verdict and the main tables, as a fragment of HTML that takes a notebook's own style."""
    return _template("summary.html").render(verdict=judge(results), tables=summary_tables(results))


def _template(name: str, **functions: Callable[..., object]) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("evalkit.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    environment.globals.update(functions, count=count)
    return environment.get_template(name)


def _facts(results: Results) -> list[str]:
    facts = [count(len(results.systems), "system"), count(results.cells.place.nunique(), "condition")]
    if len(results.test_sets) > 1:
        facts.append(count(len(results.test_sets), "test set"))
    if len(results.scores):
        speakers = set().union(*{counts.speakers for counts in results.scores.tally})
        facts += [
            count(len(results.recognizers), "recogniser"),
            count(len(speakers), "speaker"),
            f"scoring: {results.scoring}",
        ]
    return [*facts, kilohertz(results.run.rate)]
