"""LibriSpeech and Mini LibriSpeech: parts, each a folder of speakers and their chapters."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from evalkit.audio.folders import audio_files, by_stem, walk_files
from evalkit.audio.source import AudioSource
from evalkit.corpora.language import LanguageSettings, with_language
from evalkit.corpora.leakage import refuse_leaks
from evalkit.corpora.lines import read_keyed, tidy
from evalkit.corpora.listing import Listing, check_listing, check_listings
from evalkit.corpora.records import Corpus, TestSet, TrainingSet, Utterance
from evalkit.downloads.open_sets import LIBRISPEECH_PARTS, fetch_librispeech_part
from evalkit.errors import EvalkitError, unknown_name
from evalkit.locations import child

_TITLES = {"test": "LibriSpeech (a subset)", "dev-clean-2": "Mini LibriSpeech"}
_USUAL_TEST = ("test", "test-clean", "dev-clean-2", "dev-clean")
_USUAL_TRAINING = ("train", "train-clean-100", "train-clean-5")


@dataclass(frozen=True, kw_only=True)
class LibriSpeechSettings(LanguageSettings):
    test: list[str] | str | None = None
    train: list[str] | str | None = None


def read_librispeech(settings: LibriSpeechSettings, root: Path, cache: Path) -> Corpus:
    top, root = root, child(root, "LibriSpeech") or root
    if not (settings.lm or settings.lm_text):
        settings = replace(settings, lm=own_language_model(top))
    test = _parts(root, settings.test, _USUAL_TEST, cache)
    train = _parts(root, settings.train, _USUAL_TRAINING, cache)
    if not test:
        raise EvalkitError(f"{root} has none of the parts {', '.join(_USUAL_TEST)}. Name one as corpus.test.")
    test_sets = check_listings({name: _list(root, [part]) for name, part in test.items()}, root, cache)
    if list(test) == ["test"]:
        test_sets = [replace(test_sets[0], name="librispeech")]
    return Corpus(
        name="librispeech",
        title=_TITLES.get(next(iter(test)), "LibriSpeech"),
        test_sets=test_sets,
        load_training=partial(_read_training, settings, root, train, test_sets, cache) if train else None,
        notes=[
            "LibriSpeech is by Vassil Panayotov and colleagues, under CC BY 4.0. "
            f"Parts: {', '.join(test)} for testing, {', '.join(train) or 'none'} for training."
        ],
    )


def own_language_model(folder: Path) -> Path | None:
    """The `lm.arpa.gz` in a LibriSpeech folder, which takes the place of the official model."""
    return child(folder, "lm.arpa.gz") or child(child(folder, "LibriSpeech") or folder, "lm.arpa.gz")


def _parts(
    root: Path, chosen: list[str] | str | None, usual: tuple[str, ...], cache: Path
) -> dict[str, Path]:
    """Each one's folder, by its name."""
    present = {folder.name: folder for folder in root.glob("*") if folder.is_dir()}
    if chosen is None:
        return dict([(part, present[part]) for part in usual if part in present][:1])
    parts = [chosen] if isinstance(chosen, str) else chosen
    for part in parts:
        if part not in (known := {*present, *LIBRISPEECH_PARTS}):
            raise unknown_name(f"part of {root}:", part, known)
    return {part: present.get(part) or fetch_librispeech_part(part, cache) for part in parts}


def _read_training(
    settings: LibriSpeechSettings, root: Path, parts: dict[str, Path], test_sets: list[TestSet], cache: Path
) -> TrainingSet:
    utterances = check_listing(_list(root, parts.values()), cache).utterances
    refuse_leaks(utterances, test_sets)
    training = with_language(TrainingSet(utterances), settings)
    return replace(training, usual_lm="librispeech") if training.usual_lm else training


def _list(root: Path, parts: Iterable[Path]) -> Listing:
    listing = Listing(root)
    texts: dict[str, str] = {}
    files = [file for part in parts for file in walk_files(part)]
    audio = by_stem(audio_files(files), (".flac", ".wav"), listing.problems)
    for file in files:
        if file.name.endswith(".trans.txt"):
            read_keyed(file, listing.problems, texts)
    listing.utterances = [
        Utterance(key, key.partition("-")[0], tidy(texts[key]), AudioSource(audio[key]))
        for key in listing.match(audio, texts)
    ]
    return listing
