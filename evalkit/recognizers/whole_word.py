"""Aurora-2's whole-word recogniser, over any front end."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalkit.errors import EvalkitError
from evalkit.features.front_ends import FrontEnd, FrontEndName, TimedFeatures
from evalkit.measures.transcript import Transcript
from evalkit.recognizers.decoders import name_decoder, wants_fast
from evalkit.recognizers.kaldi import aligned_of
from evalkit.recognizers.protocol import Aligned, Recognizer, Speech, transcript_of
from evalkit.results.records import RecognizerInfo
from evalkit.schema import parse
from evalkit.storage.digests import digest
from evalkit.training.estimates import Needed, whole_word_estimate
from evalkit.training.store import ModelStore, fingerprint
from kaldi_bridge.transitions import FRAME_SECONDS, Word
from kaldi_bridge.whole_word import WholeWordModel, align_whole_word, decode_whole_word, train_whole_word

_MOST_WORDS = 500


@dataclass(frozen=True)
class _Settings:
    front_end: FrontEndName = "es201108"
    insertion_penalty: float = 0.0


class WholeWordRecognizer(Recognizer):
    aligns = True

    def __init__(self, info: RecognizerInfo, settings: dict[str, Any], store: ModelStore) -> None:
        self.training = store.training(settings.pop("training", {}))
        fast = wants_fast(settings, store)
        self.settings = parse(_Settings, settings)
        self.info, self.rate, self.kaldi = store.describe(info, self.training), store.rate, store.kaldi
        self.front_end = FrontEnd(self.settings.front_end)
        self.front_end.check_rate(self.rate)
        words = {word for utterance in store.data.utterances for word in _spell(utterance.text)}
        if len(words) > _MOST_WORDS:
            raise EvalkitError(
                f"it trains a model of each word, and suits at most {_MOST_WORDS} words. "
                f"The training speech has {len(words)}. Use gmm."
            )
        oov = store.oov_percent(words)
        self.update_info(front_end=self.front_end.name, parameters=vars(self.settings), oov_percent=oov)
        name_decoder(self, fast, "its search is exhaustive, and the fast one has a beam")

    def needs(self, store: ModelStore) -> Iterator[Needed]:
        yield from store.speech(self.training).needs(store)
        estimate = whole_word_estimate(store.models.whole_word, store.workload)
        yield Needed((self.training, self.front_end), lambda: self.prepare(store), estimate)

    def prepare(self, store: ModelStore) -> None:
        speech, sizes = store.prepared_speech(self.training), store.models.whole_word

        def train(folder: Path) -> None:
            features = store.features(speech, self.front_end, _spell)
            train_whole_word(self.kaldi, folder, features, sizes, jobs=store.jobs, mapper=store.mapper)

        inputs = self.kaldi.identity, speech.key, self.rate, self.front_end, sizes
        self.model = WholeWordModel(store.built("whole_word", inputs, train))
        own = fingerprint(self.model.folder), self.front_end, self.settings
        self.update_info(fingerprint=digest(self.kaldi.identity, *own))

    def recognize(self, speech: Speech, timed: bool = False) -> dict[str, Transcript]:
        frames, penalty = self._frames(speech), self.settings.insertion_penalty
        features = {name: each.features for name, each in frames.items()}
        found = decode_whole_word(
            self.kaldi, self.model, features, speech.scratch, insertion_penalty=penalty, timed=timed
        )
        return {
            name: transcript_of(_in_real_time(words, frames[name]) if timed else words, timed)
            for name, words in found.items()
        }

    def align(self, speech: Speech, texts: Mapping[str, str], store: ModelStore) -> dict[str, Aligned]:
        frames, words = self._frames(speech), {name: _spell(text) for name, text in texts.items()}
        features = {name: each.features for name, each in frames.items()}
        found = align_whole_word(self.kaldi, self.model, features, words, speech.scratch)
        return {
            name: Aligned(*(_in_real_time(level, frames[name]) for level in aligned_of(each)))
            for name, each in found.items()
        }

    def _frames(self, speech: Speech) -> dict[str, TimedFeatures]:
        return {
            name: self.front_end.timed(samples, self.rate, name) for name, samples in speech.at(self.rate)
        }


def _spell(text: str) -> list[str]:
    return text.lower().split()


def _in_real_time(words: Sequence[Word], frames: TimedFeatures) -> list[Word]:
    """Kaldi counts the frames that it was given, and a front end may have dropped some."""
    placed = []
    for word in words:
        first = round((word.start or 0) / FRAME_SECONDS)
        last = first + round((word.duration or 0) / FRAME_SECONDS) - 1
        start, end = float(frames.times[first]), float(frames.times[last]) + FRAME_SECONDS
        placed.append(Word(word.text, round(start, 2), round(end - start, 2)))
    return placed


KIND = WholeWordRecognizer
