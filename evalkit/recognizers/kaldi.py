"""What recognisers on Kaldi share."""

import itertools
from collections.abc import Mapping

from evalkit.measures.transcript import Transcript
from evalkit.recognizers.protocol import Aligned, Recognizer, Speech, transcript_of
from evalkit.samples import Features
from kaldi_bridge.alignment import Alignment
from kaldi_bridge.decoder import Decoder, Prepared
from kaldi_bridge.transitions import FRAME_SECONDS, Word

FMLLR = "fMLLR"


class KaldiRecognizer(Recognizer):
    """A recogniser on any `Decoder` of the bridge."""

    adapts = True
    decoder: Decoder
    features_key: str
    """A digest of all that decides `prepared`. Recognisers that agree in it share that work."""

    def inputs(self, speech: Speech) -> Mapping[str, Features]:
        """What the decoder starts from, by utterance."""
        raise NotImplementedError

    def prepared(self, speech: Speech) -> Prepared:
        """The features that are searched, and that a feature enhancer is given."""
        return speech.shared(
            self.features_key,
            lambda: self.decoder.prepare(self.inputs(speech.with_context()), speech.speakers, speech.scratch),
        )

    def recognize(self, speech: Speech, timed: bool = False) -> dict[str, Transcript]:
        self.refuse_feature_enhancer(speech)
        features = (
            speech.feature_enhancer(self.prepared(speech))
            if speech.feature_enhancer
            else self.prepared(speech)
        )
        found = self.decoder.decode(features, speech.speakers, speech.scratch, timed=timed)
        return {name: transcript_of(words, timed) for name, words in found.items() if name in speech.samples}


def aligned_of(alignment: Alignment) -> Aligned:
    stays, frame = [], 0
    for (phone, state), frames in itertools.groupby(zip(alignment.phones, alignment.states, strict=True)):
        count = len(list(frames))
        stays.append(Word(f"{phone}.{state + 1}", frame * FRAME_SECONDS, count * FRAME_SECONDS))
        frame += count
    return Aligned(alignment.words, stays)
