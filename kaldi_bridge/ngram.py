"""Estimate an ARPA n-gram model with OpenGrm NGram."""

import shutil
import tempfile
from collections.abc import Collection, Iterable
from pathlib import Path

from kaldi_bridge.errors import KaldiError, first_few
from kaldi_bridge.install import check_installable, install_package
from kaldi_bridge.locate import Kaldi
from kaldi_bridge.runner import Runner

OPENGRM_VERSION = "1.3.17"
HIGHEST_ORDER = 6
_PREFIX = f"opengrm-ngram-{OPENGRM_VERSION}"
_RESERVED = frozenset({"<eps>", "<s>", "</s>", "#0"})


def train_ngram(
    sentences: Iterable[str],
    arpa: Path,
    cache: Path,
    *,
    order: int = 3,
    vocabulary: Collection[str] | None = None,
    unknown: str = "<unk>",
    most_ngrams: int | None = None,
) -> None:
    """Write an interpolated Kneser-Ney model of `sentences` to `arpa`.

    The sentences are read once, and empty ones are skipped. With a `vocabulary`, other words count as
    `unknown`, and its words that the text lacks get a unigram each. `most_ngrams` prunes by relative
    entropy, which keeps the decoding graph of a large text small; unigrams always stay. OpenGrm is taken from
    the PATH, or installed in `cache`.
    """
    if not 1 <= order <= HIGHEST_ORDER:
        raise KaldiError(f"The order of an n-gram model must be from 1 to {HIGHEST_ORDER}, not {order}.")
    arpa.parent.mkdir(parents=True, exist_ok=True)
    # A failure leaves this folder behind, since the error points to the log in it.
    folder = Path(tempfile.mkdtemp(prefix=".ngram-", dir=arpa.parent))
    try:
        has_unseen_words = _write_text(sentences, vocabulary, unknown, folder)
        runner = Runner(_opengrm(cache), folder, "Estimating the n-gram model")
    except BaseException:
        shutil.rmtree(folder)
        raise
    pipeline = [
        "farcompilestrings --symbols=words --keep_symbols --initial_symbols "
        "--fst_type=compact --far_type=stlist --generate_keys=10 text",
        f"ngramcount --order={order} --add_to_symbol_unigram_count={int(has_unseen_words)}",
        "ngrammake --method=kneser_ney",
    ]
    if most_ngrams is not None and order > 1:
        pipeline.append(f"ngramshrink --method=relative_entropy --target_number_of_ngrams={most_ngrams}")
    runner.run("ngram", *pipeline, "ngramprint --ARPA - model.arpa")
    (folder / "model.arpa").replace(arpa)
    shutil.rmtree(folder)


def check_opengrm(cache: Path, other_way: str = "") -> None:
    """Raise a `KaldiError` if OpenGrm is neither at hand nor to be had."""
    if not _on_path():
        way = "Put it on the PATH, as with `apt install libngram-tools libfst-tools`."
        check_installable("OpenGrm NGram", cache / _PREFIX, f"{way} {other_way}".strip())


def _opengrm(cache: Path) -> Kaldi:
    """OpenGrm's programs, described so that a `Runner` can start them."""
    check_opengrm(cache)
    folders = _on_path() or (install_package(f"ngram =={OPENGRM_VERSION}", cache / _PREFIX),)
    return Kaldi(folders, "opengrm", cuda=False)


def _on_path() -> tuple[Path, ...]:
    found = [shutil.which("ngramcount"), shutil.which("farcompilestrings")]
    return tuple(Path(program).absolute().parent for program in found if program) if all(found) else ()


def _write_text(
    sentences: Iterable[str], vocabulary: Collection[str] | None, unknown: str, folder: Path
) -> bool:
    """Write the text and its symbol table, and tell whether the table has words that the text lacks."""
    known = frozenset(vocabulary or ())
    seen: set[str] = set()
    with (folder / "text").open("w", encoding="utf-8") as text:
        for sentence in sentences:
            words = sentence.split()
            if vocabulary is not None:
                words = [word if word in known else unknown for word in words]
            if words:
                seen.update(words)
                text.write(" ".join(words) + "\n")
    if not seen:
        raise KaldiError("The text for the n-gram model has no words.")
    if vocabulary is not None and not seen & known:
        raise KaldiError("No word of the text for the n-gram model is in the vocabulary. Check letter case.")
    words = sorted(seen | known)
    if reserved := _RESERVED.intersection(words):
        raise KaldiError(f"The n-gram model cannot have {first_few(reserved)} as a word: Kaldi reserves it.")
    table = "".join(f"{word} {number}\n" for number, word in enumerate(["<eps>", *words]))
    (folder / "words").write_text(table, encoding="utf-8")
    return len(words) > len(seen)
