"""Decoding graphs, and the language models in them and after them."""

import functools
from collections.abc import Callable, Generator, Iterable, Iterator
from pathlib import Path

from evalkit.config.models import Ngram
from evalkit.errors import EvalkitError
from evalkit.storage.cache import programs_folder
from evalkit.storage.digests import content_digest, digest, file_digest, stream_digest
from evalkit.training.estimates import (
    GRAPH_BYTES,
    Needed,
    graph_estimate,
    mapping_estimate,
    ngram_estimate,
    rescorer_estimate,
)
from evalkit.training.language import UNKNOWN_WORD, arpa_words
from evalkit.training.store import ModelStore, fingerprint
from kaldi_bridge.arpa import ngram_count
from kaldi_bridge.fast.graph import MappedGraph, map_graph
from kaldi_bridge.graph import Graph, build_graph
from kaldi_bridge.models import GmmModel
from kaldi_bridge.ngram import check_opengrm, train_ngram
from kaldi_bridge.rescoring import Rescorer, build_rescorer
from kaldi_bridge.searching import AnyGraph

_LEAST_SHARED_WORDS = 0.5
_NGRAMS_A_WORD = 0.5


def check_language_models(store: ModelStore) -> str:
    """Refuse, before any training, what would fail after it. Returns what the models are, for a table."""
    data = store.language_data
    if data.lm_text or data.rescore_text:
        check_opengrm(programs_folder(), "Or give ARPA models, as corpus.lm and corpus.rescore_lm.")
    first = data.arpa.name if data.arpa else "estimated from text" if data.lm_text else "word loop"
    if not (data.rescore_arpa or data.rescore_text):
        return first
    if not (data.arpa or data.lm_text):
        raise EvalkitError("corpus.rescore_lm needs a first language model, as corpus.lm.")
    if not data.rescore_arpa:
        return f"{first}, rescored with more text"
    vocabulary = store.language.vocabulary
    if (shared := len(vocabulary & arpa_words(data.rescore_arpa))) < _LEAST_SHARED_WORDS * len(vocabulary):
        raise EvalkitError(
            f"{data.rescore_arpa} has only {shared:,} of the {len(vocabulary):,} words of the first language "
            "model, and would rule out the rest. Do they differ in letter case?"
        )
    return f"{first}, rescored with {data.rescore_arpa.name}"


def needed_for_decoding(
    store: ModelStore, key: object, gmm: Callable[[], GmmModel], penalties: Iterable[float], fast: bool
) -> Iterator[Needed]:
    """The language models, graphs and rescorer of the GMM that `key` stands for."""
    data, models = store.language_data, store.models

    def ngrams(
        arpa: Path | None, texts: Callable[[], Iterable[str]] | None, settings: Ngram, name: str
    ) -> Generator[Needed, None, int]:
        if arpa or not texts:
            return ngram_count(arpa) if arpa else 0
        words = store.once(f"words of the {name} text", lambda: sum(len(line.split()) for line in texts()))
        yield Needed(name, lambda: _ngram(store, texts, settings, name), ngram_estimate(words))
        return min(int(_NGRAMS_A_WORD * words), settings.most_ngrams or words)

    first = yield from ngrams(data.arpa, data.lm_text, models.ngram, "first")
    for penalty in penalties:
        find = functools.partial(lambda cost, mapped=False: graph(store, gmm(), cost, mapped), penalty)
        yield Needed((key, penalty), find, graph_estimate(first))
        if fast:
            yield Needed((key, penalty), functools.partial(find, True), mapping_estimate(GRAPH_BYTES * first))
    if larger := (yield from ngrams(data.rescore_arpa, data.rescore_text, models.rescore_ngram, "larger")):
        yield Needed(key, lambda: rescorer(store, gmm()), rescorer_estimate(first + larger))


def graph(store: ModelStore, gmm: GmmModel, insertion_penalty: float, fast: bool = False) -> AnyGraph:
    """With the corpus's ARPA model, or an n-gram model of its text, or else a word loop."""
    arpa = _first_model(store)
    inputs = (
        fingerprint(gmm.folder),
        content_digest(gmm.lang, gmm.folder / "tree"),
        store.file_digest(arpa) if arpa else "loop",
        insertion_penalty,
    )
    folder = store.built(
        "graph", inputs, lambda to: build_graph(store.kaldi, to, gmm, arpa, insertion_penalty)
    )
    return (
        mapped_graph(store, digest(inputs[0], fingerprint(folder)), folder, gmm.folder)
        if fast
        else Graph(folder)
    )


def mapped_graph(store: ModelStore, key: str, graph: Path, model: Path) -> MappedGraph:
    """For the fast search. `key` is a digest of the graph and of the model's transitions."""
    return MappedGraph(
        graph, store.built("mapped_graph", key, lambda to: map_graph(store.kaldi, to, graph, model))
    )


def rescorer(store: ModelStore, gmm: GmmModel) -> Rescorer | None:
    """If the corpus has a second, larger language model."""
    data, first = store.language_data, _first_model(store)
    larger = data.rescore_arpa or _ngram(store, data.rescore_text, store.models.rescore_ngram, "larger")
    if not (first and larger):
        return None
    inputs = file_digest(gmm.lang / "words.txt"), store.file_digest(first), store.file_digest(larger)
    return Rescorer(
        store.built("rescorer", inputs, lambda to: build_rescorer(store.kaldi, to, gmm, first, larger))
    )


def _first_model(store: ModelStore) -> Path | None:
    data = store.language_data
    return data.arpa or _ngram(store, data.lm_text, store.models.ngram, "first")


def _ngram(
    store: ModelStore, texts: Callable[[], Iterable[str]] | None, settings: Ngram, name: str
) -> Path | None:
    if texts is None:
        return None
    language = store.language
    words = sorted(language.vocabulary | set(language.lexicon.noise_words))

    def train(folder: Path) -> None:
        sentences, arpa = language.sentences(texts()), folder / "model.arpa"
        train_ngram(
            sentences, arpa, programs_folder(), vocabulary=words, unknown=UNKNOWN_WORD, **vars(settings)
        )

    def stored() -> Path:
        return store.built("ngram", (stream_digest(language.sentences(texts())), words, settings), train)

    return store.once(f"{name} n-gram", stored) / "model.arpa"
