"""Forced alignment of clean test speech by a trained recogniser."""

import itertools
from collections.abc import Iterator, Sequence

from evalkit.corpora.records import TestSet, Utterance
from evalkit.measures.states import Stay
from evalkit.recognizers.kaldi import KaldiRecognizer
from evalkit.recognizers.protocol import Speech
from evalkit.recognizers.scratch import scratch_folder
from evalkit.recognizers.whole_word import FRAME_SECONDS, WholeWordRecognizer, in_real_time
from evalkit.sweep.cells import split_by_speaker
from evalkit.training.speech import clean_mixer
from evalkit.training.store import Workshop
from kaldi_bridge.alignment import Alignment
from kaldi_bridge.transitions import Word

Levels = list[Sequence[Word]]
"""An utterance's words, and its states."""


def align_test_set(recognizer: object, test_set: TestSet, workshop: Workshop) -> Iterator[tuple[str, Levels]]:
    for utterances in split_by_speaker(test_set.utterances) if test_set.utterances else ():
        yield from _align(recognizer, utterances, workshop).items()


def stays_in_words(levels: Levels) -> list[Stay]:
    """The states, in frames, without those of the pauses."""
    words, states = (list(map(_in_frames, level)) for level in levels)
    spoken = {frame for _, first, count in words for frame in range(first, first + count)}
    return [(name, first, count) for name, first, count in states if first in spoken]


def _in_frames(word: Word) -> Stay:
    return word.text, round((word.start or 0) / FRAME_SECONDS), round((word.duration or 0) / FRAME_SECONDS)


def _align(recognizer: object, utterances: Sequence[Utterance], workshop: Workshop) -> dict[str, Levels]:
    as_trained = clean_mixer(workshop.config.training, workshop.rate)
    with scratch_folder() as scratch:
        samples = {each.id: as_trained(each).samples for each in utterances}
        speech = Speech(workshop.rate, samples, {each.id: each.speaker for each in utterances}, scratch)
        if isinstance(recognizer, KaldiRecognizer):
            texts = {each.id: workshop.language.spell(each.text) for each in utterances}
            aligned = recognizer.align(speech, texts, workshop.language.maps_unknown_words)
            return {name: [each.words, _states(each)] for name, each in aligned.items()}
        assert isinstance(recognizer, WholeWordRecognizer)
        frames = recognizer.frames(speech)
        texts = {each.id: each.text.lower().split() for each in utterances}
        return {
            name: [in_real_time(level, frames[name]) for level in (each.words, _states(each))]
            for name, each in recognizer.align(speech, texts).items()
        }


def _states(alignment: Alignment) -> Sequence[Word]:
    """Each stay in a state, named PHONE.STATE or WORD.STATE, with states counted from 1."""
    stays, frame = [], 0
    for (phone, state), frames in itertools.groupby(zip(alignment.phones, alignment.states, strict=True)):
        count = len(list(frames))
        stays.append(Word(f"{phone}.{state + 1}", frame * FRAME_SECONDS, count * FRAME_SECONDS))
        frame += count
    return stays
