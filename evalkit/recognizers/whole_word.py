"""Aurora-2's whole-word recogniser, over any front end."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from evalkit.features.front_ends import FrontEnd, TimedFeatures
from evalkit.measures.transcript import Transcript
from evalkit.recognizers.kaldi import features_of, transcript_of
from evalkit.recognizers.protocol import Speech
from kaldi_bridge import Kaldi
from kaldi_bridge.alignment import Alignment
from kaldi_bridge.transitions import Word
from kaldi_bridge.whole_word import WholeWordModel, align_whole_word, decode_whole_word

FRAME_SECONDS = 0.01


@dataclass(frozen=True)
class WholeWordRecognizer:
    kaldi: Kaldi
    model: WholeWordModel
    front_end: FrontEnd
    insertion_penalty: float
    rate: int
    fingerprint: str

    def recognize(self, speech: Speech, timed: bool = False) -> dict[str, Transcript]:
        frames = self.frames(speech)
        heard = decode_whole_word(
            self.kaldi,
            self.model,
            {name: each.features for name, each in frames.items()},
            speech.scratch,
            insertion_penalty=self.insertion_penalty,
            timed=timed,
        )
        return {
            name: transcript_of(in_real_time(words, frames[name]) if timed else words, timed)
            for name, words in heard.items()
        }

    def align(self, speech: Speech, transcripts: Mapping[str, Sequence[str]]) -> dict[str, Alignment]:
        """Its times count the frames of `frames`."""
        features = features_of(speech, self.rate, self.front_end)
        return align_whole_word(self.kaldi, self.model, features, transcripts, speech.scratch)

    def frames(self, speech: Speech) -> dict[str, TimedFeatures]:
        return {name: self.front_end.timed(x, self.rate, name) for name, x in speech.at(self.rate)}


def in_real_time(words: Sequence[Word], frames: TimedFeatures) -> list[Word]:
    """Kaldi counts the frames that it was given, and a front end may have dropped some."""
    placed = []
    for word in words:
        first = round((word.start or 0) / FRAME_SECONDS)
        last = first + round((word.duration or 0) / FRAME_SECONDS) - 1
        start, end = float(frames.times[first]), float(frames.times[last]) + FRAME_SECONDS
        placed.append(Word(word.text, round(start, 2), round(end - start, 2)))
    return placed
