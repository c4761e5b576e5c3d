"""Decoding graphs, and the language models in them."""

from collections.abc import Callable, Iterable
from pathlib import Path

from evalkit.storage.cache import programs_folder
from evalkit.storage.digests import content_digest, file_digest, stream_digest
from evalkit.training.language import UNKNOWN_WORD
from evalkit.training.store import ModelStore, fingerprint
from kaldi_bridge.graph import Graph, build_graph
from kaldi_bridge.models import GmmModel
from kaldi_bridge.ngram import train_ngram


def graph(store: ModelStore, gmm: GmmModel, insertion_penalty: float) -> Graph:
    """With the corpus's ARPA model, or an n-gram model of its text, or else a word loop."""
    text = store.data.lm_text
    arpa = store.data.arpa or (store.once("ngram", lambda: _ngram(store, text)) if text else None)
    grammar = store.once("grammar", lambda: file_digest(arpa)) if arpa else "loop"
    inputs = (
        fingerprint(gmm.folder),
        content_digest(gmm.lang, gmm.folder / "tree"),
        grammar,
        insertion_penalty,
    )
    return Graph(
        store.built("graph", inputs, lambda to: build_graph(store.kaldi, to, gmm, arpa, insertion_penalty))
    )


def _ngram(store: ModelStore, texts: Callable[[], Iterable[str]]) -> Path:
    language, settings = store.language, store.models.ngram
    words = sorted(language.vocabulary | set(language.lexicon.noise_words))

    def train(folder: Path) -> None:
        sentences, arpa = language.sentences(texts()), folder / "model.arpa"
        train_ngram(
            sentences, arpa, programs_folder(), vocabulary=words, unknown=UNKNOWN_WORD, **vars(settings)
        )

    return (
        store.built("ngram", (stream_digest(language.sentences(texts())), words, settings), train)
        / "model.arpa"
    )
