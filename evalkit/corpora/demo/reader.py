"""Connected digits in synthetic voices, made by scripts/make_demo_corpus.py."""

import csv
from pathlib import Path

from evalkit.audio.source import AudioSource
from evalkit.corpora.records import Corpus, Lexicon, TestSet, TrainingSet, Utterance
from evalkit.storage.files import read_text

FOLDER = Path(__file__).parent
_RATE = 8000

LEXICON: Lexicon = {
    "zero": [("Z", "IH", "R", "OW")],
    "oh": [("OW",)],
    "one": [("W", "AH", "N")],
    "two": [("T", "UW")],
    "three": [("TH", "R", "IY")],
    "four": [("F", "AO", "R")],
    "five": [("F", "AY", "V")],
    "six": [("S", "IH", "K", "S")],
    "seven": [("S", "EH", "V", "AH", "N")],
    "eight": [("EY", "T")],
    "nine": [("N", "AY", "N")],
}


def read_demo() -> Corpus:
    return Corpus(
        name="demo",
        title="Demo digits (synthetic speech)",
        test_sets=[TestSet("demo", _read_part("test"))],
        load_training=_read_training,
        synthetic=True,
        notes=[
            "The speech is synthetic: connected digits in eSpeak NG's voices, at 8 kHz. The test voices "
            "are not among the training voices. The numbers show how evalkit works, and say little about "
            "real speech."
        ],
    )


def _read_training() -> TrainingSet:
    return TrainingSet(_read_part("train"), lexicon=LEXICON)


def _read_part(part: str) -> list[Utterance]:
    audio = FOLDER / f"{part}.flac"
    rows = csv.DictReader(read_text(FOLDER / f"{part}.tsv").splitlines(), delimiter="\t")
    return [
        Utterance(
            row["id"],
            row["speaker"],
            row["text"],
            AudioSource(audio, start=int(row["first_sample"]) / _RATE, end=int(row["end_sample"]) / _RATE),
        )
        for row in sorted(rows, key=lambda row: row["id"])
    ]
