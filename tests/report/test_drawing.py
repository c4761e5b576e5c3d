import io
import itertools

import matplotlib as mpl
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from evalkit.report import drawing
from evalkit.report.charts import Chart
from evalkit.report.contents import gather
from evalkit.report.results import load_results
from tests.report.made_up_runs import AWKWARD, NOISY, conditions, enhancer, make_run


@pytest.fixture(scope="module")
def charts(tmp_path_factory):
    names = [AWKWARD, "_private", r"$\broken{$", "a/long/path/to/my_enhancer.py:Denoiser", *"abcdefg"]
    systems = [NOISY, *(enhancer(name, 0.4 + index / 10) for index, name in enumerate(names))]
    run = make_run(tmp_path_factory.mktemp("run"), systems, conditions(snrs=(20, 10, 0)), each=2)
    shown = (item.exhibit for items in gather(load_results([run])).values() for item in items)
    return {each.kind: each for each in shown if isinstance(each, Chart)}


@pytest.mark.parametrize("kind", ["ranking", "curves", "scatter"])
def test_twelve_systems_fit_without_overlap(charts, kind):
    with drawing.print_style():
        figure = drawing.draw(charts[kind])
        FigureCanvasAgg(figure).draw()
        boxes = [part.get_tightbbox() for part in [*figure.axes, *figure.legends, *figure.texts]]
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert not any(first.overlaps(second) for first, second in itertools.combinations(boxes, 2))


def test_twelve_systems_differ_without_colour_and_are_all_named(charts):
    (legend,) = drawing.draw(charts["curves"]).legends
    assert len({line.get_marker() for line in legend.legend_handles}) == 12
    assert {AWKWARD, "_private"} <= {text.get_text() for text in legend.get_texts()}


def test_files_are_fit_for_print_and_leave_matplotlib_as_it_was(charts):
    before = mpl.rcParams["font.size"]
    files = drawing.render(charts["ranking"])
    assert files["pdf"].startswith(b"%PDF")
    assert b"/Type3" not in files["pdf"]
    assert Image.open(io.BytesIO(files["png"])).info["dpi"] == pytest.approx((300, 300), abs=0.1)
    assert mpl.rcParams["font.size"] == before
