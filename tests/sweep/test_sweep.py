"""Whole runs, without recognisers."""

import json
import os
import textwrap

import numpy as np
import pandas as pd
import pytest
import soundfile

import evalkit
from evalkit.corpora.demo.reader import read_demo
from evalkit.errors import EvalkitError
from evalkit.results.store import read_cells, read_run


def cells(result):
    return list(read_cells(result.out, read_run(result.out)))


def test_clean_runs_once_and_enhancement_lowers_distortion(run):
    result = run(noises=["white", "car"], snrs=["clean", 0], enhancers=["noisy", "lsa_pro"])
    table = result.distortion.set_index(["noise", "enhancer"]).cdr
    assert len(table) == 6
    assert table["clean", "noisy"] == 0
    assert table["white", "lsa_pro"] < table["white", "noisy"]
    stored = pd.read_csv(result.out / "distortion.csv")
    assert list(stored.columns[:5]) == ["corpus", "noise", "snr_db", "enhancer", "cdr"]
    assert stored[stored.noise == "clean"].snr_db.isna().all()


def test_every_enhancer_hears_the_same_mixture_at_the_named_snr(run, tmp_path):
    def spy(samples, rate, noise):
        snr = 10 * np.log10(np.sum((samples - noise) ** 2.0) / np.sum(noise**2.0))
        with (tmp_path / "snrs").open("a") as file:
            print(snr, file=file)
        return samples.copy()

    found = cells(
        run(
            snrs=[5],
            enhancers=["noisy", "wiener", {"name": spy, "keeps_state": False}],
            noise_estimate="oracle",
        )
    )
    assert len({cell.mixtures for cell in found}) == 1
    assert [cell.enhancer.noise_estimate for cell in found] == ["blind", "oracle", "oracle"]
    np.testing.assert_allclose(np.loadtxt(tmp_path / "snrs"), np.full(10, 5), atol=0.01)


def test_an_utterances_mixture_does_not_depend_on_the_limit(run):
    few, more = (cells(run(limit=limit, measures=["si_sdr"], enhancers=["lsa"]))[0] for limit in (3, 12))
    values = dict(zip(more.utterances, more.measures["si_sdr"], strict=True))
    assert few.measures["si_sdr"] == [values[name] for name in few.utterances]


def test_seeds_draws_channels_and_rooms_give_other_mixtures(run):
    found = cells(run(limit=2, draws=2, channels=["none", "telephone"], rooms=["none", 0.3]))
    found += cells(run(limit=2, seed=2))
    assert len({cell.mixtures for cell in found}) == 9


def test_a_failing_cell_leaves_the_others(command, cache, tmp_path):
    (tmp_path / "mine.py").write_text("def bad(samples, rate):\n    return samples * float('nan')\n")
    status, _, errors = command(
        "run", f"cache={cache}", "limit=2", "snrs=[10]", "noises=[white]", "recognizers=[]", "out=out",
        "enhancers=[noisy,mine.py:bad]",
    )  # fmt: skip
    assert status == 1
    assert "mine.py:bad" in errors
    assert "Traceback" not in errors
    assert list(pd.read_csv(tmp_path / "out/distortion.csv").enhancer) == ["noisy"]


def test_an_edited_enhancer_never_gives_the_old_numbers(run, tmp_path):
    source = textwrap.dedent("""
        import numpy as np
        def smooth(samples, rate):
            return np.convolve(samples, np.ones({}) / 5, "same")
    """)
    ratios = []
    for taps in (3, 5):
        (tmp_path / "mine.py").write_text(source.format(taps))
        os.utime(tmp_path / "mine.py", (0, 0))
        ratios.append(run(limit=2, enhancers=["mine.py:smooth"]).distortion.cdr[0])
    assert ratios[0] != ratios[1]


def test_a_folder_of_other_files_is_left_alone(run, tmp_path):
    (tmp_path / "wer.csv").write_text("mine")
    with pytest.raises(EvalkitError, match="did not write"):
        run(out=tmp_path)
    assert (tmp_path / "wer.csv").read_text() == "mine"


