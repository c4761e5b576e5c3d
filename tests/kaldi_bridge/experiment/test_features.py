import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kaldi_bridge import KaldiError
from kaldi_bridge.experiment.features import Features
from kaldi_bridge.runner import Runner

NOISE = np.random.default_rng(0).uniform(-0.9, 0.9, 2000)


def read(folder, text, kind="mfcc"):
    (folder / "mfcc.conf").write_text(text, encoding="utf-8", newline="")
    return Features.read(folder / "mfcc.conf", kind)


def test_a_config_reads_the_same_however_it_was_saved(tmp_path):
    plain = read(tmp_path, "--sample-frequency=8000\n--use-energy=false\n")
    saved = (
        "\ufeff# 8 kHz\r\n\r\n--Use_Energy= False # no\r\n--sample-frequency=1\r\n\t--sample-frequency=8000"
    )
    assert read(tmp_path, saved) == plain
    assert (plain.rate, plain.dimension, plain.frame_seconds) == (8000, 13, 0.01)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--vtln-map=ark:touch hit |", "--vtln-map is not supported"),
        ("--config=other.conf", "--config is not supported"),
        ("--window-type=$(touch hit)", "plain value"),
        ("--num-cep=13", "Did you mean --num-ceps"),
        ("num-ceps=13", "--name=value"),
    ],
)
def test_only_known_options_with_plain_values_pass(tmp_path, line, message):
    with pytest.raises(KaldiError, match=f"mfcc.conf, line 2: .*{message}"):
        read(tmp_path, f"--dither=0\n{line}\n")


@given(st.text(" =-|;$`'\"#\n\t/ab1", max_size=12))
def test_whatever_is_accepted_is_one_plain_argument(tmp_path_factory, value):
    try:
        mfcc = read(tmp_path_factory.mktemp("config"), f"--window-type={value}")
    except KaldiError:
        return
    assert set(str(mfcc.options).removeprefix("--window-type=")) <= set("-ab1true")


def test_dither_depends_on_the_id_alone(kaldi, tmp_path):
    mfcc, runner, silence = read(tmp_path, ""), Runner(kaldi, tmp_path, "MFCC"), np.zeros(2000)
    both = mfcc.compute(runner, {"a": silence, "b": silence})
    assert np.array_equal(mfcc.compute(runner, {"b": silence})["b"], both["b"])
    assert not np.array_equal(both["a"], both["b"])
    # Kaldi's unit dither gives each of a frame's 400 samples a variance of 1.
    assert both["a"][:, 0].mean() == pytest.approx(np.log(400), abs=0.15)


@pytest.mark.parametrize("energy", ["true", "false"])
@pytest.mark.parametrize("htk", ["true", "false"])
@pytest.mark.parametrize(("kind", "more"), [("mfcc", ""), ("fbank", ""), ("fbank", "--use-power=false")])
def test_audio_beyond_full_scale_is_not_clipped(kaldi, tmp_path, energy, htk, kind, more):
    mfcc = read(tmp_path, f"--dither=0\n--use-energy={energy}\n--htk-compat={htk}\n{more}", kind)
    levels = mfcc.compute(Runner(kaldi, tmp_path, "MFCC"), {str(gain): gain * NOISE for gain in (0.25, 1, 4)})
    quiet, normal, loud = levels.values()
    assert (loud - normal).mean(axis=0) == pytest.approx((normal - quiet).mean(axis=0), abs=0.1)
