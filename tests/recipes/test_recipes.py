"""Every recipe at a small size: on the demo with stand-in noises, or on a miniature of the paper's corpus."""

import csv

import pandas as pd
import pytest
import soundfile

import evalkit
from evalkit.config.compose import compose
from evalkit.config.recipes import RECIPES, recipe_files
from evalkit.errors import EvalkitError
from evalkit.mixing.generated import GENERATED_NOISES, generate_noise
from evalkit.report.latex import to_latex
from evalkit.report.papers.layouts import LAYOUTS, build
from evalkit.report.results import load_results
from evalkit.report.table import Table, to_markdown
from tests.sweep_fixtures import TINY

NOISES = [
    "white",
    "f16",
    "factory1",
    "babble",
    "hfchannel",
    "leopard",
    "m109",
    "pink",
    "volvo",
    "factory2",
    "buccaneer1",
]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    (folder / "noisex92").mkdir()
    for index, name in enumerate(NOISES):
        noise = generate_noise(GENERATED_NOISES[index % len(GENERATED_NOISES)], 8000)
        soundfile.write(folder / f"noisex92/{name}.wav", noise[index * 8000 :][:80_000], 8000)
    return folder


@pytest.fixture
def recipe(data, cache, brief, tmp_path, one_job_here):
    def run(name, **changes):
        small = {"corpus": "demo", "data": data, "cache": cache, "models": TINY, "limit": 3, "examples": 0}
        small |= {"train_corpus": brief} if name.startswith("breithaupt") else {}
        result = evalkit.run(
            recipe=name, out=tmp_path / "out", **{**small, "jobs": 1, "report": False, **changes}
        )
        shown = [item.exhibit for item in build(load_results([result.out]))]
        for each in shown:
            assert "synthetic" in each.heading.context or "no speech" in each.heading.context
        tables = [each for each in shown if isinstance(each, Table)]
        return result, tables, [each for each in shown if each not in tables]

    return run


def config(**settings):
    return compose(settings)


def test_every_recipe_has_a_layout_and_a_valid_config():
    assert LAYOUTS.keys() == recipe_files().keys() - {"you_ma/alpha"}
    assert len(LAYOUTS) == 10
    for name in recipe_files():
        for corpus in ("an4", "fsdd", "switchboard", "aurora2"):
            assert config(recipe=name, corpus=corpus).layout == name


def test_the_papers_corpus_is_used_where_the_user_has_it(tmp_path):
    assert config(recipe="you_ma/table2", data=tmp_path).corpus["name"] == "an4"
    assert list(config(recipe="breithaupt_martin/table2", data=tmp_path).sets) == ["A", "B", "C"]
    for name in ("Switchboard", "aurora2"):
        (tmp_path / name).mkdir()
    you_ma = config(recipe="you_ma/table2", data=tmp_path)
    assert (you_ma.corpus["name"], you_ma.test_sets) == ("switchboard", ("SWBD",))
    assert you_ma.models["dnn"]["units"] == 2048
    aurora = config(recipe="breithaupt_martin/table2", data=tmp_path)
    assert (aurora.corpus["name"], aurora.sets, aurora.noise) == ("aurora2", None, None)
    assert config(recipe="you_ma/table2", data=tmp_path, corpus="an4").test_sets is None


def test_a_users_keys_displace_those_of_the_recipe_that_depend_on_them():
    changed = config(recipe="breithaupt_martin/table2", noises=["pink"], enhancers=["lsa"])
    assert (changed.sets, changed.only) == (None, None)
    with pytest.raises(EvalkitError, match="you_ma/table2"):
        config(recipe="you_ma/table_2")
    with pytest.raises(EvalkitError, match="needs corpus="):
        config(recipe="you_ma/table2", **{"corpus.root": "somewhere"})


def test_you_ma_table1(recipe):
    result, (table,), _ = recipe("you_ma/table1")
    ours, swbd, _ = table.rows
    assert ours[1:] == [*(f"{wer:.1f}" for wer in result.wer.wer), "", "", ""]
    assert swbd == ["SWBD", "", "", "", "23.3", "15.5", "14.4"]


def test_you_ma_table2_keeps_published_numbers_apart(recipe):
    result, (table,), _ = recipe("you_ma/table2")
    with (RECIPES / "you_ma/table2.csv").open() as file:
        printed = list(csv.reader(file))[1:]
    assert [row[table.published_from : -1] for row in table.rows] == [row[1:] for row in printed]
    assert [row[-1] for row in table.rows[:2]] == ["54.9", "39.2"]
    assert table.rows[1][0] == "LSA:GMEM†≈"
    for name in ("wer", "summary", "comparisons"):
        rows = pd.read_csv(result.out / f"{name}.csv")
        assert list(rows.approximate) == ["gmem" in each for each in rows.enhancer]
    wer = result.wer.set_index(["enhancer", "noise"]).wer
    assert [row[2] for row in table.rows] == [f"{wer[row[0], 'f16']:.1f}" for row in printed]
    assert table.rows[-1][0] == "LSA:P1+P2+P3(IT=3)†"
    assert "| *57.3* |" in to_markdown(table)
    assert r"\textit{57.3}" in to_latex(table)
    assert "{lrrrr|rrrr}" in to_latex(table)
    assert (result.out / "tables/paper_table2_smbr.tex").read_text() == to_latex(table)


