"""Ready-mixed speech and its clean version."""

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from evalkit import EvalkitError, mix
from evalkit.audio.resample import resample
from evalkit.audio.source import AudioSource
from evalkit.corpora.demo.reader import read_demo
from evalkit.corpora.records import Utterance
from evalkit.mixing.generated import generate_noise, generate_room
from evalkit.mixing.mixer import Mixer
from evalkit.mixing.pairs import place_speech
from evalkit.results.records import Condition

RATE = 8000
SPEECH = [each.audio.load(RATE) for each in read_demo().test_sets[0].utterances[:6]]
NOISES = [generate_noise(name, RATE) for name in ("white", "car", "murmur")]


def snr_db(speech, noisy):
    return 10 * np.log10(np.sum(speech**2) / np.sum((noisy - speech) ** 2))


@settings(max_examples=30)
@given(
    speech=st.sampled_from(SPEECH),
    noise=st.sampled_from(NOISES),
    snr=st.floats(-15, 40),
    room=st.sampled_from([None, generate_room(0.6, RATE)]),
)
def test_a_pair_that_fits_is_left_alone(speech, noise, snr, room):
    mixture = mix(speech, noise, snr, RATE, room=room)
    placed = place_speech(mixture.reference, mixture.samples, RATE)
    assert placed.delay == 0
    if room is None:
        np.testing.assert_array_equal(placed.speech, mixture.speech)


@settings(max_examples=30)
@given(
    speech=st.sampled_from(SPEECH),
    noise=st.sampled_from(NOISES),
    sixths=st.integers(6, 6000),
    gain=st.sampled_from([1, 0.5, -1, 3]),
    early=st.booleans(),
)
def test_a_delay_and_a_gain_leave_the_snr_as_it_was(speech, noise, sixths, gain, early):
    mixture = mix(speech, noise, 10, RATE)

    def delayed(samples):
        return resample(np.pad(resample(samples, RATE, 6 * RATE), (sixths, 60)), 6 * RATE, RATE)

    clean, noisy = mixture.speech, mixture.samples
    clean, noisy = (delayed(clean), noisy) if early else (clean, delayed(noisy))
    placed = place_speech(clean, gain * noisy, RATE)
    assert placed.delay == pytest.approx(sixths / (-6 if early else 6), abs=0.1)
    assert snr_db(placed.speech, gain * noisy) == pytest.approx(10, abs=0.4)


def hear(folder, noisy, clean, snr=10.0):
    utterances = []
    for name, samples in {"noisy": noisy, "clean": clean}.items():
        soundfile.write(folder / f"{name}.wav", samples, RATE, "FLOAT")
        utterances.append(Utterance("u", "s", "", AudioSource(folder / f"{name}.wav")))
    return Mixer(Condition("white", snr, premixed=True), RATE, 1)(*utterances)


def test_a_sweep_hears_a_late_offset_and_overloaded_pair_rightly(tmp_path, caplog):
    caplog.set_level("INFO")
    mixture = mix(SPEECH[0], NOISES[0], 10, RATE)
    heard = hear(tmp_path, 32768 * (np.pad(mixture.samples, (400, 0)) + 0.05), 32768 * mixture.speech)
    assert snr_db(heard.reference, heard.samples) == pytest.approx(10, abs=0.1)
    assert heard.scale < 1 and np.abs(heard.samples).max() <= 1
    assert "+50 ms" in caplog.text


def test_another_utterance_is_no_clean_version(tmp_path):
    noisy = mix(SPEECH[0], NOISES[0], 10, RATE).samples
    other = np.resize(np.random.default_rng(0).permutation(SPEECH[1]), len(noisy))
    with pytest.raises(EvalkitError, match=r"noisy\.wav holds the speech of .*clean\.wav"):
        hear(tmp_path, noisy, other)
    buried = mix(SPEECH[0], NOISES[0], -40, RATE)
    np.testing.assert_array_equal(hear(tmp_path, buried.samples, buried.speech, -40).reference, buried.speech)


@pytest.mark.parametrize("snr", [0.0, 20.0])
def test_a_silent_utterance_is_not_spared_the_noise(tmp_path, snr):
    soundfile.write(tmp_path / "a.wav", np.zeros(RATE), RATE)
    utterance = Utterance("u", "s", "", AudioSource(tmp_path / "a.wav"))
    heard = Mixer(Condition("white", snr), RATE, 1, noise=NOISES[0])(utterance)
    assert 10 * np.log10(np.mean(heard.samples**2)) == pytest.approx(-26 - snr, abs=0.01)
