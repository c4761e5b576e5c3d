"""What the rest of evalkit may assume of an enhancer."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

from evalkit.samples import Samples


class Enhancer(Protocol):
    """Picklable, and without memory from one call to the next."""

    @property
    def hears_noise(self) -> bool:
        """Whether it uses the true noise when given it. The others are blind in every run."""

    def __call__(self, samples: Samples, rate: int, noise: Samples | None = None) -> Samples:
        """Finite audio, equally long and aligned; `samples` is left untouched."""


@runtime_checkable
class RateLimited(Protocol):
    """An enhancer that runs at some sample rates only."""

    def check_rate(self, rate: int) -> None:
        """Raise an `EvalkitError` that gives the remedy, unless it runs at `rate`. It needs no training."""


@runtime_checkable
class Trainable(Protocol):
    """An enhancer that may need a model made from clean training speech."""

    @property
    def training_settings(self) -> object | None:
        """All that its model depends on besides speech, rate and seed. None if it needs no training."""

    @property
    def trains_in_noise(self) -> bool:
        """Whether `train` uses recorded noises."""

    def train(
        self, speech: Iterable[Samples], rate: int, seed: int, folder: Path, noises: Sequence[Samples] = ()
    ) -> None:
        """Write the model into `folder`. `speech` may be read more than once."""

    def with_model(self, folder: Path) -> Enhancer: ...