def test_you_ma_curves_end_where_the_paper_says(recipe):
    _, _, (sets, both, omega) = recipe("you_ma/curves")
    assert len(sets.legend) == 5
    p1 = next(style for style, label in both.legend.items() if label == "P1")
    rho, floor = (next(each.y for each in panel.series if each.style == p1) for panel in both.panels)
    ends = [(y[0], y[-1]) for y in (rho, floor, omega.panels[0].series[0].y)]
    assert ends == [pytest.approx(each, abs=0.01) for each in [(2.601, 0.001), (0.01, 1.01), (0.1, 1)]]


def test_you_ma_distortion(recipe):
    result, _, charts = recipe("you_ma/distortion")
    assert [len(chart.legend) for chart in charts] == [5, 5, 5]
    noisy = result.distortion.set_index("enhancer").loc["noisy"]
    assert charts[0].panels[0].series[0].y == [noisy[f"cdr_c{index}"] for index in range(1, 13)]


def test_you_ma_wer(recipe):
    result, (table, quoted), (chart,) = recipe("you_ma/wer", noises=["factory1"], snrs=[10])
    assert (len(table.rows), table.spans) == (12, [("GMM", 1), ("DNN", 1), ("sMBR", 1)])
    assert "Autoencoder‡" in chart.legend.values()
    assert len(result.wer) == 36
    assert [row[-1] for row in quoted.rows] == ["53.4", "35.0"]


def test_you_ma_trackers(recipe):
    result, (table,), _ = recipe("you_ma/trackers", noises=["f16"])
    assert [row[0] for row in table.rows] == [
        "Noisy",
        "SPP",
        "Minimum statistics",
        "Hendriks' MMSE",
        "MCRA-2",
    ]
    assert [text for row in table.rows for text in row[1:] if text] == [
        f"{wer:.1f}" for wer in result.wer.wer
    ]


def test_breithaupt_martin_statistics(recipe):
    result, (table,), charts = recipe("breithaupt_martin/statistics", limit=None)
    assert [chart.heading.name for chart in charts] == [f"paper figure{number}" for number in (1, 2, 5)]
    assert list(charts[0].legend.values()) == ["Clean", "Noisy", "AFE", "LSA (no GMM)", "LG (no GMM)"]
    assert charts[0].panels[0].title.startswith("State zero.12")
    assert all(0 < float(row[3]) < 1.2 for row in table.rows)
    assert ",zero.12," in (result.out / "states.csv").read_text()


def test_breithaupt_martin_likelihood(recipe):
    _, (table,), (mean, variance) = recipe("breithaupt_martin/likelihood", limit=10)
    assert max(mean.panels[0].series[0].y) == 1
    assert variance.panels[0].series[0].y[0] == pytest.approx(2**0.5, abs=1e-4)
    assert len(table.rows) == 8


def test_breithaupt_martin_table1(recipe):
    result, (table,), _ = recipe("breithaupt_martin/table1")
    none, afe = table.rows[:2]
    assert none[:4] == ["none", "0.0", "0.0", "0.0"]
    assert afe[table.published_from :] == ["5.3", "2.5", "0.0", "95.97", "97.85", "98.78"]
    (clean,) = result.wer.query(
        "enhancer == 'noisy' and recognizer == 'whole_word_mva' and noise == 'clean'"
    ).word_accuracy
    assert table.rows[-1][:7] == ["Clean speech", "", "", "", *[f"{clean:.2f}"] * 3]
    assert all(row < len(table.rows) - 1 for row, _ in table.bold)
    heard = result.wer.query("recognizer == 'whole_word_afe' and noise != 'clean'")
    assert set(heard.enhancer) == {"noisy"}
    assert afe[4:7] == [f"{accuracy:.2f}" for accuracy in heard.word_accuracy]


def test_breithaupt_martin_table2(recipe):
    result, (table,), _ = recipe("breithaupt_martin/table2", snrs=["clean", 10, -5], limit=2)
    assert result.wer.groupby("test_set").noise.nunique().to_dict() == {"A": 5, "B": 5, "C": 3}
    assert result.wer.groupby("test_set").channel.agg(set).tolist() == [{"g712"}, {"g712"}, {"mirs"}]
    counted = result.wer.query("enhancer == 'noisy' and recognizer == 'whole_word_mva' and snr_db == 10")
    assert table.rows[0][1:4] == [f"{each:.2f}" for each in counted.groupby("test_set").word_accuracy.mean()]
    clean = result.wer.query("enhancer == 'noisy' and recognizer == 'whole_word_mva' and noise == 'clean'")
    assert table.rows[-1][:4] == ["Clean speech", *(f"{each:.2f}" for each in clean.word_accuracy)]
