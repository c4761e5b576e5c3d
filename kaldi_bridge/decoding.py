"""Adapt and decode with the models trained here. Kaldi searches, on likelihoods computed in process."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from kaldi_bridge.adaptation import Scorer, adapt_speakers, for_decoding
from kaldi_bridge.decoder import Paths, Prepared, Words, search_speakers, workspace
from kaldi_bridge.graph import Graph
from kaldi_bridge.locate import Kaldi
from kaldi_bridge.models import DnnModel, GmmModel
from kaldi_bridge.rescoring import LATTICE_BEAM, RESCORING, Rescorer
from kaldi_bridge.runner import Runner
from kaldi_bridge.settings import AdaptSettings, SearchSettings
from kaldi_bridge.tables import Matrix, Posteriors, key_of, matrix_entry, read_integers, read_posteriors

_USUAL_ADAPTATION, _USUAL_SEARCH = AdaptSettings(), SearchSettings()


@dataclass(frozen=True)
class TrainedDecoder:
    """`adapt` and `decode` as a `Decoder`, whose inputs are raw features."""

    kaldi: Kaldi
    gmm: GmmModel
    adaptation_graph: Graph
    adaptation: AdaptSettings
    model: GmmModel | DnnModel
    graph: Graph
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
    graph: Graph,
    features: Mapping[str, Matrix],
    speakers: Mapping[str, str],
    scratch: Path,
    settings: AdaptSettings = _USUAL_ADAPTATION,
) -> Prepared:
    """Every utterance's fMLLR features, from raw features and with no transcripts."""
    first_pass = functools.partial(_decoded_posteriors, settings)
    with workspace(kaldi, scratch, "Adapting to speakers", model=gmm.folder, graph=graph.folder) as runner:
        return adapt_speakers(runner, gmm, features, speakers, settings, first_pass)


def decode(
    kaldi: Kaldi,
    model: GmmModel | DnnModel,
    graph: Graph,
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
        return best_paths(runner, utterances, settings, score, rescored=rescorer is not None)

    prepared = Prepared(adapted)
    with workspace(kaldi, scratch, "Decoding", model=model.folder, graph=graph.folder) as runner:
        if rescorer:
            runner.link("rescorer", rescorer.folder)
        return search_speakers(runner, prepared, speakers, search, timed)


def best_paths(
    runner: Runner,
    utterances: Mapping[str, Matrix],
    settings: SearchSettings,
    score: Scorer,
    rescored: bool = False,
) -> Paths:
    """Search with the linked `model` and `graph`, and if `rescored` the linked `rescorer`."""
    names = list(utterances)
    inputs, outputs = f"{settings.options} model/final.mdl graph/HCLG.fst ark:-", "ark,t:words ark,t:-"
    search = [f"decode-faster-mapped {inputs} {outputs}"]
    if rescored:
        search = [
            f"latgen-faster-mapped --lattice-beam={LATTICE_BEAM} --allow-partial=true {inputs} ark:-",
            *RESCORING,
            f"lattice-best-path --acoustic-scale={1 / settings.lm_weight} ark:- {outputs}",
        ]
    output = runner.run(
        "decode",
        *search,
        stdin=(matrix_entry(key_of(number), score(utterances[name])) for number, name in enumerate(names)),
        may_skip_all=True,
    )
    words, alignments = (
        {names[int(key)]: row for key, row in read_integers(table).items()}
        for table in ((runner.folder / "words").read_bytes(), output)
    )
    return Paths(words, alignments)


def _decoded_posteriors(
    settings: AdaptSettings, runner: Runner, score: Scorer, utterances: Mapping[str, Matrix]
) -> dict[str, Posteriors]:
    if settings.lattice_beam is None:
        paths = best_paths(runner, utterances, settings.search, score).transitions
        return {name: Posteriors.of_path(path) for name, path in paths.items()}
    names = list(utterances)
    output = runner.run(
        "posteriors",
        f"latgen-faster-mapped {settings.search.options} --lattice-beam={settings.lattice_beam} "
        "--determinize-lattice=false --allow-partial=true model/final.mdl graph/HCLG.fst ark:- ark:-",
        f"lattice-to-post --acoustic-scale={1 / settings.search.lm_weight} ark:- ark:-",
        stdin=(matrix_entry(key_of(number), score(utterances[name])) for number, name in enumerate(names)),
        may_skip_all=True,
    )
    return {names[int(key)]: posteriors for key, posteriors in read_posteriors(output)}
