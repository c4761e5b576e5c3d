"""A user's own Kaldi experiment directory as a recogniser."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from evalkit.errors import EvalkitError
from evalkit.measures.transcript import Transcript
from evalkit.recognizers.kaldi import transcript_of
from evalkit.recognizers.protocol import Speech
from evalkit.samples import Features
from evalkit.storage.digests import digest, file_digest
from kaldi_bridge import Kaldi, KaldiError
from kaldi_bridge.experiment import Experiment, ExperimentSettings, Prepared, load_experiment
from kaldi_bridge.experiment.options import Options

__all__ = ["ExperimentRecognizer", "ExperimentSettings", "open_experiment"]


@dataclass(frozen=True)
class ExperimentRecognizer:
    experiment: Experiment
    fingerprint: str
    features_fingerprint: str
    """A digest of all that decides the features. Recognisers that agree in it share one fMLLR pass."""

    @property
    def vocabulary(self) -> frozenset[str]:
        return self.experiment.vocabulary

    @property
    def front_end(self) -> str:
        return self.experiment.front_end

    @property
    def takes_feature_enhancer(self) -> bool:
        """Feature enhancers act on fMLLR features, and must have been trained on those of `features`."""
        return self.experiment.fmllr is not None

    def features(self, speech: Speech) -> Mapping[str, Features]:
        """What a feature enhancer is given."""
        return self._prepared(speech).features

    def recognize(self, speech: Speech, timed: bool = False) -> dict[str, Transcript]:
        if speech.feature_enhancer and not self.takes_feature_enhancer:
            raise EvalkitError(
                f"A feature enhancer acts on fMLLR features, but {self.experiment.model.folder} "
                f"takes {self.front_end}. Leave one of them out."
            )
        prepared = self._prepared(speech)
        if speech.feature_enhancer:
            prepared = Prepared(speech.feature_enhancer(prepared.features))
        with _as_evalkit_error():
            heard = self.experiment.decode(prepared, speech.speakers, speech.scratch, timed=timed)
        return {
            name: transcript_of(words, timed and self.experiment.has_times)
            for name, words in heard.items()
            if name in speech.samples
        }

    def _prepared(self, speech: Speech) -> Prepared:
        if speech.rate != self.experiment.mfcc.rate:
            raise EvalkitError(
                f"The speech is at {speech.rate} Hz, but {self.experiment.model.folder} "
                f"takes {self.experiment.mfcc.rate} Hz."
            )
        with _as_evalkit_error():
            return speech.shared(
                self.features_fingerprint,
                lambda: self.experiment.prepare(
                    speech.with_context().samples, speech.speakers, speech.scratch
                ),
            )


def open_experiment(settings: ExperimentSettings, kaldi: Kaldi, rate: int) -> ExperimentRecognizer:
    """Check everything about the experiment, for speech at `rate`."""
    with _as_evalkit_error():
        experiment = load_experiment(kaldi, settings, rate)
    contents = functools.partial(_contents, digest_file=functools.cache(file_digest))
    features = digest("experiment features", *map(contents, (kaldi, experiment.mfcc, experiment.fmllr)))
    return ExperimentRecognizer(experiment, digest("experiment", contents(experiment)), features)


def _contents(value: object, digest_file: Callable[[Path], str]) -> object:
    """The value with what its files hold in place of where they are."""
    match value:
        case Kaldi():
            return value.identity
        case Options():
            return value.values
        case Path():
            return digest_file(value) if value.is_file() else None
        case tuple():
            return [_contents(item, digest_file) for item in value]
        case _ if dataclasses.is_dataclass(value):
            return {name: _contents(item, digest_file) for name, item in vars(value).items()}
    return value


@contextlib.contextmanager
def _as_evalkit_error() -> Iterator[None]:
    try:
        yield
    except KaldiError as error:
        raise EvalkitError(str(error)) from None
