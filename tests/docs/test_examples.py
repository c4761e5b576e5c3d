"""The documentation's commands work as printed."""

import functools
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
import yaml

import evalkit
from evalkit.corpora.demo.reader import read_demo
from evalkit.extras import missing_modules
from scripts.make_reference import PAGE, reference
from tests.sweep.paired_sets import write_paired_set
from tests.sweep_fixtures import TINY

ROOT = Path(__file__).parents[2]
PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    *(
        page
        for top in ("docs", "recipes", "results")
        for page in sorted(ROOT.glob(f"{top}/**/README.md" if top != "docs" else "docs/*.md"))
    ),
]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [shlex.split(line)[1:] for line in lines]


def test_the_tutorial(command, cache, tmp_path, undrawn):
    (tmp_path / "mine.py").write_text(blocks("tutorial.md", "python")[0])
    small = {
        "models": TINY,
        "cache": str(cache),
        "speakers": ["a*"],
        "noises": ["white"],
        "jobs": 1,
    }
    (tmp_path / "small.yaml").write_text(yaml.safe_dump(small))
    first, *others = commands("tutorial.md")
    for words in [[*first, "recipe=small.yaml"], *others]:
        status, _, errors = command(*words)
        assert status == 0, errors
    wer = pd.read_csv(tmp_path / "paper/wer.csv").groupby("enhancer").wer.mean()
    assert len(wer) == 5
    assert wer["lsa_pro"] < wer["noisy"]
    assert list((tmp_path / "paper/tables").glob("*.tex"))
    assert list((tmp_path / "paper/figures").glob("*.pdf"))


@pytest.mark.skipif(any(map(missing_modules, ["pesq", "dnsmos", "hf", "rivals"])), reason="needs four extras")
def test_the_page_on_paired_sets(command, cache, tmp_path, undrawn):
    write_paired_set(tmp_path, count=2)
    for words in commands("paired.md"):
        status, printed, errors = command(*words, f"cache={cache}", "jobs=1")
        assert status == 0, errors
    table = pd.read_csv(tmp_path / "paper/tables/main.csv", index_col="system")
    assert list(table.index) == ["Noisy", "Ours", "Rival", "RNNoise"]
    for measure in ("pesq", "cbak", "estoi", "si_sdr", "sdr", "dnsmos_bak"):
        assert table[measure].Ours > table[measure].Noisy > table[measure].Rival
    assert table.wer_whisper_tiny.notna().all()
    assert f"{table.pesq.Ours:.2f}" in printed and "Results by noise" in printed
    assert "RNNoise at 48 kHz" in (tmp_path / "paper/tables/main.tex").read_text()


def test_the_commands_page(command, tmp_path):
    speech = read_demo().test_sets[0].utterances[0].audio.load(8000)
    noise = np.random.default_rng(1).normal(0, 0.1, 40_000).astype(np.float32)
    soundfile.write(tmp_path / "speech.wav", speech, 8000, "FLOAT")
    soundfile.write(tmp_path / "noise.wav", noise, 8000, "FLOAT")
    for words in commands("commands.md"):
        status, _, errors = command(*words)
        assert status == 0, errors
    names = {"speech": speech, "noise": noise}
    exec(blocks("commands.md", "python")[0], names)
    for name in ("blind", "oracle"):
        np.testing.assert_array_equal(
            soundfile.read(tmp_path / f"{name}.wav", dtype="float32")[0], names[name]
        )
    assert np.load(tmp_path / "blind.npy").shape[1] == 13
    listed = (tmp_path / "features/demo/white_0dB/feats.scp").read_text().splitlines()
    assert len(listed) == len(read_demo().test_sets[0].utterances)


def test_the_tuning_page(command, cache, tmp_path, undrawn):
    for words in commands("tuning.md"):
        status, _, errors = command(
            *words, f"cache={cache}", "limit=10", "jobs=1", "examples=0", "measures=[]"
        )
        assert status == 0, errors
    assert len(pd.read_csv(tmp_path / "search/trials.csv")) == 13


def test_the_pages_on_python_and_why(cache, tmp_path, monkeypatch, one_job_here, undrawn):
    monkeypatch.chdir(tmp_path)
    small = {
        "models": TINY,
        "cache": cache,
        "limit": 6,
        "jobs": 1,
        "noises": ["white"],
        "examples": 0,
    }
    monkeypatch.setattr(evalkit, "run", functools.partial(evalkit.run, **small))
    names = {}
    for block in blocks("python.md", "python"):
        exec(block, names)
    assert (names["results"].utterances.peak_error > 0).sum() == 18
    exec(blocks("why.md", "python")[0], names)
    assert (names["found"].against, len(names["found"].utterances)) == ("Wiener", 6)
    assert set(names["again"].comparisons.baseline) == {"lsa_pro"}
    assert (tmp_path / "against_lsa_pro/report.html").exists()


def test_the_reference_is_up_to_date():
    assert PAGE.read_text(encoding="utf-8") == reference(), "Run python scripts/make_reference.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)", re.sub(r"`[^`]*`", "", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []
