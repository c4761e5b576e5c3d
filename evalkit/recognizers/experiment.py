"""A user's own Kaldi experiment directory as a recogniser."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from evalkit.errors import EvalkitError
from evalkit.measures.transcript import Transcript
from evalkit.recognizers.kaldi import FMLLR, KaldiRecognizer
from evalkit.recognizers.protocol import Speech
from evalkit.results.records import RecognizerInfo
from evalkit.samples import Samples
from evalkit.schema import parse
from evalkit.storage.digests import digest, file_digest
from evalkit.training.store import ModelStore
from kaldi_bridge import Kaldi, KaldiError
from kaldi_bridge.experiment import Experiment, ExperimentSettings, load_experiment
from kaldi_bridge.experiment.options import Options


class ExperimentRecognizer(KaldiRecognizer):
    decoder: Experiment

    def __init__(self, info: RecognizerInfo, settings: dict[str, Any], store: ModelStore) -> None:
        try:
            experiment = load_experiment(store.kaldi, parse(ExperimentSettings, settings), store.corpus.rate)
        except KaldiError as error:
            raise EvalkitError(str(error)) from None
        contents = functools.partial(_contents, digest_file=functools.cache(file_digest))
        self.info, self.decoder, self.features = info, experiment, FMLLR if experiment.fmllr else None
        self.features_key = digest(
            "experiment features", *map(contents, (store.kaldi, experiment.features, experiment.fmllr))
        )
        self.update_info(
            fingerprint=digest("experiment", contents(experiment)),
            front_end=experiment.front_end,
            oov_percent=store.oov_percent(experiment.vocabulary),
        )

    def inputs(self, speech: Speech) -> Mapping[str, Samples]:
        return dict(speech.at(self.decoder.features.rate))

    def recognize(self, speech: Speech, timed: bool = False) -> dict[str, Transcript]:
        return super().recognize(speech, timed and self.decoder.has_times)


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


KIND = ExperimentRecognizer
