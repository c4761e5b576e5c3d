"""Speaker adaptation and decoding. Kaldi searches the graph, on likelihoods that are computed here.

Each speaker gets a search process of its own, because Kaldi's decoders carry their hash table, and with it
the order of pruning, from one utterance to the next.
"""

import contextlib
import functools
import logging
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from threadpoolctl import threadpool_limits

from kaldi_bridge.adaptation import Adapted, Scorer, adapt_speakers, for_decoding
from kaldi_bridge.errors import KaldiError, first_few
from kaldi_bridge.folders import cached_by_file
from kaldi_bridge.graph import Graph
from kaldi_bridge.locate import Kaldi
from kaldi_bridge.models import DnnModel, GmmModel, forward_command
from kaldi_bridge.runner import Runner
from kaldi_bridge.settings import AdaptSettings, SearchSettings
from kaldi_bridge.tables import (
    Integers,
    Matrix,
    Posteriors,
    by_speaker,
    key_of,
    matrix_entry,
    read_integers,
    read_posteriors,
    read_symbols,
    with_frames,
)
from kaldi_bridge.transitions import Word, time_words

log = logging.getLogger(__name__)
_USUAL_ADAPTATION, _USUAL_SEARCH = AdaptSettings(), SearchSettings()
_read_words = cached_by_file(read_symbols)


def adapt(
    kaldi: Kaldi,
    gmm: GmmModel,
    graph: Graph,
    features: Mapping[str, Matrix],
    speakers: Mapping[str, str],
    scratch: Path,
    settings: AdaptSettings = _USUAL_ADAPTATION,
) -> Adapted:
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
) -> dict[str, tuple[Word, ...]]:
    """The words in features from `adapt`. An utterance that Kaldi skips is left out, with a warning."""
    symbols = _read_words(graph.folder / "words.txt")
    on_gpu = kaldi.cuda and isinstance(model, DnnModel) and forward_command("model", "ark:-", kaldi.use_gpu)
    result: dict[str, tuple[Word, ...]] = {}
    with workspace(kaldi, scratch, "Decoding", model=model.folder, graph=graph.folder) as runner:
        for names in by_speaker(with_frames(adapted), speakers).values():
            score, utterances = for_decoding(model, adapted, names)
            numbers, alignments = best_paths(runner, utterances, settings, on_gpu or score)
            words = {name: [symbols[number] for number in row.tolist()] for name, row in numbers.items()}
            if timed:
                result |= time_words(runner, graph.folder / "phones/word_boundary.int", words, alignments)
            else:
                result |= {name: tuple(map(Word, texts)) for name, texts in words.items()}
    warn_of_skipped("decode", adapted.keys() - result.keys())
    return result


@contextlib.contextmanager
def workspace(kaldi: Kaldi, scratch: Path, stage: str, **links: Path) -> Iterator[Runner]:
    """A runner in a new folder under `scratch`. After a failure the folder stays, for its logs."""
    try:
        scratch.mkdir(parents=True, exist_ok=True)
        runner = Runner(kaldi, Path(tempfile.mkdtemp(prefix="kaldi-", dir=scratch)), stage)
        for name, target in links.items():
            runner.link(name, target)
        with threadpool_limits(1):  # BLAS may round differently on more threads.
            yield runner
        shutil.rmtree(runner.folder)
    except OSError as error:
        raise KaldiError(f"{stage} failed: {error}") from None


def warn_of_skipped(verb: str, names: set[str]) -> None:
    if names:
        log.warning(
            "Kaldi could not %s %d utterances (too short, or no path): %s", verb, len(names), first_few(names)
        )


def best_paths(
    runner: Runner, utterances: Mapping[str, Matrix], settings: SearchSettings, score: Scorer | str
) -> tuple[dict[str, Integers], dict[str, Integers]]:
    """Word numbers and transition ids, by name, from the linked `model` and `graph`.

    `score` turns features into log-likelihoods: a function, or a command from archive to archive.
    """
    names = list(utterances)
    search = (
        f"decode-faster-mapped {settings.options} model/final.mdl graph/HCLG.fst ark:- ark,t:words ark,t:-"
    )
    matrices = utterances.values() if isinstance(score, str) else map(score, utterances.values())
    output = runner.run(
        "decode",
        *([score, search] if isinstance(score, str) else [search]),
        stdin=(matrix_entry(key_of(number), matrix) for number, matrix in enumerate(matrices)),
        may_skip_all=True,
    )
    words, alignments = (
        {names[int(key)]: row for key, row in read_integers(table).items()}
        for table in ((runner.folder / "words").read_bytes(), output)
    )
    return words, alignments


def _decoded_posteriors(
    settings: AdaptSettings, runner: Runner, score: Scorer, utterances: Mapping[str, Matrix]
) -> dict[str, Posteriors]:
    if settings.lattice_beam is None:
        paths = best_paths(runner, utterances, settings.search, score)[1]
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
