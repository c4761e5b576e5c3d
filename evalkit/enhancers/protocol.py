"""The two stages of an enhancer."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol, Self

from evalkit.samples import Samples
from evalkit.storage.digests import content_digest

if TYPE_CHECKING:
    from evalkit.corpora.records import Utterance
    from evalkit.recognizers.protocol import FeatureMap, Recognizer
    from evalkit.training.estimates import Needed
    from evalkit.training.store import ModelStore


class Processed(NamedTuple):
    samples: Samples
    length_adjusted: bool
    """Whether the output had to be trimmed or padded."""


class Wanted(NamedTuple):
    """The utterances that a run takes in one condition."""

    condition: str
    """Its folder in the output of `evalkit mix`."""
    utterances: Sequence[Utterance]
    is_unmixed: bool = False
    """Whether they are heard as their files have them."""


class WaveformStage:
    """From audio to audio. Subclasses are frozen dataclasses, without memory from one call to the next.

    Only `__call__` is required. The other methods have defaults for a stage that needs nothing.
    """

    def __call__(self, samples: Samples, rate: int, noise: Samples | None = None) -> Samples:
        """Finite audio at `rate`, as long as `samples` and aligned with it. `samples` is left untouched."""
        raise NotImplementedError

    def process(
        self, samples: Samples, rate: int, noise: Samples | None, *, utterance: str, condition: str
    ) -> Processed:
        """As a call, for one utterance of a run. `condition` is its folder in the output of `evalkit mix`."""
        return Processed(self(samples, rate, noise), False)

    @property
    def hears_noise(self) -> bool:
        """Whether it uses the true noise when given it. The others are blind in every run."""
        return False

    @property
    def fingerprint(self) -> str | None:
        """A digest of all that decides its output, besides evalkit's own code. None if that is unknown."""
        return content_digest(self)

    @property
    def is_opaque(self) -> bool:
        """Whether it runs a user's code, which may read anything."""
        return False

    def stamp_of(self, condition: str, utterances: Iterable[str]) -> object:
        """A part for `digest` that changes with any file that it reads for these."""
        return None

    def rate_for(self, rate: int) -> int:
        """The sample rate at which it works on audio at `rate`."""
        return rate

    @property
    def wants_native_rate(self) -> bool:
        """Whether it is to be given each file at the rate that the file has."""
        return False

    @property
    def source_files(self) -> Sequence[Path]:
        """Of a user's own code."""
        return ()

    def check_rate(self, rate: int) -> None:
        """Raise an `EvalkitError` that gives the remedy, unless it runs at `rate`. It needs no training."""

    def check_files(self, wanted: Sequence[Wanted], others: Iterable[Utterance] = ()) -> None:
        """Raise an `EvalkitError` unless it can process `wanted`. `others` is the rest of the test speech."""

    def with_weights(self, data: Path | None, cache: Path) -> Self:
        """With any published weights that it needs, found in `data` or else fetched into `cache`."""
        return self

    @property
    def training_settings(self) -> object | None:
        """What its model depends on besides speech, noises, rate and seed. None if it needs no training."""
        return None

    @property
    def trains_in_noise(self) -> bool:
        """Whether `train` uses recorded noises."""
        return False

    def training_seconds(self, hours: float) -> float:
        """About how long `train` takes on so much speech."""
        raise NotImplementedError

    def train(
        self, speech: Iterable[Samples], rate: int, seed: int, folder: Path, noises: Sequence[Samples] = ()
    ) -> None:
        """Write the model into `folder`. `speech` is clean, and may be read more than once."""
        raise NotImplementedError

    def with_model(self, folder: Path) -> Self:
        raise NotImplementedError


class FeatureStage(Protocol):
    """It acts within a recogniser, so an enhancer that has one gives no audio to measure."""

    @property
    def features(self) -> str:
        """The name of what it acts on. It pairs with the recognisers whose `features` is the same."""

    def check(self, store: ModelStore) -> Sequence[str]:
        """Raise an `EvalkitError` for any fault in what it trains on. Returns the noises in that."""

    def needs(self, store: ModelStore, recognizer: Recognizer) -> Needed:
        """The model that `prepare` trains. The recogniser is not prepared yet."""

    def prepare(self, store: ModelStore, recognizer: Recognizer) -> tuple[FeatureMap, str]:
        """Its function for a prepared recogniser's features, and a digest of that function."""
