import sys
from pathlib import Path

import numpy as np
import pytest

import evalkit
from evalkit.audio.io import write_audio
from evalkit.audio.resample import resample
from evalkit.audio.source import AudioSource
from evalkit.corpora.export import audio_file_name
from evalkit.corpora.records import Utterance
from evalkit.enhancers.external.adapter import ExternalEnhancer, entry_points
from evalkit.enhancers.protocol import Wanted
from evalkit.errors import EvalkitError
from evalkit.schema import parse
from tests.execution.plugins.samples import RATE, speech_and_noise

SPEECH, NOISE = speech_and_noise()
NOISY = SPEECH + NOISE
CONDITION = "test/white_5dB"


def process(settings, noise=None, utterance="u1"):
    enhancer = parse(ExternalEnhancer, settings, "test")
    return enhancer.process(NOISY, RATE, noise, utterance=utterance, condition=CONDITION)


def agreement_db(estimate, target):
    return 10 * np.log10(np.sum(target**2) / np.sum((estimate - target) ** 2))


def delayed(samples, rate, by=80):
    return np.concatenate([np.zeros(by), samples])[: len(samples)]


def in_place(samples, rate):
    samples *= 0.5
    return samples


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x, rate: np.where(x > 0, x, np.nan), "returned NaN"),
        (lambda x, rate: x + np.inf, "finite"),
        (lambda x, rate: (x * 32768).astype(np.int16), "not int16"),
        (lambda x, rate: x * 32768, "wrong scale"),
        (lambda x, rate: x / 32768, "wrong scale"),
        (lambda x, rate: np.stack([x, x]), "one-dimensional"),
        (lambda x, rate: (x, rate), "returned a tuple"),
        (lambda x, rate: None, "returned None"),
        (lambda x, rate: x[::2], "wrong length"),
        (lambda x, rate: x[:0], "wrong length"),
        (delayed, r"delay of 80 samples \(10 ms at 8000 Hz\). Declare delay: 80"),
        (lambda x, rate: x[64:], "delay of -64 samples"),
        (in_place, "changed its input"),
        (lambda x, rate, noise: x - noise, "noise_estimate=oracle"),
    ],
)
def test_bad_output_is_named(function, message):
    samples = NOISY.copy()
    with pytest.raises(EvalkitError, match=message):
        ExternalEnhancer(function=function)(samples, RATE)
    assert np.array_equal(samples, NOISY)


def test_a_small_difference_in_length_is_put_right_and_recorded():
    samples, adjusted = process({"function": lambda x, rate: x[None, :-200].astype(np.float64)})
    assert adjusted
    assert samples.dtype == NOISY.dtype
    assert np.array_equal(samples, np.concatenate([NOISY[:-200], np.zeros(200)]))


@pytest.mark.slow
def test_a_declared_delay_is_removed_and_loses_nothing():
    assert np.array_equal(ExternalEnhancer(function=delayed, delay=80)(NOISY, RATE), NOISY)
    with pytest.raises(EvalkitError, match=r"delay of 80 samples .* not the 40 declared"):
        ExternalEnhancer(function=delayed, delay=40)(NOISY, RATE)
    with pytest.raises(EvalkitError, match=r"delay of 480 samples \(10 ms at 48000 Hz\)"):
        ExternalEnhancer(function=delayed, parameters={"by": 480}, rate=48000)(NOISY, RATE)


def test_its_own_rate_and_the_true_noise():
    class Oracle:
        sample_rate = 22050

        def __call__(self, samples, rate, noise):
            assert rate == 22050
            return samples - noise

    assert ExternalEnhancer(function=Oracle).hears_noise
    samples, adjusted = process({"function": Oracle}, NOISE)
    assert not adjusted
    assert agreement_db(samples, SPEECH) > 35


def test_global_state_is_restored_after_a_direct_call():
    before = np.geterr()
    ExternalEnhancer(function=lambda x, rate: np.seterr(all="raise") and x)(NOISY, RATE)
    assert np.geterr() == before


