"""The Free Spoken Digit Dataset, with each speaker's isolated digits joined into strings."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from evalkit.audio.folders import audio_files, by_stem, walk_files
from evalkit.audio.variants import Floor, JoinedSource
from evalkit.corpora.digits import DIGIT_WORDS, digit_lexicon
from evalkit.corpora.listing import Listing, check_listing
from evalkit.corpora.records import Corpus, CorpusSettings, TrainingSet, Utterance
from evalkit.errors import EvalkitError, refuse_problems, unknown_name
from evalkit.locations import child
from evalkit.storage.digests import generator

_NAME = re.compile(r"\d_(?P<speaker>.+)_\d+")
_EDGE_SECONDS = (0.2, 0.4)
_STEEPEST_TILT = 2.0

_Seconds = Annotated[float, Field(ge=0, le=10)]


@dataclass(frozen=True, kw_only=True)
class FsddSettings(CorpusSettings):
    test_speakers: tuple[str, ...] = ("theo", "yweweler")
    seed: int = 1
    max_digits: Annotated[int, Field(ge=1)] = 7
    gap_seconds: tuple[_Seconds, _Seconds] = (0.0, 0.2)
    floor: Literal["varied", "white", "silence"] = "varied"
    floor_db: tuple[float, float] = (-50.0, -20.0)


def read_fsdd(settings: FsddSettings, root: Path, cache: Path) -> Corpus:
    folder = child(root, "recordings") or root
    recordings = defaultdict(list)
    problems: list[str] = []
    for stem, file in by_stem(audio_files(walk_files(folder)), (".wav", ".flac"), problems).items():
        if match := _NAME.fullmatch(stem):
            recordings[match["speaker"]].append(file)
        else:
            problems.append(f"{file} is not named as FSDD's files are, such as 7_jackson_32.wav.")
    if not recordings:
        raise EvalkitError(f"{root} is not FSDD: it has no file with a name like 7_jackson_32.wav.")
    refuse_problems(folder, problems)
    for speaker in settings.test_speakers:
        if speaker not in recordings:
            raise unknown_name("FSDD speaker in corpus.test_speakers:", speaker, recordings)
    test, train = Listing(folder), Listing(folder)
    for speaker, files in recordings.items():
        listing = test if speaker in settings.test_speakers else train
        listing.utterances += _strings(settings, folder, speaker, files)
    return Corpus(
        name="fsdd",
        title="FSDD (joined digits)",
        test_sets=[check_listing(test, cache, "fsdd")],
        load_training=partial(_read_training, train, cache) if train.utterances else None,
        notes=[
            "The Free Spoken Digit Dataset is by its authors and speakers, under CC BY-SA 4.0. "
            f"Its usual test speakers here are {', '.join(settings.test_speakers)}.",
            f"Isolated digits were joined into strings of 1 to {settings.max_digits}, with "
            f"{_describe_floor(settings)} between them. That floor strongly affects WER in noise.",
        ],
    )


def _read_training(listing: Listing, cache: Path) -> TrainingSet:
    utterances = check_listing(listing, cache).utterances
    return TrainingSet(utterances, lexicon=digit_lexicon(DIGIT_WORDS))


def _strings(
    settings: FsddSettings, folder: Path, speaker: str, files: Sequence[Path]
) -> Iterator[Utterance]:
    """Each recording is used once. The strings and gaps do not depend on the floor."""
    random = generator("fsdd strings", settings.seed, speaker)
    remaining = [files[index] for index in random.permutation(len(files))]
    for number in range(len(files)):
        count = random.integers(1, settings.max_digits, endpoint=True)
        pieces, remaining = remaining[:count], remaining[count:]
        if not pieces:
            return
        key = f"{speaker}-{number:04d}"
        lead, tail = random.uniform(*_EDGE_SECONDS, 2)
        gaps = np.round(
            [
                lead,
                *random.uniform(min(settings.gap_seconds), max(settings.gap_seconds), len(pieces) - 1),
                tail,
            ],
            3,
        )
        audio = JoinedSource(
            folder,
            pieces=tuple(piece.relative_to(folder).as_posix() for piece in pieces),
            gaps=tuple(gaps.tolist()),
            floor=_floor(settings, key),
        )
        yield Utterance(key, speaker, " ".join(DIGIT_WORDS[int(piece.name[0])] for piece in pieces), audio)


def _floor(settings: FsddSettings, key: str) -> Floor | None:
    if settings.floor == "silence":
        return None
    random = generator("fsdd floor", settings.seed, key)
    level, tilt = (
        random.uniform(min(settings.floor_db), max(settings.floor_db)),
        random.uniform(0, _STEEPEST_TILT),
    )
    return Floor(level, tilt if settings.floor == "varied" else 0.0, int(random.integers(2**32)))


def _describe_floor(settings: FsddSettings) -> str:
    if settings.floor == "silence":
        return "digital silence"
    kind = "noise of random colour" if settings.floor == "varied" else "white noise"
    return f"{kind} at {min(settings.floor_db):g} to {max(settings.floor_db):g} dB relative to the speech"
