"""What a sweep may assume of a recogniser."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from evalkit.audio.resample import resample
from evalkit.errors import EvalkitError
from evalkit.measures.transcript import Transcript
from evalkit.results.records import RecognizerInfo
from evalkit.samples import Features, Samples
from evalkit.storage.spool import Lazy
from kaldi_bridge.transitions import Word

if TYPE_CHECKING:
    from evalkit.training.estimates import Needed
    from evalkit.training.store import ModelStore

type FeatureMap = Callable[[Mapping[str, Features]], Mapping[str, Features]]
"""From frames × dimensions, by utterance, to the same."""


class Aligned(NamedTuple):
    """An utterance's words and its stays in HMM states, with times."""

    words: Sequence[Word]
    states: Sequence[Word]
    """Named PHONE.STATE or WORD.STATE, with states counted from 1."""


def transcript_of(words: Sequence[Word], timed: bool) -> Transcript:
    times = tuple((word.start or 0.0, word.duration or 0.0) for word in words)
    return Transcript(tuple(word.text for word in words), times if timed else None)


@dataclass(frozen=True)
class Speech:
    """Whole speakers' utterances in one cell, as every recogniser hears them."""

    rate: int
    samples: Mapping[str, Samples]
    """By utterance id."""
    speakers: Mapping[str, str]
    """The speaker of each utterance id, those of `context` included."""
    scratch: Path
    """An empty folder that lives as long as this object is in use."""
    feature_enhancer: FeatureMap | None = None
    """For the recogniser to apply to the features that it names."""
    context: Mapping[str, Samples] = field(default_factory=dict)
    """More speech of the same speakers, to adapt to and not to recognise."""
    _shared: dict[Hashable, Any] = field(default_factory=dict)

    def at(self, rate: int) -> Iterator[tuple[str, Samples]]:
        """Each utterance's id and samples, resampled to `rate`."""
        return ((name, resample(samples, self.rate, rate)) for name, samples in self.samples.items())

    def with_context(self) -> Speech:
        """All that the speakers say."""
        own, more = self.samples, self.context
        return replace(
            self, samples=Lazy([*own, *more], lambda id: (own if id in own else more)[id]), context={}
        )

    def shared[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        """Work that several recognisers need, such as the fMLLR pass, done once."""
        if key not in self._shared:
            self._shared[key] = compute()
        return self._shared[key]


class Recognizer:
    """The base of every recogniser. A config's `kind` names a module here, whose `KIND` is the class.

    Constructing one checks its settings and inputs, and describes it in `info`. `prepare` then trains what
    the store lacks. From there on it is pickled for each task, so it must stay small.
    """

    features: str | None = None
    """The name of the features in it that an enhancer may act on. None if it takes only waveforms."""
    rate = 0
    adapts = False
    """Whether an utterance's words depend on the rest of its speaker's speech."""
    aligns = False
    """Whether it has `align`."""

    def __init__(self, info: RecognizerInfo, settings: dict[str, Any], store: ModelStore) -> None:
        """`info` has the name, the label and the settings as typed. Raises `EvalkitError` for any fault."""
        self.info = info

    def needs(self, store: ModelStore) -> Iterator[Needed]:
        """The models that `prepare` trains unless they are stored, so that users learn the cost first."""
        return iter(())

    def prepare(self, store: ModelStore) -> None:
        """After it, `info.fingerprint` is a digest of all that decides the words besides the speech."""

    def recognize(self, speech: Speech, timed: bool = False) -> Mapping[str, Transcript]:
        """Transcripts by utterance id, with word times if `timed` and the recogniser has them.

        An utterance that could not be decoded is left out, and is scored as deletions.
        A speaker's result does not depend on the other speakers in `speech`.
        """
        raise NotImplementedError

    def align(self, speech: Speech, texts: Mapping[str, str], store: ModelStore) -> Mapping[str, Aligned]:
        """The forced alignment of each utterance with its text, by id."""
        raise NotImplementedError

    def rate_for(self, rate: int) -> int:
        """Once prepared: the sample rate at which it hears a run at `rate`. 0 if that is not known."""
        return self.rate

    def update_info(self, **fields: Any) -> None:
        self.info = replace(self.info, **fields)

    def refuse_feature_enhancer(self, speech: Speech) -> None:
        """For one without `features`, which would silently miss it."""
        if speech.feature_enhancer and not self.features:
            takes = self.info.front_end or "only waveforms"
            raise EvalkitError(f"the enhancer acts on fMLLR features, but this recogniser takes {takes}.")
