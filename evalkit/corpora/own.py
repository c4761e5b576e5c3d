"""A user's own corpus: a test set and, optionally, a training set in the same layout."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from evalkit.corpora.hub5 import split_by_collection
from evalkit.corpora.language import LanguageSettings, with_language
from evalkit.corpora.leakage import refuse_leaks
from evalkit.corpora.listing import Listing, check_listing, check_training
from evalkit.corpora.records import Corpus, TestSet, TrainingSet, Utterance
from evalkit.errors import EvalkitError, abridge
from evalkit.locations import existing

Lister = Callable[[Any, Path], Listing]
"""Reads one layout, given its settings and a path."""


@dataclass(frozen=True, kw_only=True)
class OwnSettings(LanguageSettings):
    train: Path | None = None
    title: str | None = None
    channel: Annotated[int, Field(ge=0)] | None = None
    """For utterances that name none."""


def read_own(lister: Lister, settings: OwnSettings, root: Path, cache: Path) -> Corpus:
    train = existing(settings.train, "corpus.train") if settings.train else None
    listing = completed(lister(settings, root), settings.channel)
    name = settings.title or name_of(root)
    test_sets = split_by_collection(check_listing(listing, cache, name))
    listing.notes += wordless_notes(test_sets)
    return Corpus(
        name=settings.name,
        title=name,
        test_sets=test_sets,
        load_training=partial(_read_training, lister, settings, train, test_sets, cache) if train else None,
        notes=listing.notes,
    )


def name_of(root: Path) -> str:
    root = root.resolve() if root.name in ("", "..") else root
    return root.name if root.is_dir() else Path(root.name.removesuffix(".gz")).stem


def wordless_notes(test_sets: list[TestSet]) -> list[str]:
    wordless = sorted({each.id for part in test_sets for each in part.all_utterances() if not each.text})
    note = f"These transcripts are empty, so any word heard there is an insertion: {abridge(wordless)}."
    return [note] if wordless else []


def _read_training(
    lister: Lister, settings: OwnSettings, path: Path, test_sets: list[TestSet], cache: Path
) -> TrainingSet:
    speech = check_training(completed(lister(settings, path), settings.channel), cache)
    if not speech.utterances:
        raise EvalkitError(f"{path} has only ready-mixed speech. To train on it, remove its noise columns.")
    refuse_leaks(speech.all_utterances(), test_sets)
    noisy = [
        replace(utterance, id=f"{utterance.id}-mix{number}")
        for number, mix in enumerate(speech.ready_mixes, 1)
        for utterance in mix.utterances
    ]
    training = TrainingSet(
        speech.utterances,
        multi_condition=sorted(noisy, key=lambda utterance: utterance.id),
        heard_noises=sorted({mix.noise for mix in speech.ready_mixes}),
    )
    return with_language(training, settings)


def completed(listing: Listing, channel: int | None) -> Listing:
    """Fill in the speaker and channel of utterances that have none."""
    unnamed = set()

    def complete(utterance: Utterance) -> Utterance:
        if not utterance.speaker:
            unnamed.add(utterance.id)
            utterance = Utterance(
                utterance.id, utterance.id, utterance.text, utterance.audio, utterance.traits
            )
        if channel is not None and utterance.audio.channel is None:
            utterance = replace(utterance, audio=replace(utterance.audio, channel=channel))
        return utterance

    listing.utterances = list(map(complete, listing.utterances))
    listing.ready_mixes = [
        replace(m, utterances=list(map(complete, m.utterances))) for m in listing.ready_mixes
    ]
    if unnamed:
        listing.notes.append(
            f"No speaker is given for {len(unnamed):,} of the utterances, so each counts as its own speaker. "
            "Speaker adaptation then has little to work on, and confidence intervals may be too narrow."
        )
    return listing