def test_observation_adding():
    added = evalkit.enhance(NOISY, RATE, lambda x, rate, noise: x - noise, noise=NOISE, observation=0.25)
    assert np.allclose(added, SPEECH + 0.25 * NOISE, atol=1e-7)
    assert np.array_equal(evalkit.enhance(NOISY, RATE, lambda x, rate: x, observation=0.3), NOISY)


@pytest.mark.slow
def test_commands(tmp_path):
    script = tmp_path / "scale $HOME;.py"
    script.write_text(
        "import sys, soundfile\n"
        "samples, rate = soundfile.read(sys.argv[1])\n"
        "soundfile.write(sys.argv[2], samples * float(sys.argv[3][7:]), rate)\n"
    )
    command = [sys.executable, str(script), "{input}", "{output}", "--gain={gain}"]
    assert agreement_db(process({"command": command, "parameters": {"gain": 0.5}}).samples, NOISY / 2) > 50
    assert np.array_equal(process({"command": "cp {input} {output}", "bits": 32}).samples, NOISY)
    with pytest.raises(EvalkitError, match=r"(?s)exited with status 1.*could not convert"):
        process({"command": command, "parameters": {"gain": "loud"}})
    with pytest.raises(EvalkitError, match="without writing"):
        process({"command": "true {input} {output}"})


@pytest.mark.parametrize(("level", "suffix", "rate"), [("wav", ".wav", 8000), ("", ".FLAC", 44100)])
def test_folders(tmp_path, level, suffix, rate):
    path = (tmp_path / CONDITION / level / audio_file_name("a/b.1")).with_suffix(suffix)
    write_audio(path, resample(SPEECH, RATE, rate), rate)
    samples, adjusted = process({"folder": tmp_path}, utterance="a/b.1")
    assert not adjusted
    assert agreement_db(samples, SPEECH) > 35


def test_a_folder_reports_all_that_it_lacks(tmp_path):
    for name in ("u1.wav", "u2.wav", "u2.flac"):
        write_audio(tmp_path / CONDITION / name, SPEECH, RATE)
    spoken = [Utterance(f"u{n}", "s", "", AudioSource(tmp_path / CONDITION / "u1.wav")) for n in (1, 2, 3)]
    with pytest.raises(EvalkitError, match=r"(?s)3 problems.*u3.wav.*test/clean lacks 1 of 1.*keep one"):
        ExternalEnhancer(folder=tmp_path).check_files(
            [Wanted(CONDITION, spoken), Wanted("test/clean", spoken[:1])]
        )


@pytest.mark.parametrize(
    ("audio", "message"),
    [(SPEECH + 0.3 * speech_and_noise(seed=1)[1], "noise that is not in"), (SPEECH[:-3000], "wrong length")],
)
def test_a_folder_made_from_other_mixtures_is_refused(tmp_path, audio, message):
    write_audio(tmp_path / CONDITION / "u1.wav", audio, RATE)
    with pytest.raises(EvalkitError, match=rf"u1.wav.*{message}.*evalkit mix"):
        process({"folder": tmp_path})


def test_entry_points(tmp_path, monkeypatch):
    def install(package):
        folder = Path(tmp_path, package, f"{package}-1.dist-info")
        folder.mkdir(parents=True)
        (folder / "METADATA").write_text(f"Name: {package}\nVersion: 1\n")
        (folder / "entry_points.txt").write_text(f"[evalkit.enhancers]\nhalf = {package}:half\n")
        (folder.parent / f"{package}.py").write_text("half = lambda samples, rate: samples / 2\n")
        monkeypatch.syspath_prepend(folder.parent)

    install("first")
    assert np.array_equal(process({"target": entry_points()["half"]}).samples, NOISY / 2)
    install("second")
    with pytest.raises(EvalkitError, match="Two packages"):
        entry_points()
