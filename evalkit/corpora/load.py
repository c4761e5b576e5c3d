"""From a corpus's settings to its checked speech."""

import contextlib
import gc
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from evalkit.corpora.an4 import read_an4
from evalkit.corpora.audio_entries import PipeSettings
from evalkit.corpora.aurora2 import Aurora2Settings, read_aurora2
from evalkit.corpora.demo.reader import read_demo
from evalkit.corpora.folder import FolderSettings, list_folder
from evalkit.corpora.fsdd import FsddSettings, read_fsdd
from evalkit.corpora.kaldi_dir import list_kaldi
from evalkit.corpora.language import LanguageSettings
from evalkit.corpora.lhotse import list_lhotse
from evalkit.corpora.librispeech import LibriSpeechSettings, read_librispeech
from evalkit.corpora.manifest import ManifestSettings, list_manifest
from evalkit.corpora.own import read_own
from evalkit.corpora.pairs import PairsSettings, read_pairs
from evalkit.corpora.records import Corpus, CorpusSettings
from evalkit.corpora.switchboard import SwitchboardSettings, read_switchboard
from evalkit.downloads.open_sets import OPEN_CORPORA, fetch_corpus
from evalkit.errors import EvalkitError, unknown_name
from evalkit.locations import find_root
from evalkit.schema import parse

_READERS: Mapping[str, tuple[type[CorpusSettings], Callable[[Any, Path, Path], Corpus]]] = {
    "an4": (LanguageSettings, read_an4),
    "librispeech": (LibriSpeechSettings, read_librispeech),
    "fsdd": (FsddSettings, read_fsdd),
    "switchboard": (SwitchboardSettings, read_switchboard),
    "aurora2": (Aurora2Settings, read_aurora2),
    "manifest": (ManifestSettings, partial(read_own, list_manifest)),
    "kaldi": (PipeSettings, partial(read_own, list_kaldi)),
    "lhotse": (PipeSettings, partial(read_own, list_lhotse)),
    "folder": (FolderSettings, partial(read_own, list_folder)),
    "pairs": (PairsSettings, read_pairs),
}
CORPUS_NAMES = ("demo", *_READERS)


def load_corpus(settings: Mapping[str, Any], data: Path | None, cache: Path) -> Corpus:
    """Read the corpus that a file of conf/corpus describes, and check its test speech.

    `root` defaults to the folder of its name in `data`. With neither, an open corpus is downloaded.
    """
    name = settings.get("name")
    if name not in CORPUS_NAMES:
        raise unknown_name("corpus", name, CORPUS_NAMES)
    if name == "demo":
        if parse(CorpusSettings, settings, "corpus").root:
            raise EvalkitError("corpus.root needs the layout too, such as corpus=manifest or corpus=kaldi.")
        return read_demo()
    schema, read = _READERS[name]
    parsed = parse(schema, settings, f"corpus={name}")
    if isinstance(parsed, LanguageSettings):
        parsed.check()
    root = find_root("corpus", name, parsed.root, data)
    if root is None and name not in OPEN_CORPORA:
        raise EvalkitError(f"corpus={name} needs the path of your copy: corpus.root=PATH.")
    cache = cache.absolute()
    root = root or fetch_corpus(name, cache)
    with _collector_paused():
        return read(parsed, root, cache)


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """A large corpus is a million small records without cycles, which the collector would scan many times."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
