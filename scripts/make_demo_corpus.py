"""Make the demo corpus: connected digits in eSpeak NG's voices (version 1.51).

Usage: python scripts/make_demo_corpus.py
"""

import io
import subprocess

import numpy as np
import soundfile
import soxr

from evalkit.corpora.demo.reader import FOLDER, LEXICON
from evalkit.samples import Samples
from evalkit.storage.digests import generator

RATE = 8000
# No variant is a copy of another, and each test voice lies among training voices in pitch and formants.
VOICES = {
    "train": "m1 m2 m3 m5 m7 m8 f1 f2 f4 f5 Andy Andrea Annie Gene Diogo Mario Nguyen anika "
    "belinda steph2 pablo paul shelby grandpa robert iven",
    "test": "m4 m6 f3 Alex Denis Mike antonio aunty ed victor",
}
UTTERANCES_PER_VOICE = {"train": 8, "test": 6}


def main() -> None:
    for part, voices in VOICES.items():
        rows = ["id\tspeaker\tfirst_sample\tend_sample\ttext"]
        pieces: list[Samples] = []
        position = 0
        for voice in voices.split():
            random = generator("demo corpus", voice)
            # Dealt from shuffled decks, so that every voice says every digit.
            deck = [str(word) for _ in range(8) for word in random.permutation(list(LEXICON))]
            for number in range(UTTERANCES_PER_VOICE[part]):
                words = [deck.pop() for _ in range(random.integers(3, 8))]
                pieces.append(record(speak(words, voice, random), random))
                end = position + len(pieces[-1])
                speaker = voice.lower()
                rows.append(f"{speaker}-{number:02}\t{speaker}\t{position}\t{end}\t{' '.join(words)}")
                position = end
        # 13 bits, as in telephony: FLAC stores no unused bit, and the corpus stays under 4 MB.
        audio = np.round(np.concatenate(pieces) * 4096).astype(np.int16) * 8
        soundfile.write(FOLDER / f"{part}.flac", audio, RATE, compression_level=1.0)
        (FOLDER / f"{part}.tsv").write_text("\n".join(rows) + "\n", encoding="utf-8")
        print(f"{part}: {len(pieces)} utterances, {position / RATE:.0f} s")


def speak(words: list[str], voice: str, random: np.random.Generator) -> Samples:
    """One to three phrases, with pauses around them."""
    pace, pitch = random.integers(135, 196), random.integers(35, 66)
    breaks = np.flatnonzero(random.random(len(words) - 1) < 0.2)[:2] + 1
    pieces = [np.zeros(int(random.uniform(0.15, 0.35) * RATE))]
    for phrase in np.split(np.array(words), breaks):
        text = " ".join(phrase) + random.choice([".", ",", "?"])
        command = [
            "espeak-ng",
            "--stdout",
            "-a",
            "50",
            "-v",
            f"en-us+{voice}",
            "-s",
            str(pace),
            "-p",
            str(pitch),
        ]
        wav = subprocess.run([*command, text], capture_output=True, check=True).stdout
        samples, rate = soundfile.read(io.BytesIO(wav))
        loud = np.flatnonzero(np.abs(samples) > 0.003 * np.abs(samples).max())
        pieces.append(soxr.resample(samples[loud[0] : loud[-1]], rate, RATE))
        pieces.append(np.zeros(int(random.uniform(0.1, 0.3) * RATE)))
    return np.concatenate(pieces)


def record(speech: Samples, random: np.random.Generator) -> Samples:
    """At a random level, over a floor of random colour and level.

    A model that has heard only one kind of silence takes any noise for words.
    """
    spectrum = np.fft.rfft(random.standard_normal(len(speech)))
    hertz = np.maximum(np.fft.rfftfreq(len(speech), 1 / RATE), 100)
    floor = np.fft.irfft(spectrum * hertz ** -random.uniform(0, 1), len(speech))
    level_db = random.uniform(-35, -26)
    floor_db = level_db - random.uniform(27, 41)
    return speech / speech.std() * 10 ** (level_db / 20) + floor / floor.std() * 10 ** (floor_db / 20)


if __name__ == "__main__":
    main()
