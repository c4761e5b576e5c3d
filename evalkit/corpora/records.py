"""The records that every corpus reader gives."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from evalkit.audio.source import AudioSource

Lexicon = Mapping[str, Sequence[tuple[str, ...]]]
"""The pronunciations of each word, as phones."""
LISTED_ID = "id"
"""A trait of a ready mix that goes by the id of its clean version."""


@dataclass(frozen=True, kw_only=True)
class CorpusSettings:
    """What every file of conf/corpus has. Each reader adds its own options."""

    name: str
    root: Path | None = None


@dataclass(frozen=True, slots=True)
class Utterance:
    """One piece of speech: its id, speaker and reference text, and where its audio is."""

    id: str
    speaker: str
    text: str
    audio: AudioSource
    traits: tuple[tuple[str, str], ...] = ()
    """The other columns of its row in a manifest, with their cells."""


def by_speaker(utterances: Iterable[Utterance], units: Mapping[str, str] = {}) -> dict[str, list[Utterance]]:
    """In order of first appearance. `units` may name another group for each id."""
    groups: dict[str, list[Utterance]] = {}
    for utterance in utterances:
        groups.setdefault(units.get(utterance.id, utterance.speaker), []).append(utterance)
    return groups


def split_by_speaker(
    utterances: Iterable[Utterance], count: int, units: Mapping[str, str] = {}
) -> list[list[Utterance]]:
    """`count` parts of about equal size that keep each speaker whole, or one for each of fewer speakers."""
    speakers = sorted(by_speaker(utterances, units).values(), key=len, reverse=True)
    parts: list[list[Utterance]] = [[] for _ in speakers[:count]]
    for spoken in speakers:
        min(parts, key=len).extend(spoken)
    return parts


@dataclass(frozen=True)
class ReadyMix:
    """Test speech that comes with its noise already in it."""

    noise: str
    snr_db: float | None
    utterances: Sequence[Utterance]
    """An id that is also among the test set's clean utterances names the clean version."""
    channel: str = "none"
    context: Sequence[Utterance] = ()
    """As a test set's."""


@dataclass(frozen=True)
class Hub5References:
    """NIST's reference files, and where each utterance lies in them."""

    stm: Path
    glm: Path
    places: Mapping[str, tuple[str, str, float]]
    """By utterance id: the STM's recording and channel, and the second at which the audio starts."""


@dataclass(frozen=True)
class TestSet:
    __test__ = False  # The name would make pytest collect it.

    name: str
    utterances: Sequence[Utterance]
    """Clean speech. Empty for a premixed set without clean references."""
    ready_mixes: Sequence[ReadyMix] = ()
    hub5: Hub5References | None = None
    context: Sequence[Utterance] = ()
    """In a sample: more speech of its speakers, which recognisers adapt to and which is not scored."""

    def all_utterances(self) -> list[Utterance]:
        """The clean speech, then every ready mix."""
        return [*self.utterances, *(utterance for mix in self.ready_mixes for utterance in mix.utterances)]


@dataclass(frozen=True)
class TrainingSet:
    """All that training a recogniser needs."""

    utterances: Sequence[Utterance]
    lexicon: Lexicon | None = None
    """None: look the words up in CMUdict."""
    arpa: Path | None = None
    lm_text: Callable[[], Iterable[str]] | None = None
    """Sentences to estimate an n-gram model from, if there is no `arpa`. With neither: a word loop."""
    noise_words: Mapping[str, str] = field(default_factory=dict)
    """Transcript tags such as `[laughter]`, with the non-speech phone of each."""
    multi_condition: Sequence[Utterance] = ()
    """The corpus's own noisy training speech, if it has some."""
    heard_noises: Sequence[str] = ()
    """The noises in `multi_condition`."""
    probabilities: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """Of the pronunciations in `lexicon`, for the words that have one below 1."""
    rescore_arpa: Path | None = None
    rescore_text: Callable[[], Iterable[str]] | None = None
    """As `arpa` and `lm_text`, for a larger model that rescores the lattices."""
    usual_lm: Literal["transcripts", "librispeech"] | None = None
    """What to fall back on, where neither the user nor the corpus has chosen a language model."""
    maps_unknown_words: bool = False
    """Whether words that `lexicon` lacks are to be expected, and trained as unknown."""


@dataclass(frozen=True)
class Corpus:
    name: str
    title: str
    """What captions call it."""
    test_sets: Sequence[TestSet]
    load_training: Callable[[], TrainingSet] | None = None
    """Reads and checks the training data, which only a run that trains needs."""
    synthetic: bool = False
    word_accuracy: bool = False
    """Whether its results are also given as word accuracy, with Aurora-2's averages."""
    notes: Sequence[str] = ()
    """What a reader of the results should know, such as credit and how speakers were split."""
    folds: Sequence[tuple[frozenset[str], Callable[[], TrainingSet] | None]] = ()
    """In cross-validation: each fold's test speakers, and its own `load_training`."""
    is_transcribed: bool = True
    left_out: Sequence[Utterance] = ()
    """Test speech that a sample or a choice of speakers drops, less the clean versions of ready mixes."""
    as_shipped: bool = False
    """Whether its noisy files are the test, untouched: its clean speech is then only their reference."""
    rate: int = 0
    """The sample rate at which a run uses it, in Hz. Readers leave it to the run."""