def test_a_second_run_into_a_folder_leaves_nothing_of_the_first(run):
    run(limit=2, snrs=[0, 10], examples=1, out="out")
    out = run(limit=2, snrs=[5], out="out").out
    assert len(list(out.glob("cells/*"))) == 1
    assert not list(out.glob("examples/*"))
    assert json.loads((out / "run.json").read_text())["format_version"] == 2


def test_a_silent_utterance_stays_in_the_set(run, tmp_path):
    speech = read_demo().test_sets[0].utterances[0].audio.load(8000)
    soundfile.write(tmp_path / "a.wav", speech, 8000)
    soundfile.write(tmp_path / "b.wav", np.zeros(8000), 8000)
    (tmp_path / "test.csv").write_text("id,audio,text\na,a.wav,one\nb,b.wav,\n")
    result = run(corpus={"name": "manifest", "root": "test.csv"})
    assert cells(result)[0].utterances == ["a", "b"]
    assert "b is silent" in (result.out / "log.txt").read_text()


def test_a_trained_enhancer_is_cached_and_usable_by_its_path(command, cache):
    spec = "{name:lsa_gmm,training:{components:4}}"
    status, output, _ = command("train", f"cache={cache}", f"enhancers=[{spec}]", "recognizers=[]")
    assert status == 0
    path = output.split(maxsplit=1)[1].strip()
    noise = np.random.default_rng(1).normal(0, 0.01, 8000)
    assert evalkit.enhance(noise, 8000, "lsa_gmm", model=path).std() < noise.std()
    assert command("train", f"cache={cache}", f"enhancers=[{spec}]", "recognizers=[]") == (0, output, "")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"enhancers": []}, "grid is empty"),
        ({"snrs": []}, "grid is empty"),
        ({"noises": []}, "grid is empty"),
        ({"test_sets": []}, "grid is empty"),
        ({"enhancers": ["lsa_por"]}, "Did you mean 'lsa_pro'"),
        ({"enhancers": [{"name": "lsa", "alfa": 1}]}, "Did you mean 'alpha'"),
        ({"enhancers": ["gone.py:f"]}, "gone.py"),
        ({"enhancers": [{"name": "lsa", "label": "A"}, {"name": "wiener", "label": "A"}]}, "both be called"),
        ({"recognizers": ["gmm", "gmn"]}, "Did you mean 'gmm'"),
        ({"recognizers": [{"name": "gmm", "lm_wieght": 9}]}, "Did you mean 'lm_weight'"),
        ({"recognizers": ["whole_word"], "enhancers": ["autoencoder"]}, "gmm, dnn and smbr"),
        ({"noises": ["f16"]}, "noise=noisex92"),
        ({"noise": {"name": "folder", "root": "noises"}, "noises": ["silent"]}, "silent.wav is silent"),
        ({"noise": {"name": "folder", "root": "noises"}, "noises": ["broken"]}, "broken.wav"),
        ({"corpus": {"name": "manifest", "root": "test.csv"}}, "gone.wav"),
        ({"measures": ["stio"]}, "Did you mean 'stoi'"),
        ({"baseline": "lsa"}, "Unknown baseline"),
        ({"rooms": ["hall.wav"]}, "hall.wav"),
    ],
)
def test_bad_input_is_refused_before_any_training(run, tmp_path, settings, message):
    (tmp_path / "noises").mkdir()
    soundfile.write(tmp_path / "noises/silent.wav", np.zeros(8000), 8000)
    (tmp_path / "noises/broken.wav").write_text("not audio")
    (tmp_path / "test.csv").write_text("id,audio,text\na,gone.wav,one\n")
    with pytest.raises(EvalkitError, match=message):
        run(**{"recognizers": ["gmm"], "cache": tmp_path / "cache", **settings})
    assert not (tmp_path / "cache/models").exists()
    assert not (tmp_path / "runs").exists()
