"""The report as one page, with nothing to fetch. Its script only adds conveniences."""

import base64
import hashlib
import io
from collections.abc import Callable, Mapping, Sequence
from importlib.resources import files
from typing import Any

import jinja2
import regex
from markupsafe import Markup, escape
from PIL import Image

from evalkit import __version__
from evalkit.measures.significance import FEWEST_SPEAKERS
from evalkit.report.charts import Chart, Exhibit
from evalkit.report.finder import cell_index
from evalkit.report.output import Files
from evalkit.report.sections import Item
from evalkit.report.summary import summary_tables
from evalkit.report.table import Table
from evalkit.report.verdict import judge
from evalkit.report.why import spectrogram
from evalkit.report.why.account import coverage
from evalkit.report.why.cards import Cards
from evalkit.report.wording import count, kilohertz, mark_notes
from evalkit.results.results import Results

_MOST_BYTES, _MOST_FIGURE_BYTES = 14_500_000, 3_500_000
_USUAL_TEXT_BYTES = 40_000
"""For a system's explanation, and as much again for its share of the other tables."""
_MOST_VERSIONS_AT_ONCE = 100
"""Of utterances. Each player and picture costs a browser some milliseconds."""
_MOST_SCORES_AT_ONCE = 1000
_BASE64 = 4 / 3
_PIXELS_PER_CSS_PIXEL = 2.2
_TABLE_WIDTHS = (20, 22, 24, 26, 30, 36, 44, 54, 68)
"""In em. A table is stacked where there is less room than the first of these that it fits in."""
_RIGHT_TO_LEFT = regex.compile(
    r"[\p{bc=R}\p{bc=AL}](?:[\p{bc=R}\p{bc=AL}\p{M}\p{Cf} ]*[\p{bc=R}\p{bc=AL}\p{M}])?"
)


def render_page(
    results: Results,
    sections: Mapping[str, Sequence[Item]],
    cards: Cards,
    files_of: Callable[[Exhibit], Files],
    sheets: Sequence[str],
) -> bytes:
    """`sheets` names the CSV files beside it."""
    items = [item for own in sections.values() for item in own]
    shown = [item.exhibit for item in items if item.on_page and isinstance(item.exhibit, Chart)]
    others, left_out, room = (
        [item.exhibit for item in items if not item.on_page],
        set(),
        float(_MOST_FIGURE_BYTES),
    )
    for exhibit in (*shown, *others):
        if (size := sum(map(len, files_of(exhibit).contents.values()))) <= room:
            room -= size
        else:
            left_out.add(id(exhibit))

    def picture(chart: Chart) -> dict[str, object]:
        content = files_of(chart).contents["png"]
        width, height = (round(side / _PIXELS_PER_CSS_PIXEL) for side in Image.open(io.BytesIO(content)).size)
        return {"content": content, "width": width, "height": height}

    script = files(__package__).joinpath("templates/report.js").read_text(encoding="utf-8")
    template = _template(
        "report.html",
        picture=picture,
        files_of=files_of,
        fits=lambda each: id(each) not in left_out,
    )
    values = {
        "results": results,
        "sections": {anchor: [item for item in own if item.on_page] for anchor, own in sections.items()},
        "others": others,
        "sheets": sheets,
        "cards": cards,
        "is_large": len(results.scores) > _MOST_SCORES_AT_ONCE
        or sum(len(each.versions) for each in cards.utterances) > _MOST_VERSIONS_AT_ONCE,
        "verdict": judge(results),
        "facts": _facts(results),
        "notes": list(dict.fromkeys(note for run in results.runs.values() for note in run.notes)),
        "index": cell_index(results),
        "script": Markup(script),
        "script_digest": hashlib.sha256(script.encode()).digest(),
    }
    room = (
        (_MOST_BYTES - 2 * _USUAL_TEXT_BYTES * (10 + len(cards.systems))) / _BASE64
        - _MOST_FIGURE_BYTES
        + room
    )
    page = template.render(values, is_lossless=cards.add_media(room)).encode()
    if len(page) > _MOST_BYTES:
        room -= (len(page) - _MOST_BYTES) / _BASE64 + _USUAL_TEXT_BYTES
        page = template.render(values, is_lossless=cards.add_media(room)).encode()
    return page


def render_summary(results: Results) -> str:
    """The verdict and the main tables, as a fragment of HTML that takes a notebook's own style."""
    return _template("summary.html", files_of=None).render(
        verdict=judge(results), tables=summary_tables(results)
    )


def _template(name: str, **functions: Any) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("evalkit.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "base64": lambda content: Markup(base64.b64encode(content).decode()),
        "prose": _prose,
    }
    environment.globals.update(
        functions,
        count=count,
        coverage=coverage,
        mark_notes=mark_notes,
        width_of=_width_of,
        widths=_TABLE_WIDTHS,
    )
    environment.globals.update(
        range_db=spectrogram.RANGE_DB, fewest_speakers=FEWEST_SPEAKERS, version=__version__
    )
    return environment.get_template(name)


def _prose(text: str) -> Markup:
    """A name in Arabic or Hebrew would otherwise draw the numbers beside it into its own direction."""
    plain = regex.sub(r"[\u202a-\u202e\u2066-\u2069]", "", escape(text))
    return Markup(_RIGHT_TO_LEFT.sub(r"<bdi>\g<0></bdi>", plain))


def _width_of(table: Table) -> str:
    """The class that says how much room it needs. Names and headings may wrap."""
    needed = 1.0 * bool(table.gauges) + 8.0 * bool(table.bars)
    for place, (name, *texts) in enumerate(zip(table.header, *table.rows, strict=True)):
        letters = max(map(len, texts), default=0)
        longest_word = max(map(len, " ".join(texts).split()), default=0)
        details = (len(text) * 0.75 for (_, column), text in table.details.items() if column == place)
        words = map(len, [name] if table.bars else name.split())
        needed += 1.0 + 0.58 * max(
            [
                max(min(letters, 14), min(36, longest_word)) if place < table.text_columns else letters,
                *words,
                *details,
            ]
        )
    return f"needs-{next((each for each in _TABLE_WIDTHS if needed <= each), 'more')}"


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
