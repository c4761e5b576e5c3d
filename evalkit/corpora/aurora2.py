"""Aurora-2: connected digits, with test sets A, B and C already mixed."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from evalkit.audio.folders import audio_files, walk_files
from evalkit.audio.headers import reading
from evalkit.audio.source import AudioSource
from evalkit.audio.variants import ByteOrder, HeaderlessSource
from evalkit.corpora.digits import DIGIT_WORDS, digit_lexicon
from evalkit.corpora.listing import Listing, check_listings
from evalkit.corpora.records import Corpus, CorpusSettings, ReadyMix, TrainingSet, Utterance
from evalkit.errors import EvalkitError
from evalkit.locations import child

_RATE = 8000
_NOISES = {
    "A": ("subway", "babble", "car", "exhibition"),
    "B": ("restaurant", "street", "airport", "train_station"),
    "C": ("subway", "street"),
}
_CHANNELS = {"A": "g712", "B": "g712", "C": "mirs"}
_WORDS = {**{str(digit): DIGIT_WORDS[digit] for digit in range(1, 10)}, "Z": "zero", "O": "oh"}
_NAME = re.compile(r"(?P<speaker>[A-Z]+)_(?P<digits>[1-9ZO]+)[AB]")
_CONDITION = re.compile(r"clean(?P<subset>\d)|n(?P<noise>\d)_snr(?P<snr>-?\d+)")
_FILES_JUDGED = 8
_OFFICIAL_SUBSET = 1001

_Folders = Mapping[str, Sequence[Path]]
"""The audio files in each condition's folder, by its name in lower case."""


@dataclass(frozen=True, kw_only=True)
class Aurora2Settings(CorpusSettings):
    byte_order: Literal["auto", "big", "little"] = "auto"
    sets: tuple[Literal["A", "B", "C"], ...] | None = None
    """None: those that the copy has."""


def read_aurora2(settings: Aurora2Settings, root: Path, cache: Path) -> Corpus:
    root = child(root, "speechdata") or root
    names = settings.sets or [name for name in _NOISES if child(root, f"test{name}")] or ["A"]
    listings = {name: _list_test_set(root, name, settings) for name in names}
    test_sets = check_listings(listings, root, cache)
    notes = ["Aurora-2's clean speech is already filtered: with G.712 in sets A and B, and MIRS in set C."]
    if any(len(s.utterances) != _OFFICIAL_SUBSET * len(_NOISES[s.name]) for s in test_sets):
        notes.append("This copy is not the whole corpus, which has 1,001 test utterances for each noise.")
    train = child(root, "train")
    training = partial(_read_training, train, settings, cache) if train else None
    return Corpus("aurora2", "Aurora-2", test_sets, training, word_accuracy=True, notes=notes)


def _list_test_set(root: Path, name: str, settings: Aurora2Settings) -> Listing:
    folder = child(root, f"test{name}")
    if folder is None:
        raise EvalkitError(
            f"{root} has no folder test{name.lower()}, which holds Aurora-2's test set {name}."
        )
    listing, folders = Listing(folder), _folders(folder)
    noises = dict(enumerate(_NOISES[name], 1))
    mixes = {}
    for condition, files in folders.items():
        match = _CONDITION.fullmatch(condition)
        if not match or int(match["subset"] or match["noise"]) not in noises:
            listing.problems.append(f"{files[0].parent} is not one of the conditions of test set {name}.")
            continue
        utterances = list(_utterances(files, settings, listing.problems))
        if match["subset"]:
            listing.utterances += utterances
            continue
        number, snr = int(match["noise"]), float(match["snr"])
        mixes[number, -snr] = ReadyMix(noises[number], snr, utterances, _CHANNELS[name])
        if clean := folders.get(f"clean{number}"):
            listing.problems += [
                f"'{key}' is in only one of clean{number} and {files[0].parent}."
                for key in sorted({f.stem.upper() for f in clean} ^ {f.stem.upper() for f in files})
            ]
    listing.ready_mixes = [mixes[key] for key in sorted(mixes)]
    return listing


def _read_training(folder: Path, settings: Aurora2Settings, cache: Path) -> TrainingSet:
    clean, multi = Listing(folder / "clean"), Listing(folder)
    heard = set()
    for condition, files in _folders(folder).items():
        if condition == "clean":
            clean.utterances += _utterances(files, settings, clean.problems)
            continue
        for utterance in _utterances(files, settings, multi.problems):
            multi.utterances.append(replace(utterance, id=f"{utterance.id}-{condition}"))
        if (match := _CONDITION.fullmatch(condition)) and match["noise"]:
            heard.add(int(match["noise"]))
    listings = {"clean": clean, "multi": multi} if multi.utterances or multi.problems else {"clean": clean}
    checked = {part.name: part.utterances for part in check_listings(listings, folder, cache)}
    return TrainingSet(
        checked["clean"],
        lexicon=digit_lexicon(_WORDS.values()),
        multi_condition=checked.get("multi", ()),
        heard_noises=[noise for number, noise in enumerate(_NOISES["A"], 1) if number in heard],
    )


def _folders(folder: Path) -> _Folders:
    folders = defaultdict(list)
    for file in audio_files(walk_files(folder), also=[".08"]):
        folders[file.parent.name.lower()].append(file)
    return folders


def _utterances(files: Sequence[Path], settings: Aurora2Settings, problems: list[str]) -> Iterator[Utterance]:
    order = _byte_order([file for file in files if file.suffix == ".08"], settings)
    for file in files:
        if not (name := _NAME.fullmatch(file.stem.upper())):
            problems.append(f"{file} is not named as Aurora-2's files are, such as FAK_3Z82A.08.")
            continue
        headerless = file.suffix == ".08"
        audio = HeaderlessSource(file, rate=_RATE, byte_order=order) if headerless else AudioSource(file)
        yield Utterance(name[0], name["speaker"], " ".join(_WORDS[digit] for digit in name["digits"]), audio)


def _byte_order(files: Sequence[Path], settings: Aurora2Settings) -> ByteOrder:
    """In the wrong order, speech turns into loud noise, so the smoother reading is right."""
    steps: dict[ByteOrder, float] = {"big": 0.0, "little": 0.0}
    for file in files[:_FILES_JUDGED]:
        with reading(file):
            samples = np.fromfile(file, ">i2", file.stat().st_size // 2)
        steps["big"] += np.abs(np.diff(samples.astype(float))).sum()
        steps["little"] += np.abs(np.diff(samples.byteswap().astype(float))).sum()
    evident = min(steps, key=steps.__getitem__)
    if settings.byte_order == "auto":
        return evident
    if steps[settings.byte_order] > 4 * steps[evident]:
        raise EvalkitError(
            f"corpus.byte_order={settings.byte_order} turns {files[0].parent} into loud noise. "
            f"These files are {evident}-endian."
        )
    return settings.byte_order
