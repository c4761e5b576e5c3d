"""The one interface to decoding, and the steps that every decoder shares.

Each speaker gets search processes of its own, because Kaldi's decoders carry their hash table, and with it
the order of pruning, from one utterance to the next.
"""

import contextlib
import logging
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, Protocol

from threadpoolctl import threadpool_limits

from kaldi_bridge.errors import KaldiError, first_few
from kaldi_bridge.locate import Kaldi
from kaldi_bridge.runner import Runner
from kaldi_bridge.symbols import graph_words
from kaldi_bridge.tables import Integers, Matrix, by_speaker, with_frames
from kaldi_bridge.transitions import FRAME_SECONDS, Word, time_words

WORD_BOUNDARIES = "phones/word_boundary.int"
log = logging.getLogger(__name__)

type Words = dict[str, tuple[Word, ...]]
"""By utterance. One that Kaldi skips is left out, with a warning."""


class Prepared(dict[str, Matrix]):
    """The features that a search takes, frames × dimensions by utterance, and what making them left over."""

    def __init__(self, features: Mapping[str, Matrix]) -> None:
        super().__init__(features)
        self.unadapted: dict[str, Matrix] = getattr(features, "unadapted", {})
        """For speakers who said too little to gain by a transform: the features before it."""
        self.lattices: dict[str, bytes] = getattr(features, "lattices", {})
        """By speaker: the adapting GMM's own result, if it made one."""

    def only(self, names: Iterable[str]) -> Prepared:
        kept = Prepared({name: self[name] for name in names})
        kept.unadapted = {name: values for name, values in self.unadapted.items() if name in kept}
        return kept


class Decoder(Protocol):
    """From inputs by utterance id to words, in two steps.

    `speakers` gives each utterance's speaker, and `scratch` is a folder for temporary files.
    """

    def prepare(self, inputs: Mapping[str, Matrix], speakers: Mapping[str, str], scratch: Path) -> Prepared:
        """All up to the last search, such as speaker adaptation. Decoders on the same features share it."""

    def decode(
        self,
        prepared: Mapping[str, Matrix],
        speakers: Mapping[str, str],
        scratch: Path,
        *,
        timed: bool = False,
    ) -> Words:
        """The best words for the result of `prepare`, or for features made from it."""


class Paths(NamedTuple):
    """The best path of each utterance."""

    words: Mapping[str, Integers]
    transitions: Mapping[str, Integers]


def search_speakers(
    runner: Runner,
    features: Mapping[str, Matrix],
    speakers: Mapping[str, str],
    search: Callable[[str, list[str]], Paths],
    timed: bool,
    frame_seconds: float = FRAME_SECONDS,
) -> Words:
    """Call `search` with each speaker and the ids of their utterances. `model` and `graph` must be linked."""
    graph = (runner.folder / "graph").readlink()
    symbols, boundaries = graph_words(graph), graph / WORD_BOUNDARIES if timed else None
    found = [search(*each) for each in by_speaker(with_frames(features), speakers).items()]
    paths = Paths(*({name: row for each in found for name, row in each[part].items()} for part in (0, 1)))
    result = words_of(runner, paths, symbols, boundaries, frame_seconds)
    warn_of_skipped("decode", features.keys() - result.keys())
    return result


def words_of(
    runner: Runner,
    paths: Paths,
    symbols: Mapping[int, str],
    boundaries: Path | None,
    frame_seconds: float = FRAME_SECONDS,
) -> Words:
    """With times, if given a `word_boundary.int`."""
    words = {name: [symbols[number] for number in row.tolist()] for name, row in paths.words.items()}
    if boundaries and words:
        return time_words(runner, boundaries, words, paths.transitions, frame_seconds)
    return {name: tuple(map(Word, texts)) for name, texts in words.items()}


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
