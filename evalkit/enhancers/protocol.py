"""The two stages of an enhancer."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Protocol, Self

from evalkit.samples import Samples
from evalkit.storage.digests import content_digest

if TYPE_CHECKING:
    from evalkit.recognizers.protocol import FeatureMap, Recognizer
    from evalkit.training.estimates import Needed
    from evalkit.training.store import ModelStore


class Processed(NamedTuple):
    samples: Samples
    length_adjusted: bool
    """Whether the output had to be trimmed or padded."""


class WaveformStage:
    """From audio to audio. Subclasses are frozen dataclasses, without memory from one call to the next.

    Only `__call__` is required. The other methods have defaults for a stage that needs nothing.
    """

    is_users: ClassVar[bool] = False
    """Whether its audio comes from a user's code or files."""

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
    def source_files(self) -> Sequence[Path]:
        """Of a user's own code."""
        return ()

    def check_rate(self, rate: int) -> None:
        """Raise an `EvalkitError` that gives the remedy, unless it runs at `rate`. It needs no training."""

    def check_files(self, wanted: Mapping[str, Iterable[str]]) -> None:
        """Raise an `EvalkitError` unless it can process `wanted`, the utterance ids of each condition."""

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
