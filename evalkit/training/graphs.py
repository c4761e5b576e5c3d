"""Decoding graphs, and the language models in them and after them."""

from collections.abc import Callable, Iterable
from pathlib import Path

from evalkit.config.models import Ngram
from evalkit.errors import EvalkitError
from evalkit.storage.cache import programs_folder
from evalkit.storage.digests import content_digest, file_digest, stream_digest
from evalkit.training.language import UNKNOWN_WORD, arpa_words
from evalkit.training.store import ModelStore, fingerprint
from kaldi_bridge.graph import Graph, build_graph
from kaldi_bridge.models import GmmModel
from kaldi_bridge.ngram import check_opengrm, train_ngram
from kaldi_bridge.rescoring import Rescorer, build_rescorer

_LEAST_SHARED_WORDS = 0.5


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


def graph(store: ModelStore, gmm: GmmModel, insertion_penalty: float) -> Graph:
    """With the corpus's ARPA model, or an n-gram model of its text, or else a word loop."""
    arpa = _first_model(store)
    inputs = (
        fingerprint(gmm.folder),
        content_digest(gmm.lang, gmm.folder / "tree"),
        _digest(store, arpa) if arpa else "loop",
        insertion_penalty,
    )
    return Graph(
        store.built("graph", inputs, lambda to: build_graph(store.kaldi, to, gmm, arpa, insertion_penalty))
    )


def rescorer(store: ModelStore, gmm: GmmModel) -> Rescorer | None:
    """If the corpus has a second, larger language model."""
    data, first = store.language_data, _first_model(store)
    larger = data.rescore_arpa or _ngram(store, data.rescore_text, store.models.rescore_ngram, "larger")
    if not (first and larger):
        return None
    inputs = file_digest(gmm.lang / "words.txt"), _digest(store, first), _digest(store, larger)
    return Rescorer(
        store.built("rescorer", inputs, lambda to: build_rescorer(store.kaldi, to, gmm, first, larger))
    )


def _first_model(store: ModelStore) -> Path | None:
    data = store.language_data
    return data.arpa or _ngram(store, data.lm_text, store.models.ngram, "first")


def _digest(store: ModelStore, arpa: Path) -> str:
    return store.once(f"digest of {arpa}", lambda: file_digest(arpa))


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
