"""The GMM, DNN and sMBR recognisers that evalkit trains, and the autoencoder that feeds them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from evalkit.features.front_ends import FrontEnd
from evalkit.measures.transcript import Transcript
from evalkit.recognizers.protocol import Speech
from evalkit.samples import Features
from kaldi_bridge import Kaldi
from kaldi_bridge.alignment import Alignment, align
from kaldi_bridge.decoding import adapt, decode
from kaldi_bridge.graph import Graph
from kaldi_bridge.models import Autoencoder, DnnModel, GmmModel
from kaldi_bridge.settings import AdaptSettings, SearchSettings
from kaldi_bridge.transitions import Word

FRONT_END = FrontEnd("kaldi")


def features_of(speech: Speech, rate: int, front_end: FrontEnd = FRONT_END) -> dict[str, Features]:
    """By utterance, for a model that was trained at `rate`."""
    return {name: front_end(samples, rate, name) for name, samples in speech.at(rate)}


def transcript_of(words: Sequence[Word], timed: bool) -> Transcript:
    times = tuple((word.start or 0.0, word.duration or 0.0) for word in words)
    return Transcript(tuple(word.text for word in words), times if timed else None)


@dataclass(frozen=True)
class Adaptation:
    """From speech to fMLLR features. Recognisers with an equal one share the pass."""

    kaldi: Kaldi
    gmm: GmmModel
    graph: Graph
    settings: AdaptSettings
    rate: int

    def __call__(self, speech: Speech) -> Mapping[str, Features]:
        return speech.shared(
            self,
            lambda: adapt(
                self.kaldi,
                self.gmm,
                self.graph,
                features_of(speech.with_context(), self.rate),
                speech.speakers,
                speech.scratch,
                self.settings,
            ).only(speech.samples),
        )


@dataclass(frozen=True)
class KaldiRecognizer:
    adaptation: Adaptation
    model: GmmModel | DnnModel
    graph: Graph
    search: SearchSettings
    fingerprint: str

    def recognize(self, speech: Speech, timed: bool = False) -> dict[str, Transcript]:
        features = self.adaptation(speech)
        if speech.feature_enhancer:
            features = speech.feature_enhancer(features)
        heard = decode(
            self.adaptation.kaldi,
            self.model,
            self.graph,
            features,
            speech.speakers,
            speech.scratch,
            self.search,
            timed=timed,
        )
        return {name: transcript_of(words, timed) for name, words in heard.items()}

    def align(
        self, speech: Speech, transcripts: Mapping[str, Sequence[str]], map_unknown_words: bool
    ) -> dict[str, Alignment]:
        """With the GMM."""
        return align(
            self.adaptation.kaldi,
            self.adaptation.gmm,
            features_of(speech, self.adaptation.rate),
            speech.speakers,
            transcripts,
            speech.scratch,
            map_unknown_words=map_unknown_words,
        )


@dataclass(frozen=True)
class FeatureDenoiser:
    autoencoder: Autoencoder
    fingerprint: str

    def __call__(self, features: Mapping[str, Features]) -> dict[str, Features]:
        return self.autoencoder(features)
