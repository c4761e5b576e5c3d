import dataclasses
import io
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from evalkit.report import drawing, scales
from evalkit.report.charts import Chart, Panel, Series
from evalkit.report.contents import gather
from evalkit.report.looks import look_of
from evalkit.report.results import load_results
from evalkit.report.table import Heading
from tests.report.made_up_runs import AWKWARD, NOISY, conditions, enhancer, make_run


@pytest.fixture(scope="module")
def charts(tmp_path_factory):
    names = [AWKWARD, "#panic()", r"$\broken{$", "a/long/path/to/my_enhancer.py:Denoiser", *"abcdefg"]
    systems = [NOISY, *(enhancer(name, 0.4 + index / 10) for index, name in enumerate(names))]
    run = make_run(tmp_path_factory.mktemp("run"), systems, conditions(snrs=(20, 10, 0)), each=2)
    shown = (item.exhibit for items in gather(load_results([run])).values() for item in items)
    return {each.kind: each for each in shown if isinstance(each, Chart)}


def pixels(chart):
    return np.asarray(Image.open(io.BytesIO(drawing.render(chart)["png"])).convert("RGB")).astype(int)


@pytest.mark.parametrize("kind", ["ranking", "curves", "scatter"])
def test_twelve_awkward_names_stay_within_the_margins(charts, kind):
    image = pixels(charts[kind]).copy()
    image[12:-12, 12:-12] = 255
    assert image.min() == 255


def test_points_lie_where_their_values_say():
    series = Series(2, [0, 1, 2, 3, 4], [1, 5, math.nan, 2, 4])
    image = pixels(Chart(Heading("Points"), "scatter", "y", {}, [Panel("", "x", [series])]))
    rows, columns = np.nonzero((image == (0xD5, 0x5E, 0)).all(axis=2))
    groups = np.split(np.argsort(columns), 1 + np.flatnonzero(np.diff(np.sort(columns)) > 9))
    x, y = (np.array([axis[each].mean() for each in groups]) for axis in (columns, rows))
    assert (x - x[0]) / (x[1] - x[0]) == pytest.approx([0, 1, 3, 4], abs=0.01)
    assert 1 + 4 * (y - y[0]) / (y[1] - y[0]) == pytest.approx([1, 5, 2, 4], abs=0.01)


@given(st.floats(-1e6, 1e6), st.floats(1e-3, 1e6), st.integers(5, 8))
def test_ticks_are_few_and_say_their_values(low, span, most):
    scale = scales.around([low, low + span, math.inf], most)
    assert 2 <= len(scale.ticks) <= most + 1
    for value, label in scale.ticks.items():
        assert float(label.replace("−", "-").replace(",", "")) == pytest.approx(value, abs=1e-6 * span)


def test_twelve_systems_differ_without_colour():
    assert len({tuple(look_of(style)["marker"]) for style in range(12)}) == 12


def test_files_are_fit_for_print_and_repeat_exactly(charts):
    files = drawing.render(charts["ranking"])
    assert files["pdf"].startswith(b"%PDF")
    assert b"/Type3" not in files["pdf"]
    assert Image.open(io.BytesIO(files["png"])).info["dpi"] == pytest.approx((300, 300), abs=0.1)
    assert drawing.render(dataclasses.replace(charts["ranking"])) == files
