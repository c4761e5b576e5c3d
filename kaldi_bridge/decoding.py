"""Adapt and decode with the models trained here. The kind of graph decides who searches it."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from kaldi_bridge.adaptation import adapt_speakers, for_decoding
from kaldi_bridge.decoder import Paths, Prepared, Words, search_speakers, workspace
from kaldi_bridge.locate import Kaldi
from kaldi_bridge.models import DnnModel, GmmModel
from kaldi_bridge.rescoring import Rescorer
from kaldi_bridge.searching import AnyGraph, best_paths, decoded_posteriors
from kaldi_bridge.settings import AdaptSettings, SearchSettings
from kaldi_bridge.tables import Matrix

_USUAL_ADAPTATION, _USUAL_SEARCH = AdaptSettings(), SearchSettings()


@dataclass(frozen=True)
class TrainedDecoder:
    """`adapt` and `decode` as a `Decoder`, whose inputs are raw features."""

    kaldi: Kaldi
    gmm: GmmModel
    adaptation_graph: AnyGraph
    adaptation: AdaptSettings
    model: GmmModel | DnnModel
    graph: AnyGraph
    search: SearchSettings
    rescorer: Rescorer | None = None

    def prepare(self, inputs: Mapping[str, Matrix], speakers: Mapping[str, str], scratch: Path) -> Prepared:
        return adapt(self.kaldi, self.gmm, self.adaptation_graph, inputs, speakers, scratch, self.adaptation)

    def decode(
        self,
        prepared: Mapping[str, Matrix],
        speakers: Mapping[str, str],
        scratch: Path,
        *,
        timed: bool = False,
    ) -> Words:
        search = self.kaldi, self.model, self.graph, prepared, speakers, scratch, self.search
        return decode(*search, timed=timed, rescorer=self.rescorer)


def adapt(
    kaldi: Kaldi,
    gmm: GmmModel,
    graph: AnyGraph,
    features: Mapping[str, Matrix],
    speakers: Mapping[str, str],
    scratch: Path,
    settings: AdaptSettings = _USUAL_ADAPTATION,
) -> Prepared:
    """Every utterance's fMLLR features, from raw features and with no transcripts."""
    first_pass = functools.partial(decoded_posteriors, graph, settings)
    with workspace(kaldi, scratch, "Adapting to speakers", model=gmm.folder, graph=graph.folder) as runner:
        return adapt_speakers(runner, gmm, features, speakers, settings, first_pass)


def decode(
    kaldi: Kaldi,
    model: GmmModel | DnnModel,
    graph: AnyGraph,
    adapted: Mapping[str, Matrix],
    speakers: Mapping[str, str],
    scratch: Path,
    settings: SearchSettings = _USUAL_SEARCH,
    *,
    timed: bool = False,
    rescorer: Rescorer | None = None,
) -> Words:
    """The words in features from `adapt`. An utterance that Kaldi skips is left out, with a warning."""

    def search(speaker: str, names: list[str]) -> Paths:
        score, utterances = for_decoding(model, prepared, names)
        return best_paths(runner, graph, utterances, settings, score, rescored=rescorer is not None)

    prepared = Prepared(adapted)
    with workspace(kaldi, scratch, "Decoding", model=model.folder, graph=graph.folder) as runner:
        if rescorer:
            runner.link("rescorer", rescorer.folder)
        return search_speakers(runner, prepared, speakers, search, timed)
