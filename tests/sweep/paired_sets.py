"""A small paired set in VoiceBank-DEMAND's layout, with two systems' output."""

import numpy as np
import soundfile

from evalkit.corpora.demo.reader import read_demo

RATE = 48000
KEYS = {"name": "pairs", "root": "noisy_testset_wav", "clean": "clean_testset_wav", "text": "testset_txt"}


def write_audio(path, samples, rate=RATE):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, "FLOAT")


def write_paired_set(root, count=8):
    """`ours` leaves a quarter of the noise, and `rival` doubles it. Returns the names."""
    names, log = [], []
    for number, spoken in enumerate(read_demo().test_sets[0].utterances[:count]):
        names.append(name := f"p{232 + 25 * (number % 2)}_{number:03}")
        clean = spoken.audio.load(RATE)[: round(RATE * (1.5 + number % 3 * 0.3))] / 2 + 0.002
        snr = 2.5 if number < 3 else 12.5
        noise = np.random.default_rng(number).normal(0, clean.std() * 10 ** (-snr / 20), len(clean))
        write_audio(root / f"clean_testset_wav/{name}.wav", clean)
        write_audio(root / f"noisy_testset_wav/{name}.wav", clean + noise)
        write_audio(root / f"outputs/ours/{name}_enhanced.wav", clean + noise / 4)
        write_audio(root / f"outputs/rival/{name[:4]}/enh_{name}.wav", clean + 2 * noise)
        (root / "testset_txt").mkdir(exist_ok=True)
        (root / f"testset_txt/{name}.txt").write_text(spoken.text)
        log.append(f"{name} hiss {snr:e}\n")
    (root / "log_testset.txt").write_text("".join(log))
    return names
