"""An enhancer must gain nothing by muting what it finds hard."""

import dataclasses
import math

import numpy as np
import pandas as pd
import pytest

import evalkit
from evalkit.measures.signal_quality import MEASURES
from evalkit.report.results import load_results
from evalkit.report.sections.measures import measures_table
from evalkit.report.sections.states import state_table, with_states
from evalkit.report.selection import measured
from evalkit.report.summary import summary_tables
from evalkit.report.verdict import judge
from evalkit.results import store
from evalkit.results.records import StateStatistics
from tests.report.made_up_runs import BAD, GOOD, conditions, make_run

pytestmark = pytest.mark.slow

NAMES = ["segsnr", "segsnr_gain", "si_sdr", "snr_out", "sar", "stoi"]
KEY = ["noise", "enhancer", "measure"]
MUTER = """
import numpy as np
import evalkit

def mute(samples, rate, below=4.6):
    energy = np.square(samples[: len(samples) // 256 * 256]).reshape(-1, 256).sum(axis=1)
    return 0 * samples if energy.max() < below * np.median(energy) else evalkit.enhance(samples, rate, "lsa")
"""


@pytest.fixture(scope="module")
def muted_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("muting")
    (folder / "muter.py").write_text(MUTER)
    evalkit.run(
        enhancers=["noisy", "lsa", f"{folder}/muter.py:mute"],
        recognizers=[],
        noises=["white"],
        snrs=["clean", 0],
        measures=NAMES,
        limit=20,
        examples=0,
        jobs=1,
        report=False,
        cache=folder / "cache",
        out=folder / "run",
    )
    return folder / "run"


def in_first_format(run, out, names, keep=lambda name: True):
    """As format 1 stored it: None for silence and for infinity, but the formula's 0 dB of segmental SNR."""

    def stored(name, value):
        if value == MEASURES[name].info.worst:
            return 0.0 if name.startswith("segsnr") else None
        return None if value == math.inf else value

    record = store.read_run(run)
    cells = [
        dataclasses.replace(
            cell,
            measures={name: [stored(name, value) for value in cell.measures[name]] for name in names},
            sums={"cdr": [*cell.sums["cdr"][:-1], 0]},
        )
        for cell in store.read_cells(run, record)
        if keep(cell.enhancer.name)
    ]
    enhancers = [each for each in record.enhancers if keep(each.name)]
    files = [store.write_cell(out, cell) for cell in cells]
    store.write_run(out, dataclasses.replace(record, cells=files, enhancers=enhancers, format_version=1))
    return out


def test_muted_utterances_count_against_every_measure(muted_run):
    sheet = pd.read_csv(muted_run / "measures.csv").query("noise == 'white'").set_index("measure")
    lsa, muter = sheet[sheet.enhancer == "lsa"], sheet[sheet.enhancer.str.endswith("mute")]
    (muted,) = set(muter.failed)
    assert 0 < muted < 10
    assert not (sheet.undefined.any() or lsa.failed.any())
    assert (muter["mean"][NAMES] < lsa["mean"][NAMES]).all()
    assert muter["mean"]["cdr"] > lsa["mean"]["cdr"] + muted / 20 / 2

    results = load_results([muted_run])
    (table,) = summary_tables(results)
    assert all(text.startswith("*") for text in table.rows[2][1:])
    assert {row for row, _ in table.bold} <= {0, 1}
    assert table.rows[0][table.header.index("SAR (dB) ↑")] == "∞"
    assert f"{muted} of 20 utterances by" in " ".join(table.heading.notes)
    assert f"{muted} of 40 utterances by" in " ".join(judge(results).warnings)


@pytest.mark.parametrize("names", [NAMES, ["si_sdr"], ["stoi"], ["sar"], ["segsnr"], ["sar", "stoi"]])
@pytest.mark.parametrize("joined", [False, True])
def test_a_run_in_the_first_format_gives_the_same_means(muted_run, tmp_path, names, joined):
    parts = [lambda name: "mute" not in name, lambda name: "mute" in name] if joined else [lambda name: True]
    old = load_results(
        [in_first_format(muted_run, tmp_path / str(n), names, keep) for n, keep in enumerate(parts)]
    )
    new = load_results([muted_run])
    theirs, ours = (each.measures.drop(columns="system") for each in (old, new))
    pd.testing.assert_frame_equal(
        *(each[each.measure.isin(names)].set_index(KEY).sort_index() for each in (theirs, ours))
    )
    muted = new.distortion.enhancer.str.contains("mute") & (new.distortion.noise != "clean")
    np.testing.assert_equal(old.distortion.cdr.to_numpy(), new.distortion.cdr.mask(muted).to_numpy())
    assert "Run again" in " ".join(measures_table(*measured(old)).heading.notes)


@pytest.mark.parametrize("version", [1, 2])
def test_what_the_reference_leaves_undefined_is_left_out_for_all(tmp_path, version):
    def edit(cell):
        values = [None] * 60 if cell.condition.noise == "f16" else [None] * 30 + [0.8] * 30
        return dataclasses.replace(cell, measures={"stoi": values}, sums={})

    run = make_run(tmp_path, edit=edit, run={"format_version": version})
    table = measures_table(*measured(load_results([run])))
    assert [row[1] for row in table.rows] == ["0.800"] * 3
    assert table.heading.notes == [
        "STOI is undefined for 180 of 240 utterances, which are left out for every system."
    ]


def test_a_missing_cell_leaves_no_mean(tmp_path):
    results = load_results([make_run(tmp_path, fails=lambda info, at: info == GOOD and at.snr_db == 0)])
    table = measures_table(*measured(results, "stoi"))
    assert [row[1] == "–" for row in table.rows] == [False, True, False]


def test_the_likelihood_does_not_reward_the_steadiness_of_silence(tmp_path):
    def edit(cell):
        zeros, ones, muted = [[0.0] * 12], [[1.0] * 12], 30 * (cell.enhancer == BAD)
        states = StateStatistics(
            ["a.1"], [99], zeros, ones, zeros, [[0.5] * 12] if muted else [[1.1] * 12], {}
        )
        return dataclasses.replace(
            cell, states=states, measures={"stoi": [0.0] * muted + [0.8] * (60 - muted)}
        )

    results = load_results([make_run(tmp_path, grid=conditions(["white"], [0], clean=False), edit=edit)])
    table = state_table(*with_states(results))
    assert [row[3] for row in table.rows] == ["0.951", "0.951", f"*{math.sqrt(2 / 1.25) / 2:.3f}"]


def test_a_search_does_not_choose_muting(command, tmp_path):
    (tmp_path / "gate.py").write_text("def gate(samples, rate, gain=1.0):\n    return gain * samples\n")
    grid = ["noises=[white]", "snrs=[-10]", "limit=6", "jobs=1", "cache=cache", "out=search"]
    assert command("tune", "enhancers=[gate.py:gate]", "search.gain=0.0,0.5", *grid)[0] == 0
    trials = pd.read_csv(tmp_path / "search/trials.csv").set_index("gain").cdr
    assert 1 < trials[0.5] < trials[0.0] == 2
