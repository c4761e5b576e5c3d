"""You and Ma's cepstral distortion ratio: how far processed MFCCs lie from those of the clean speech."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evalkit.errors import EvalkitError
from evalkit.features.kaldi import log_energy, mfcc, voice_activity
from evalkit.features.normalization import cmvn
from evalkit.measures.sums import DistortionSums
from evalkit.samples import Features, Samples

_LEAST_FRAMES = 3
"""Normalising fewer frames leaves only their signs."""
_UNRELATED = 2
"""The ratio of two normalised sequences that have no correlation."""


@dataclass(frozen=True, eq=False)
class CleanCepstra:
    """The clean side of the ratio for one utterance, to be compared with any number of its versions."""

    rate: int
    kept: NDArray[np.bool_]
    """The frames that Kaldi's VAD finds speech in."""
    cepstra: Features
    """Their normalised c1…c12."""
    variance: bool = True
    """Whether that is normalised besides the mean."""

    def compare(self, processed: Samples) -> DistortionSums:
        """The sums for a version of the utterance that is aligned with it and equally long."""
        features = mfcc(processed, self.rate)
        if len(features) != len(self.kept):
            raise EvalkitError(
                f"The processed speech has {len(features)} frames, but the clean speech has {len(self.kept)}."
            )
        return _sums(features[self.kept], self.cepstra, self.variance)


def clean_cepstra(clean: Samples, rate: int, variance: bool = True) -> CleanCepstra:
    """The clean side of the ratio. Its `compare(version)` gives the sums for each version of `clean`."""
    kept = _speech_frames(clean, rate)
    return CleanCepstra(rate, kept, _normalize(mfcc(clean, rate)[kept], variance), variance)


def cepstral_distortion(
    processed: Samples, clean: Samples, rate: int, variance: bool = True
) -> DistortionSums:
    """The sums of You and Ma's (9) for two aligned signals at `rate`. Without speech, they are zeros."""
    return clean_cepstra(clean, rate, variance).compare(processed)


def _speech_frames(clean: Samples, rate: int) -> NDArray[np.bool_]:
    # The VAD's thresholds are made for the log energy. Given c0, it would keep the pauses too.
    energy = log_energy(clean, rate)
    # Digital silence (under one 16-bit step in a frame) would drag the threshold down.
    kept = energy > 0
    kept[kept] = voice_activity(energy[kept])
    return kept


def _sums(processed: Features, clean: Features, variance: bool) -> DistortionSums:
    """`clean` is normalised already."""
    if len(clean) < _LEAST_FRAMES or not clean.any():
        return DistortionSums()
    cepstra, reference = _normalize(processed, variance), _sums_of_squares(clean)
    if not cepstra.any():
        # Silence has no variance to normalise. As zeros it would score 1, and beat speech in loud noise.
        error = tuple(_UNRELATED * each for each in reference)
        return DistortionSums(error, reference, len(cepstra), muted=1)
    return DistortionSums(_sums_of_squares(cepstra - clean), reference, len(cepstra))


def _normalize(features: Features, variance: bool) -> Features:
    return cmvn(features[:, 1:], variance=variance)


def _sums_of_squares(cepstra: Features) -> tuple[float, ...]:
    return tuple(np.square(cepstra, dtype=np.float64).sum(axis=0).tolist())
