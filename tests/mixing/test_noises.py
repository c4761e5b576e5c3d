import numpy as np
import pytest
import scipy.io
import scipy.signal
import soundfile

from evalkit.mixing.noises import available_noises, load_noises
from tests.corpora.miniatures import write
from tests.corpora.samples import recording, refusal

TONE = 0.5 * np.sin(2 * np.pi * 999 * np.arange(19980) / 19980)


def noises(folder, names, rate=8000, name="folder", **settings):
    return load_noises({"name": name, "root": folder, **settings}, names, rate, None, folder)


@pytest.mark.parametrize("stored", [TONE, np.rint(TONE * 32768), np.rint(TONE * 32768).astype(np.int16)])
def test_noisex_mat_files_are_19980_hz_at_any_scale(tmp_path, stored):
    scipy.io.savemat(tmp_path / "F16.mat", {"f16": stored[:, None]})
    noise = noises(tmp_path, ["f16"], name="noisex92")["f16"]
    expected = 0.5 * np.sin(2 * np.pi * 999 * np.arange(8000) / 8000)
    np.testing.assert_allclose(noise.samples[400:-400], expected[400:-400], atol=2e-4)
    assert noise.samples.dtype == np.float32
    assert "1 s excerpt of the 235 s original, of which tests hear the first 0.6" in noise.note
    assert "noise.file_rate" in refusal(noises, tmp_path, ["f16"])


def test_names_ignore_case_and_notes_tell_of_upsampling(tmp_path):
    recording(tmp_path / "street/Bus.wav", 6)
    noise = noises(tmp_path, ["BUS"], 16000)["BUS"]
    assert (noise.name, len(noise.samples)) == ("Bus", 96000)
    assert noise.note == "The noise Bus is upsampled from 8000 Hz, with nothing above 4000 Hz."


def test_headerless_and_stereo_files_need_their_settings(tmp_path):
    np.array([256, -512], ">i2").tofile(tmp_path / "raw.adc")
    frames = recording(tmp_path / "pair.wav", channels=2)
    message = refusal(noises, tmp_path, ["raw", "pair"])
    assert "noise.byte_order" in message and "noise.channel" in message
    loaded = noises(tmp_path, ["raw", "pair"], file_rate=8000, byte_order="big", channel=1)
    np.testing.assert_array_equal(loaded["raw"].samples * 32768, [256, -512])
    np.testing.assert_array_equal(loaded["pair"].samples, frames[:, 1])


def test_bad_noises_are_refused_together(tmp_path):
    scipy.io.savemat(tmp_path / "hush.mat", {"x": np.zeros(99), "fs": 8000})
    write(tmp_path / "text.wav", "not audio")
    write(tmp_path / "junk.mat", "not MATLAB")
    message = refusal(noises, tmp_path, ["hush", "text", "junk", "hsuh"])
    assert "4 problems" in message and "is silent" in message and "Did you mean 'hush'" in message


def test_generated_and_real_noises(tmp_path, real_data):
    for settings in ({"name": "generated"}, {"name": "noisex92"}):
        assert "white" in available_noises(settings, real_data, tmp_path)
    loaded = load_noises({"name": "noisex92"}, ["white", "leopard"], 8000, real_data, tmp_path)
    assert "14.9 s excerpt" in loaded["white"].note
    assert (loaded["leopard"].note, round(len(loaded["leopard"].samples) / 8000)) == ("", 235)
    assert len(load_noises({"name": "generated"}, ["White"], 8000, None, tmp_path)["White"].samples) == 480000


@pytest.mark.parametrize(
    ("recorded", "saved", "run", "band"),
    [
        (8000, 8000, 16000, 4000),
        (8000, 44100, 16000, 4000),
        (11025, 16000, 16000, 5512.5),
        (8000, 44100, 8000, None),
        (19980, 19980, 16000, None),
        (16000, 48000, 16000, None),
    ],
)
@pytest.mark.parametrize("pole", [0, 0.99])
def test_a_band_narrower_than_the_runs_is_found(tmp_path, recorded, saved, run, band, pole):
    sloping = scipy.signal.lfilter([1], [1, -pole], np.random.default_rng(0).normal(size=6 * recorded))
    samples = scipy.signal.resample(0.1 * sloping / sloping.std(), 6 * saved)
    soundfile.write(tmp_path / "n.wav", samples, saved, "PCM_16")
    noise = noises(tmp_path, ["n"], run)["n"]
    assert noise.band_hz == band
    assert (f"above {band} Hz" in noise.note) if band else not noise.note


def test_noisex_noises_that_only_slope_are_not_narrow(tmp_path, real_data):
    loaded = load_noises({"name": "noisex92"}, ["volvo", "hfchannel", "f16"], 16000, real_data, tmp_path)
    assert [noise.band_hz for noise in loaded.values()] == [None, None, 4000]
