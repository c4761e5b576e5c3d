"""What a sweep may assume of a recogniser."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

from evalkit.audio.resample import resample
from evalkit.measures.transcript import Transcript
from evalkit.samples import Features, Samples


class FeatureEnhancer(Protocol):
    """A system that acts on a recogniser's features, not on the waveform."""

    @property
    def fingerprint(self) -> str: ...

    def __call__(self, features: Mapping[str, Features]) -> dict[str, Features]: ...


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
    feature_enhancer: FeatureEnhancer | None = None
    context: Mapping[str, Samples] = field(default_factory=dict)
    """More speech of the same speakers, to adapt to and not to recognise."""
    _shared: dict[Hashable, Any] = field(default_factory=dict)

    def at(self, rate: int) -> Iterator[tuple[str, Samples]]:
        """Each utterance's id and samples, resampled to `rate`."""
        return ((name, resample(samples, self.rate, rate)) for name, samples in self.samples.items())

    def with_context(self) -> Speech:
        """All that the speakers say."""
        return replace(self, samples={**self.samples, **self.context}, context={})

    def shared[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        """Work that several recognisers need, such as the fMLLR pass, done once."""
        if key not in self._shared:
            self._shared[key] = compute()
        return self._shared[key]


class Recognizer(Protocol):
    """Picklable and small: whatever is costly to load is loaded on first use, once a worker."""

    @property
    def fingerprint(self) -> str:
        """A digest of all that decides the words besides the speech: model, front end, settings."""

    def recognize(self, speech: Speech, timed: bool = False) -> Mapping[str, Transcript]:
        """Transcripts by utterance id, with word times if `timed` and the recogniser has them.

        An utterance that could not be decoded is left out, and is scored as deletions.
        A speaker's result does not depend on the other speakers in `speech`.
        """
