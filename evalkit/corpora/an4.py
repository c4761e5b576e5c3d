"""AN4, CMU's corpus of spelled names, numbers and dates."""

import re
from functools import partial
from pathlib import Path

from evalkit.audio.folders import audio_files, by_stem, walk_files
from evalkit.audio.source import AudioSource
from evalkit.corpora.language import LanguageSettings, read_lexicon, with_language
from evalkit.corpora.lines import read_sentences
from evalkit.corpora.listing import Listing, check_listing
from evalkit.corpora.records import Corpus, TrainingSet, Utterance
from evalkit.errors import EvalkitError

_FOLDERS = {"train": "an4_clstk", "test": "an4test_clstk"}
_LINE = re.compile(r"(?:<s>)?(?P<text>.*?)(?:</s>)? ?\((?P<id>[^\s()]+)\)")


def read_an4(settings: LanguageSettings, root: Path, cache: Path) -> Corpus:
    if not (root / "etc").is_dir() or not (root / "wav").is_dir():
        raise EvalkitError(f"{root} is not AN4, which has the folders etc/ and wav/.")
    return Corpus(
        name="an4",
        title="AN4",
        test_sets=[check_listing(_list(root, "test"), cache, "an4")],
        load_training=partial(_read_training, settings, root, cache),
        notes=["AN4 is by Carnegie Mellon University, under a BSD-style licence. Its own split is used."],
    )


def _read_training(settings: LanguageSettings, root: Path, cache: Path) -> TrainingSet:
    training = TrainingSet(
        check_listing(_list(root, "train"), cache).utterances,
        lexicon=read_lexicon(root / "etc" / "an4.dic"),
        arpa=min((root / "etc").glob("an4*.lm"), default=None),
    )
    return with_language(training, settings)


def _list(root: Path, part: str) -> Listing:
    listing = Listing(root / "etc" / f"an4_{part}.transcription")
    texts = []
    for line in read_sentences(listing.origin):
        if match := _LINE.fullmatch(line):
            texts.append((match["id"], match["text"].strip()))
        else:
            listing.problems.append(f"'{line}' does not end with an id in parentheses.")
    files = audio_files(walk_files(root / "wav" / _FOLDERS[part]))
    audio = by_stem(files, (".wav", ".sph", ".flac"), listing.problems)
    listing.match(audio, dict(texts))
    listing.utterances = [
        Utterance(key, audio[key].parent.name, text, AudioSource(audio[key]))
        for key, text in texts
        if key in audio
    ]
    return listing
