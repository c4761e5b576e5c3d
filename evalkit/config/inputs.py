"""Load the speech, noises and rooms that a config names."""

import dataclasses
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from evalkit.audio.source import AudioSource
from evalkit.config.settings import Config
from evalkit.corpora.leakage import refuse_leaks
from evalkit.corpora.load import load_corpus
from evalkit.corpora.rates import default_rate
from evalkit.corpora.records import Corpus, TestSet, TrainingSet
from evalkit.corpora.selection import (
    cross_validation,
    fold,
    lend_speakers,
    of_speakers,
    sample,
    sample_of_mixes,
    with_context,
)
from evalkit.errors import EvalkitError, unknown_name
from evalkit.mixing.generated import generate_room
from evalkit.mixing.noises import Noise, available_noises, load_noises
from evalkit.mixing.stretches import split_noise
from evalkit.samples import Samples

# Keys of a corpus's config that set other defaults, and mean nothing to its reader.
_DEFAULTS = ("preset", "recognizers")
_USUAL_NOISES = {"noisex92": ("white", "f16", "factory1"), "generated": ("white", "car")}


def open_corpus(config: Config) -> Corpus:
    """The corpus, cut down to the test speech that the run uses, with the rate of the run."""
    corpus = _read(config.corpus, config)
    if config.train_corpus and config.split == "dev":
        corpus = _read(config.train_corpus, config)  # The speakers that are lent are its own.
    elif config.train_corpus:
        if config.split != "test":
            raise EvalkitError(f"split={config.split} would pool two corpora. Leave out train_corpus.")
        corpus = _trained_on(corpus, _read(config.train_corpus, config))
    if config.split == "dev":
        corpus = lend_speakers(corpus)
    elif config.split == "cv":
        corpus = cross_validation(corpus, config.folds)
        scope = f"{config.folds}-fold cross-validation" if config.recognizers else "all speakers"
        corpus = dataclasses.replace(corpus, title=f"{corpus.title}, {scope}")
    elif config.split != "test":
        if config.split > config.folds:
            raise EvalkitError(f"split={config.split} is past the last of folds={config.folds}.")
        corpus = fold(corpus, config.split - 1, config.folds)
    if config.sets:
        if len(corpus.test_sets) > 1:
            raise EvalkitError(f"sets needs a corpus with one test set. {corpus.title} has several.")
        copies = [dataclasses.replace(corpus.test_sets[0], name=name) for name in config.sets]
        corpus = dataclasses.replace(corpus, test_sets=copies)
    by_name = {test_set.name.lower(): test_set for test_set in corpus.test_sets}
    names = list(by_name) if config.test_sets is None else config.test_sets
    if not names:
        raise EvalkitError("The grid is empty: there is no test set.")
    for name in names:
        if name.lower() not in by_name:
            raise unknown_name("test set", name, (test_set.name for test_set in corpus.test_sets))
    test_sets = whole = [by_name[name] for name in dict.fromkeys(map(str.lower, names))]
    if config.speakers is not None:
        test_sets = [of_speakers(test_set, config.speakers) for test_set in test_sets]
    rate = config.rate or default_rate(test_sets)
    test_sets = [_sampled(each, corpus, config) for each in test_sets]
    kept = {id(each) for part in test_sets for each in part.all_utterances()}
    inputs = (
        own for part in whole for own in [mix.utterances for mix in part.ready_mixes] or [part.utterances]
    )
    left_out = [each for own in inputs for each in own if id(each) not in kept]
    return dataclasses.replace(corpus, test_sets=test_sets, rate=rate, left_out=left_out)


def _sampled(whole: TestSet, corpus: Corpus, config: Config) -> TestSet:
    sampled = (sample_of_mixes if corpus.as_shipped else sample)(whole, config.limit, config.seed)
    return with_context(sampled, whole, config.seed) if config.recognizers else sampled


def with_recognizers(config: Config, corpus: Corpus) -> Config:
    """With those that `recognizers=auto` stands for, given what the corpus has."""
    if config.recognizers == ("auto",):
        chosen = ("gmm",) if corpus.load_training else ("whisper_tiny",)
        return dataclasses.replace(config, recognizers=chosen if corpus.is_transcribed else ())
    if config.recognizers and not corpus.is_transcribed:
        raise EvalkitError(f"{corpus.title} has no transcripts. Add corpus.text=DIR, or recognizers=[].")
    return config


def _read(settings: Mapping[str, Any], config: Config) -> Corpus:
    own = {key: value for key, value in settings.items() if key not in _DEFAULTS}
    return load_corpus(own, config.data, config.cache_folder)


def _trained_on(corpus: Corpus, other: Corpus) -> Corpus:
    if other.load_training is None:
        raise EvalkitError(f"train_corpus={other.name} has no training speech. Set train_corpus.train.")
    load = other.load_training

    def load_training() -> TrainingSet:
        training = load()
        refuse_leaks(training.utterances, corpus.test_sets)
        return training

    return dataclasses.replace(
        corpus,
        load_training=load_training,
        notes=[*corpus.notes, f"Models were trained on {other.title}."],
    )


def noise_source(config: Config) -> dict[str, Any]:
    return config.noise or {"name": "generated"}


def noise_names(config: Config) -> list[str]:
    return list(available_noises(noise_source(config), config.data, config.cache_folder))


def open_noises(config: Config, names: Sequence[str] | None, rate: int) -> list[Noise]:
    """The named noises, or by default the usual ones of the source."""
    source = noise_source(config)
    if names is None:
        names = _USUAL_NOISES.get(source["name"]) or noise_names(config)
    try:
        noises = load_noises(source, names, rate, config.data, config.cache_folder)
    except EvalkitError as error:
        if config.noise:
            raise
        raise EvalkitError(f"{error}\nFor recorded noises add noise=noisex92 or noise=folder.") from None
    return list({noise.name: noise for noise in noises.values()}.values())


def stretch_of(noise: Noise, for_training: bool) -> Samples:
    stretch = split_noise(noise.samples)[for_training]
    if not len(stretch):
        raise EvalkitError(f"The noise {noise.name} is too brief to share between training and testing.")
    return stretch


def open_rooms(config: Config, rate: int) -> dict[str, Samples | None]:
    """Impulse responses by name. An entry of `rooms` is none, a reverberation time or a file."""
    rooms = [_room(entry, rate) for entry in dict.fromkeys(config.rooms)]
    for name, count in Counter(name for name, _ in rooms).items():
        if count > 1:
            raise EvalkitError(f"rooms: {count} entries would all be called '{name}'.")
    return dict(rooms)


def _room(entry: str, rate: int) -> tuple[str, Samples | None]:
    if entry == "none":
        return entry, None
    try:
        rt60 = float(entry)
    except ValueError:
        response = AudioSource(Path(entry).expanduser()).load(rate)
        if not response.any():
            raise EvalkitError(f"The impulse response {entry} is silent.") from None
        return Path(entry).stem, response
    return f"synthetic-{rt60:g}s", generate_room(rt60, rate)
