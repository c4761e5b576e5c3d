"""Train the network on mixtures that are drawn afresh for every step."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from evalkit.enhancers.spectral.model_files import write_model
from evalkit.enhancers.spectral.network.inputs import BANDS, INPUTS, mel_bands, network_inputs
from evalkit.enhancers.spectral.network.layers import REACH, Weights, backward, forward, initial_weights
from evalkit.enhancers.spectral.network.loss import cepstral_loss
from evalkit.enhancers.spectral.network.mixtures import Mixtures
from evalkit.enhancers.spectral.network.rule import NETWORK
from evalkit.enhancers.spectral.stft import Framing
from evalkit.errors import EvalkitError
from evalkit.kernels.fft import Floats
from evalkit.samples import Samples
from evalkit.storage.digests import generator

log = logging.getLogger(__name__)

_BATCH_FRAMES = 1024
_WARM_UP_STEPS = 100
_MUON_RATE, _ADAM_RATE = 0.024, 0.002
_REPORTS = 5


@dataclass(frozen=True)
class NetworkTraining:
    units: Annotated[int, Field(ge=4, le=1024)] = 160
    steps: Annotated[int, Field(ge=1, le=1_000_000)] = 4500

    @property
    def seconds(self) -> float:
        """Roughly, on one core."""
        return self.steps * (0.02 + 2e-6 * self.units**2)


def train_network(
    speech: Iterable[Samples],
    noises: Sequence[Samples],
    framing: Framing,
    training: NetworkTraining,
    seed: int,
    folder: Path,
) -> None:
    from threadpoolctl import threadpool_limits

    random = generator("SNR network", seed)
    mixtures = Mixtures(speech, noises, framing, random)
    weights = initial_weights(INPUTS, training.units, BANDS, random)
    means, square, losses = [np.zeros_like(matrix) for matrix in weights], np.zeros_like(weights[-1]), []
    # BLAS sums in another order on more threads.
    with threadpool_limits(1):
        for step in range(1, training.steps + 1):
            loss, gradients = _gradients(weights, mixtures, framing)
            if not np.isfinite(loss):
                raise EvalkitError(
                    f"Training the SNR network diverged at step {step}. Try another training.seed."
                )
            schedule = min(step / _WARM_UP_STEPS, 1 - (step - 1) / training.steps)
            for matrix, gradient, mean in zip(weights[:-1], gradients, means, strict=False):
                _muon(matrix, gradient, mean, schedule * _MUON_RATE)
            _adam(weights[-1], gradients[-1], means[-1], square, schedule * _ADAM_RATE, step)
            losses.append(loss)
            if step % max(1, training.steps // _REPORTS) == 0:
                log.info(
                    "Training the SNR network: step %d of %d, loss %.2f",
                    step,
                    training.steps,
                    np.mean(losses),
                )
                losses.clear()
    write_model(NETWORK, folder, framing, {f"layer{index}": matrix for index, matrix in enumerate(weights)})


def _gradients(weights: Weights, mixtures: Mixtures, framing: Framing) -> tuple[float, list[Floats]]:
    """For pieces in a row, with enough silence between them that none sees another."""
    bands, pieces, gap = mel_bands(framing), [], np.zeros((REACH, INPUTS), np.float32)
    inputs = [gap]
    while sum(map(len, inputs)) < _BATCH_FRAMES:
        pieces.append(mixtures.draw())
        inputs += [network_inputs(pieces[-1][0] @ bands.means, framing), gap]
    activations: list[tuple[Floats, Floats]] = []
    log_xi = forward(weights, np.concatenate(inputs), activations)
    gradient, total, first = np.zeros_like(log_xi), 0.0, 0
    for noisy, clean in pieces:
        own = slice(first, first + len(clean))
        loss, gradient[own] = cepstral_loss(log_xi[own], noisy, clean, bands)
        total, first = total + loss, own.stop + REACH
    gradient /= len(gradient)
    return total / len(gradient), backward(weights, activations, gradient)


def _muon(matrix: Floats, gradient: Floats, mean: Floats, rate: float) -> None:
    """A step along the momentum with its singular values evened out, which learns faster than Adam's."""
    mean += 0.05 * (gradient - mean)
    step = 0.95 * mean + 0.05 * gradient
    step /= np.linalg.norm(step) + 1e-12
    for _ in range(4):
        gram = step.T @ step
        step = 3.4445 * step + step @ (-4.775 * gram + 2.0315 * gram @ gram)
    matrix *= 1 - 0.02 * rate
    matrix -= rate * step


def _adam(matrix: Floats, gradient: Floats, mean: Floats, square: Floats, rate: float, step: int) -> None:
    mean += 0.1 * (gradient - mean)
    square += 0.01 * (gradient * gradient - square)
    matrix -= rate * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step) * mean / (np.sqrt(square) + 1e-8)
