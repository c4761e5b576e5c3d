import numpy as np

from evalkit.corpora.demo.reader import read_demo

RATE = 8000


def speech_and_noise(snr_db=5.0, seed=0, utterance=3):
    speech = read_demo().test_sets[0].utterances[utterance].audio.load(RATE)
    noise = np.random.default_rng(seed).standard_normal(len(speech), np.float32)
    return speech, noise * speech.std() * np.float32(10 ** (-snr_db / 20))
