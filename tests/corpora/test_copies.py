"""Test speech in the training set is found by its sound."""

import numpy as np
import pytest
import soundfile
from scipy.signal import lfilter, resample_poly

from evalkit.audio.source import AudioSource
from evalkit.corpora.copies import signature
from evalkit.corpora.demo.reader import read_demo
from evalkit.corpora.leakage import refuse_copies
from evalkit.corpora.records import TestSet, Utterance
from evalkit.errors import EvalkitError

DEMO = read_demo()
TRAINING, TEST = DEMO.load_training().utterances, DEMO.test_sets[0].utterances
COPIES = {
    "same.wav": lambda x: (x, 8000),
    "quiet.flac": lambda x: (x / 7, 8000),
    "inverted.wav": lambda x: (-x, 8000),
    "wideband.wav": lambda x: (resample_poly(x, 2, 1), 16000),
    "cd.wav": lambda x: (resample_poly(x, 441, 80), 44100),
    "padded.wav": lambda x: (np.pad(x, (1234, 4321)), 8000),
    "trimmed.wav": lambda x: (x[300:-300], 8000),
    "filtered.wav": lambda x: (lfilter([1, -0.3], 1, x), 8000),
    "lossy.mp3": lambda x: (x, 8000),
    "lossy.ogg": lambda x: (x, 8000),
}


def saved(path, samples, rate=8000):
    soundfile.write(path, samples, rate)
    return Utterance(path.stem, "someone", "other words", AudioSource(path))


def check(training, test):
    refuse_copies(training, [TestSet("test", test)], lambda spoken: b"".join(map(signature, spoken)))


@pytest.mark.parametrize("name", COPIES)
def test_a_copy_is_refused_whatever_its_name_words_and_format(tmp_path, name):
    copy = saved(tmp_path / name, *COPIES[name](TEST[3].audio.load(8000)))
    with pytest.raises(EvalkitError, match=f"'{TEST[3].id}' is the training utterance '{copy.id}'") as caught:
        check([*TRAINING[:20], copy], TEST[:10])
    assert str(caught.value).count("is the training utterance") == 1


def test_other_speech_in_the_same_noise_and_silence_are_not_copies(tmp_path):
    noise = np.random.default_rng(0).normal(0, 1, 16000)
    parts = []
    for name, utterance in (("train", TRAINING[0]), ("test", TEST[0])):
        speech = np.resize(utterance.audio.load(8000), len(noise))
        noisy = saved(tmp_path / f"{name}.wav", (speech / speech.std() + 1.8 * noise) / 20)
        parts.append([noisy, saved(tmp_path / f"{name}_silence.wav", np.zeros(900))])
    check([*TRAINING, *parts[0]], [*TEST, *parts[1]])
    with pytest.raises(EvalkitError):
        check(parts[0], parts[0])
