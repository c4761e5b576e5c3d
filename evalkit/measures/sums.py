"""The sums behind the cepstral distortion ratio. A report reads them, without the cost of loading MFCCs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from operator import add
from typing import Self

import numpy as np

COEFFICIENTS = 12


@dataclass(frozen=True)
class DistortionSums:
    """Sums of squares over the kept frames, for c1…c12. They add over utterances; the default is zero."""

    error: tuple[float, ...] = (0.0,) * COEFFICIENTS
    reference: tuple[float, ...] = (0.0,) * COEFFICIENTS
    frames: int = 0
    muted: int = 0
    """Utterances whose processed version has nothing where the speech is."""

    def __add__(self, other: DistortionSums) -> DistortionSums:
        return DistortionSums(
            tuple(map(add, self.error, other.error, strict=True)),
            tuple(map(add, self.reference, other.reference, strict=True)),
            self.frames + other.frames,
            self.muted + other.muted,
        )

    def flat(self) -> list[float]:
        """As the statistics of a pooled measure."""
        return [*self.error, *self.reference, self.frames, self.muted]

    @classmethod
    def of(cls, flat: Sequence[float]) -> Self:
        return cls(tuple(flat[:COEFFICIENTS]), tuple(flat[COEFFICIENTS:-2]), int(flat[-2]), int(flat[-1]))

    @property
    def ratios(self) -> list[float]:
        """Error / reference for each coefficient. NaN without speech."""
        return [a / b if b else math.nan for a, b in zip(self.error, self.reference, strict=True)]

    @property
    def ratio(self) -> float | None:
        """The mean of `ratios`: 0 for clean speech, and about 2 for unrelated audio."""
        return float(np.mean(self.ratios)) if all(self.reference) else None
