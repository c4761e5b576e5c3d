"""A user's own Kaldi experiment directory as a recogniser."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from evalkit.audio.resample import resample
from evalkit.errors import EvalkitError
from evalkit.measures.transcript import Transcript
from evalkit.recognizers.decoders import name_decoder, wants_fast
from evalkit.recognizers.kaldi import FMLLR, KaldiRecognizer
from evalkit.recognizers.protocol import Speech
from evalkit.results.records import RecognizerInfo
from evalkit.samples import Samples
from evalkit.schema import parse
from evalkit.storage.digests import digest
from evalkit.storage.spool import Lazy
from evalkit.training.estimates import Needed, mapping_estimate
from evalkit.training.graphs import mapped_graph
from evalkit.training.store import ModelStore
from kaldi_bridge import Kaldi, KaldiError
from kaldi_bridge.experiment import Experiment, ExperimentSettings, load_experiment
from kaldi_bridge.experiment.options import Options
from kaldi_bridge.fast.graph import MappedGraph


class ExperimentRecognizer(KaldiRecognizer):
    decoder: Experiment

    def __init__(self, info: RecognizerInfo, settings: dict[str, Any], store: ModelStore) -> None:
        fast = wants_fast(settings, store)
        try:
            experiment = load_experiment(store.kaldi, parse(ExperimentSettings, settings), store.corpus.rate)
        except KaldiError as error:
            raise EvalkitError(str(error)) from None
        contents = functools.partial(_contents, digest_file=store.file_digest)
        self.info, self.decoder, self.features = info, experiment, FMLLR if experiment.fmllr else None
        self.rate = experiment.features.rate
        name_decoder(self, fast, experiment.why_not_fast)
        marks = ["fast"] * (self.info.decoder == "fast")
        self.features_key = digest(
            "experiment features",
            *map(contents, (store.kaldi, experiment.features, experiment.fmllr)),
            *marks,
        )
        self.update_info(
            fingerprint=digest("experiment", contents(experiment), *marks),
            front_end=experiment.front_end,
            oov_percent=store.oov_percent(experiment.vocabulary),
        )

    def needs(self, store: ModelStore) -> Iterator[Needed]:
        if self.info.decoder == "fast":
            estimate = mapping_estimate((self.decoder.graph / "HCLG.fst").stat().st_size)
            yield Needed(self.decoder.graph, lambda: self.prepare(store), estimate)

    def prepare(self, store: ModelStore) -> None:
        def mapped(graph: Path, model: Path) -> MappedGraph:
            files = map(store.file_digest, (graph / "HCLG.fst", model / "final.mdl"))
            return mapped_graph(store, digest(*files), graph, model)

        if self.info.decoder == "fast":
            self.decoder = self.decoder.made_fast(mapped)

    def inputs(self, speech: Speech) -> Mapping[str, Samples]:
        return Lazy(speech.samples, lambda id: resample(speech.samples[id], speech.rate, self.rate))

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
