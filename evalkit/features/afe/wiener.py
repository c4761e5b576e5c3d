"""The compiled steps of a Wiener stage. Spectra are steps × bins, on the 16-bit integer scale."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evalkit.features.afe.control import factorize_gain
from evalkit.features.spectra import Matrix, multiply
from evalkit.kernels.compiling import feature_kernel
from evalkit.kernels.lanes import LANES, lanes, load, total

LEAST_NOISE = np.float32(np.exp(-10))
_ZERO, _HALF, _ONE = np.float32(0), np.float32(0.5), np.float32(1)


NOISE, DENOISED, PREVIOUS = range(3)


class Stage(NamedTuple):
    signal: Matrix
    output: Matrix
    mel_weights: Matrix
    inverse_dct: Matrix
    lead: int
    block: int
    smoothing: float
    floor: float
    memory: Matrix
    """Of the last step: the NOISE and DENOISED magnitudes, and the PREVIOUS powers."""


@feature_kernel
def first_stage(
    stage: Stage, spectra: Matrix, first: int, speech: NDArray[np.bool_], update: float, speech_sums: Matrix
) -> Matrix:
    """Filter the steps from `first` on, and sum their denoised magnitudes. Returns gains, bins × steps."""
    powers, means = coarse_powers(spectra, stage.memory[PREVIOUS])
    noises = track_noise_in_pauses(means, speech, first, update, stage.memory[NOISE])
    gains, magnitudes = wiener_gains(
        powers, means, noises, stage.smoothing, stage.floor, stage.memory[DENOISED]
    )
    speech_sums[first : first + len(means)] = _row_sums(magnitudes)
    gains = _transposed(gains)
    _apply(stage, multiply(stage.mel_weights, gains), first)
    return gains


@feature_kernel
def second_stage(
    stage: Stage,
    spectra: Matrix,
    first: int,
    speech_sums: Matrix,
    in_speech: float,
    in_pauses: float,
    state: Matrix,
    shares: Matrix,
) -> None:
    """Filter the steps from `first` on, and write their shares. `state` is that of `factorize_gain`."""
    powers, means = coarse_powers(spectra, stage.memory[PREVIOUS])
    noises = track_noise_always(means, first, stage.memory[NOISE])
    gains, _ = wiener_gains(powers, means, noises, stage.smoothing, stage.floor, stage.memory[DENOISED])
    share = factorize_gain(speech_sums, _row_sums(noises), first, in_speech, in_pauses, state)
    shares[first : first + len(share)] = share
    band_gains = multiply(stage.mel_weights, _transposed(gains))
    for band in band_gains:
        for step in range(len(band)):
            band[step] = _ONE - share[step] + share[step] * band[step]
    _apply(stage, band_gains, first)


@feature_kernel
def _apply(stage: Stage, band_gains: Matrix, first: int) -> None:
    taps = multiply(stage.inverse_dct, band_gains)
    filter_blocks(stage.signal, stage.lead + first * stage.block, stage.block, taps, stage.output)


@feature_kernel
def _transposed(matrix: Matrix) -> Matrix:
    result = np.empty((matrix.shape[1], len(matrix)), np.float32)
    for row in range(len(matrix)):
        for column in range(matrix.shape[1]):
            result[column, row] = matrix[row, column]
    return result


@feature_kernel
def _row_sums(matrix: Matrix) -> Matrix:
    """The rows have whole lanes and one value more."""
    sums = np.empty(len(matrix), np.float32)
    for row in range(len(matrix)):
        partial = lanes(0)
        for k in range(0, matrix.shape[1] - 1, LANES):
            partial += load(matrix, (row, k))
        sums[row] = total(partial) + matrix[row, -1]
    return sums


@feature_kernel
def coarse_powers(spectra: Matrix, previous: Matrix) -> tuple[Matrix, Matrix]:
    """From bins × steps, powers at half the resolution and their means over two steps.

    `previous` carries the last step's powers on.
    """
    bins, steps = len(previous), spectra.shape[1]
    powers, means = np.empty((steps, bins), np.float32), np.empty((steps, bins), np.float32)
    for k in range(bins):
        even, odd = spectra[2 * k], spectra[min(2 * k + 1, len(spectra) - 1)]
        for step in range(steps):
            powers[step, k] = _HALF * (even[step] + odd[step])
    for step in range(steps):
        for k in range(bins):
            means[step, k] = _HALF * (powers[step, k] + previous[k])
            previous[k] = powers[step, k]
    return powers, means


@feature_kernel
def track_noise_in_pauses(
    means: Matrix, speech: NDArray[np.bool_], first: int, update: float, noise: Matrix
) -> Matrix:
    """Stage 1's noise magnitudes from step `first` on. `noise` carries the last ones on."""
    tracked = np.empty_like(means)
    for step in range(len(means)):
        weight = np.float32(0 if speech[first + step] else max(1 / (first + step + 1), update))
        for k in range(len(noise)):
            noise[k] = max((_ONE - weight) * noise[k] + weight * np.sqrt(means[step, k]), LEAST_NOISE)
            tracked[step, k] = noise[k]
    return tracked


@feature_kernel
def track_noise_always(means: Matrix, first: int, noise: Matrix) -> Matrix:
    """Stage 2's noise magnitudes from step `first` on. `noise` carries the last ones on."""
    tenth = np.float32(0.1)
    tracked = np.empty_like(means)
    for step in range(len(means)):
        weight = np.float32(1 / (first + step + 1))
        starting = first + step < 10
        for k in range(len(noise)):
            power = noise[k] * noise[k]
            if starting:
                power = (_ONE - weight) * power + weight * means[step, k]
            else:
                ratio = means[step, k] / power
                rise = ratio / (_ONE + ratio) * (_ONE + _ONE / (_ONE + tenth * ratio))
                power *= np.float32(0.9) + tenth * rise
            noise[k] = max(np.sqrt(power), LEAST_NOISE)
            tracked[step, k] = noise[k]
    return tracked


@feature_kernel
def wiener_gains(
    powers: Matrix, means: Matrix, noise: Matrix, smoothing: float, floor: float, denoised: Matrix
) -> tuple[Matrix, Matrix]:
    """Gains and denoised magnitudes. `denoised` carries the last step's magnitudes on."""
    memory, novelty, least = np.float32(smoothing), np.float32(1 - smoothing), np.float32(floor)
    gains, magnitudes = np.empty_like(powers), np.empty_like(powers)
    for step in range(len(powers)):
        for k in range(len(denoised)):
            posterior = np.sqrt(means[step, k]) / noise[step, k]
            prior = memory * denoised[k] / noise[step, k] + novelty * max(posterior - _ONE, _ZERO)
            refined = max(posterior * (prior / (_ONE + prior)), least)
            gain = refined / (_ONE + refined)
            denoised[k] = gain * np.sqrt(powers[step, k])
            gains[step, k], magnitudes[step, k] = gain, denoised[k]
    return gains, magnitudes


@feature_kernel
def filter_blocks(signal: Matrix, start: int, block: int, taps: Matrix, output: Matrix) -> None:
    """Filter the blocks from sample `start` on, each with its own column of `taps`, into `output`."""
    for step in range(taps.shape[1]):
        at = start + step * block
        samples, filtered = signal[at:], output[at:]
        tap = taps[0, step]
        for i in range(block):
            filtered[i] = tap * samples[i]
        for lag in range(1, len(taps)):
            tap, earlier, later = taps[lag, step], signal[at - lag :], signal[at + lag :]
            for i in range(block):
                filtered[i] += tap * (earlier[i] + later[i])
