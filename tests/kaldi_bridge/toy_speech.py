"""Features of a toy language, with known word times, that train in seconds."""

import numpy as np

from kaldi_bridge.data import Utterance
from kaldi_bridge.lang import Lexicon
from kaldi_bridge.settings import GmmSettings, NetworkSettings, SearchSettings, SmbrSettings, StageSettings

WORDS = {"abc": "abc", "bad": "bad", "ce": "ce", "dé": "de", "ea": "ea"}
LEXICON = Lexicon(
    {word: [list(phones)] for word, phones in WORDS.items()} | {"[cough]": [["nsn"]]},
    noise_words=["[cough]"],
)
GMM = GmmSettings(
    mono=StageSettings(40, iterations=8, utterances=60),
    deltas=(StageSettings(60, 40, iterations=2),),
    lda=StageSettings(60, 40, iterations=4),
    sat=StageSettings(80, 40, iterations=4),
    splice=1,
    dimension=8,
)
NETWORK = NetworkSettings(layers=2, units=32, splice=1, max_epochs=4, minibatch=64)
RELU = NetworkSettings(2, 32, 1, activation="relu", learning_rate=0.01, max_epochs=3, minibatch=64)
SMBR = SmbrSettings(epochs=3, learning_rate=1e-3, search=SearchSettings(lm_weight=10, beam=8), lattice_beam=4)
_SOUNDS = dict(zip("_abcde", np.random.default_rng(0).normal(0, 2.5, (6, 6)), strict=True))


def speak(speaker, count, seed, noise=1.0):
    """Utterances, and the frame at which each of their words starts."""
    random = np.random.default_rng(seed)
    voice, offset = np.eye(6) + random.normal(0, 0.12, (6, 6)), random.normal(0, 3, 6)
    utterances, starts = [], {}
    for number in range(count):
        name, words = f"{speaker} take,{number}", random.choice(list(WORDS), 4).tolist()
        frames, starts[name] = [_SOUNDS["_"]] * 12, []
        for word in words:
            starts[name].append(len(frames))
            for phone in WORDS[word] + "_":
                frames += [_SOUNDS[phone]] * random.integers(7, 12)
        features = (frames + random.normal(0, noise, (len(frames), 6))) @ voice + offset
        utterances.append(Utterance(name, speaker, words, features.astype(np.float32)))
    return utterances, starts


def training_set():
    # Joined to an id with "_", these speakers would sort otherwise than their utterances.
    speakers = ["1", "13", "1_a", "Zoë", "a b", "x|y"]
    return [utterance for seed, name in enumerate(speakers) for utterance in speak(name, 14, seed)[0]]


def tables(utterances):
    """Features, speakers and transcripts, by id."""
    return [{u.id: getattr(u, field) for u in utterances} for field in ("features", "speaker", "words")]


def accuracy(utterances, hypotheses):
    return np.mean([[word.text for word in hypotheses[u.id]] == list(u.words) for u in utterances])


def same_files(first, second, *names):
    return all((first.folder / name).read_bytes() == (second.folder / name).read_bytes() for name in names)
