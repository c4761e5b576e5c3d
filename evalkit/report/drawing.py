"""Draw a chart for print, with Typst."""

import functools
import json
import struct
import zlib
from pathlib import Path

import regex
import typst

from evalkit.report.charts import Chart
from evalkit.report.plotting import plot

_TEMPLATE = Path(__file__).parent / "templates/figure.typ"
_DPI = 300
_NEEDS_OTHER_FONTS = regex.compile(r"[^\x00-ӿ\u2000-⋿△▽]")


def render(chart: Chart) -> dict[str, bytes]:
    """The chart as PDF and as PNG, by suffix."""
    data = json.dumps(plot(chart), ensure_ascii=False, allow_nan=False, sort_keys=True)
    fonts = _fonts(with_installed=bool(_NEEDS_OTHER_FONTS.search(data)))
    compiler = typst.Compiler(_TEMPLATE, _TEMPLATE.parent, font_paths=fonts, sys_inputs={"plot": data})
    pdf, png = compiler.compile(format="pdf", pdf_tags=False), compiler.compile(format="png", ppi=_DPI)
    assert isinstance(pdf, bytes) and isinstance(png, bytes), "A figure is one page."
    return {"pdf": pdf, "png": _with_resolution(png)}


@functools.cache
def _fonts(with_installed: bool) -> typst.Fonts:
    """Typst's own are the same on every machine."""
    return typst.Fonts(include_system_fonts=with_installed)


def _with_resolution(png: bytes) -> bytes:
    """Publishers check it. Saving the image again would double the time."""
    chunk, header_end = b"pHYs" + struct.pack(">IIB", *[round(_DPI / 0.0254)] * 2, 1), 33
    return png[:header_end] + struct.pack(">I13sI", 9, chunk, zlib.crc32(chunk)) + png[header_end:]
