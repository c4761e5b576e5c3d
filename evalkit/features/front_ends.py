"""The features that recognisers are trained and tested on."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from evalkit.errors import unknown_name
from evalkit.features import es201108, kaldi
from evalkit.features.afe import front_end as afe
from evalkit.features.deltas import add_aurora_deltas
from evalkit.features.dither import add_dither
from evalkit.features.normalization import mva
from evalkit.samples import Features, Samples, check_samples
from evalkit.storage.digests import generator

FrontEndName = Literal["kaldi", "es201108", "es201108_mva", "afe"]
FRONT_ENDS: tuple[FrontEndName, ...] = get_args(FrontEndName)


class TimedFeatures(NamedTuple):
    features: Features
    times: NDArray[np.floating]
    """When each frame starts, in seconds. A frame lasts 25 ms."""


@dataclass(frozen=True)
class FrontEnd:
    """A named way from samples to float32 features.

    - `kaldi`: 13 MFCCs, c0 first. Kaldi's recognisers add their own CMVN and deltas.
    - `es201108`: Aurora-2's 39 dimensions, c1…c12 and the log energy with two derivatives.
    - `es201108_mva`: c0…c12 with two derivatives, then MVA, as in Breithaupt and Martin.
    - `afe`: the 39 dimensions of the ETSI advanced front end, without the frames that it drops.
    """

    name: FrontEndName = "kaldi"
    dither: float = 1.0
    """In 16-bit steps. The noise depends on the utterance id alone."""

    def __post_init__(self) -> None:
        if self.name not in FRONT_ENDS:
            raise unknown_name("front end", self.name, FRONT_ENDS)

    @property
    def dimension(self) -> int:
        return 13 if self.name == "kaldi" else 39

    def check_rate(self, rate: int) -> None:
        """Refuse a sample rate that this front end is not defined at."""
        checks = {"kaldi": kaldi.check_rate, "afe": afe.check_rate}
        checks.get(self.name, es201108.check_rate)(rate)

    def __call__(self, samples: Samples, rate: int, utterance_id: str) -> Features:
        return self.timed(samples, rate, utterance_id).features

    def timed(self, samples: Samples, rate: int, utterance_id: str) -> TimedFeatures:
        """The features, with the time of each frame that was kept."""
        dithered = add_dither(check_samples(samples), self.dither, generator("dither", utterance_id))
        if self.name == "afe":
            statics, keep = afe.afe(dithered, rate)
            # The detector learns from leading noise, and can miss a word that starts at once.
            keep |= not keep.any()
            features, frames = afe.add_afe_deltas(statics)[keep], np.flatnonzero(keep)
        else:
            features = self._every_frame(dithered, rate)
            frames = np.arange(len(features))
        return TimedFeatures(features, frames * (kaldi.frame_layout(rate)[1] / rate))

    def _every_frame(self, samples: Samples, rate: int) -> Features:
        if self.name == "kaldi":
            return kaldi.mfcc(samples, rate)
        statics = es201108.es201108(samples, rate)
        if self.name == "es201108":
            return add_aurora_deltas(np.delete(statics, es201108.C0, axis=1))
        return mva(add_aurora_deltas(np.roll(statics[:, : es201108.LOG_ENERGY], 1, axis=1)))
