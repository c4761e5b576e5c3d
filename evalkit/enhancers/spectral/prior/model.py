"""The GMM of clean log-mel spectra: its features, its training and its file."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from evalkit.enhancers.spectral.model_files import ModelKind, read_model, write_model
from evalkit.enhancers.spectral.prior.mixture import Mixture, fit_mixture
from evalkit.enhancers.spectral.stft import POWER_FLOOR, Framing, Spectrogram
from evalkit.errors import EvalkitError
from evalkit.samples import Samples, check_samples
from evalkit.storage.digests import generator

MEL_BANDS = 23
PRIOR = ModelKind("prior.npz", "a speech prior")

_FRAMES_PER_COMPONENT = 10


@dataclass(frozen=True)
class Training:
    components: Annotated[int, Field(ge=1, le=2048)] = 100
    passes: Annotated[int, Field(ge=1, le=1000)] = 30
    most_frames: Annotated[int, Field(ge=100, le=5_000_000)] = 100_000
    """A larger corpus is sampled evenly."""

    @property
    def seconds(self) -> float:
        """Roughly, on one core."""
        return 2e-8 * self.components * self.passes * self.most_frames


def feature_weights(framing: Framing) -> np.ndarray:
    """Features × bins: the mel bands of ES 201 108, each summing to 1, then the energy of the whole DFT."""
    from evalkit.features.es201108 import LEAST_ENERGY, etsi_transform

    bank = etsi_transform(framing.rate, LEAST_ENERGY, magnitude=True).bank
    # Frames of 32 ms have the standard's own bins.
    ours, standard = np.linspace(0, 1, framing.bins), np.linspace(0, 1, bank.shape[1])
    bands = np.array([np.interp(ours, standard, band) for band in bank])
    energy = np.full(framing.bins, 2.0)
    energy[[0, -1]] = 1
    return np.vstack([bands / bands.sum(axis=1, keepdims=True), energy])


def train_prior(
    speech: Iterable[Samples], framing: Framing, training: Training, seed: int, folder: Path
) -> None:
    from threadpoolctl import threadpool_limits

    random = generator("speech prior", seed)
    # BLAS sums in another order on more threads.
    with threadpool_limits(1):
        features = _sample(_features(speech, framing), training.most_frames, random)
        needed = _FRAMES_PER_COMPONENT * training.components
        if len(features) < needed:
            raise EvalkitError(
                f"A prior of {training.components} Gaussians needs {needed} frames of sound, but has "
                f"{len(features)}. Give it more speech, or lower training.components."
            )
        logging.getLogger(__name__).info("Training the speech prior on %d frames", len(features))
        mixture = fit_mixture(features, training.components, training.passes, random)
    write_model(PRIOR, folder, framing, mixture._asdict())


def read_prior(path: Path, framing: Framing) -> Mixture:
    def checked(arrays: dict[str, np.ndarray]) -> Mixture | None:
        mixture = Mixture(*(arrays[name].astype(np.float64) for name in Mixture._fields))
        return mixture if mixture.is_valid(MEL_BANDS + 1) else None

    return read_model(PRIOR, path, framing, checked)


def _features(speech: Iterable[Samples], framing: Framing) -> Iterator[np.ndarray]:
    weights = feature_weights(framing).T
    for samples in speech:
        for power in Spectrogram(check_samples(samples, "training speech"), framing):
            # Digital silence says nothing about the shape of speech.
            sounding = power[power.max(axis=1) > np.float32(POWER_FLOOR), : framing.bins]
            yield np.log(sounding @ weights)


def _sample(blocks: Iterable[np.ndarray], most: int, random: np.random.Generator) -> np.ndarray:
    """A uniform sample of the rows, by reservoir sampling."""
    kept, seen = np.empty((most, MEL_BANDS + 1)), 0
    for block in blocks:
        numbers = seen + np.arange(len(block))
        slots = np.where(numbers < most, numbers, random.integers(numbers + 1))
        kept[slots[slots < most]] = block[slots < most]
        seen += len(block)
    return kept[:seen]
