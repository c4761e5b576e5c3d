"""Kaldi's MFCCs and energy VAD."""

import functools

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evalkit.errors import EvalkitError
from evalkit.features.cepstrum import BANDS, CEPSTRA, CepstralTransform, cosine_basis
from evalkit.features.dither import add_dither
from evalkit.features.spectra import Matrix, count_frames, fft_size, frame_sums
from evalkit.samples import INT16_SCALE, Features, Samples, check_samples, spans

_LIFTER = 22
_LEAST_ENERGY = float(np.finfo(np.float32).eps)


def mfcc(
    samples: ArrayLike,
    rate: int,
    *,
    cepstra: int = CEPSTRA,
    bands: int = BANDS,
    low_hz: float = 20.0,
    high_hz: float = 0.0,
    dither: float = 0.0,
    generator: np.random.Generator | None = None,
) -> Features:
    """MFCCs as from `compute-mfcc-feats --use-energy=false --dither=0`.

    Parameters
    ----------
    samples : one channel of floats, full scale ±1.
    rate : the sample rate in Hz.
    cepstra, bands : Kaldi's `--num-ceps` and `--num-mel-bins`.
    low_hz, high_hz : the mel bank's edges. A `high_hz` of zero or less counts from the Nyquist frequency.
    dither : the deviation of added Gaussian noise in 16-bit steps, drawn from `generator`.

    Returns
    -------
    Frames × `cepstra` in float32, c0 first. Frames are 25 ms long and 10 ms apart; less audio gives none.
    """
    check_rate(rate)
    signal = add_dither(check_samples(samples), dither, generator)
    window, transform = _design(rate, cepstra, bands, low_hz, high_hz)
    return transform(signal, window, frame_layout(rate)[1], emphasis=0.97)


def log_energy(samples: ArrayLike, rate: int) -> Samples:
    """Each frame's log energy, which Kaldi's `--use-energy=true` puts in the place of c0."""
    check_rate(rate)
    signal, (length, hop) = check_samples(samples), frame_layout(rate)
    energies = np.empty(count_frames(len(signal), length, hop))
    for span in spans(hop * len(energies), multiple=hop):
        part = np.multiply(signal[span.start : span.stop - hop + length], INT16_SCALE, dtype=np.float64)
        squares, sums = frame_sums(np.square(part), length, hop), frame_sums(part, length, hop)
        energies[span.start // hop : span.stop // hop] = squares - np.square(sums) / length
    return np.log(np.maximum(energies, _LEAST_ENERGY))


def voice_activity(energy: Samples, *, threshold: float = 5.0, mean_scale: float = 0.5) -> NDArray[np.bool_]:
    """The frames that `compute-vad` keeps: those whose log energy exceeds a level set by its mean."""
    return energy > threshold + mean_scale * energy.sum(dtype=np.float64) / max(len(energy), 1)


def check_rate(rate: int) -> None:
    if not 4000 <= rate <= 384_000:
        raise EvalkitError(f"MFCCs need a sample rate from 4000 to 384000 Hz, not {rate}.")


def frame_layout(rate: int) -> tuple[int, int]:
    """The length and the hop of a frame, in samples."""
    return int(rate * 25 // 1000), int(rate // 100)


@functools.lru_cache(maxsize=16)
def _design(
    rate: int, cepstra: int, bands: int, low_hz: float, high_hz: float
) -> tuple[Matrix, CepstralTransform]:
    if not 1 <= cepstra <= bands:
        raise EvalkitError(f"cepstra must be from 1 to the number of bands, {bands}, not {cepstra}.")
    length, _ = frame_layout(rate)
    window = INT16_SCALE * np.hanning(length) ** 0.85
    basis = np.sqrt(2 / bands) * cosine_basis(cepstra, bands)
    basis[0] /= np.sqrt(2)
    basis *= 1 + _LIFTER / 2 * np.sin(np.pi / _LIFTER * np.arange(cepstra))[:, None]
    bank = _mel_bank(rate, fft_size(length), bands, low_hz, high_hz if high_hz > 0 else rate / 2 + high_hz)
    return window.astype(np.float32), CepstralTransform(bank, basis.astype(np.float32), _LEAST_ENERGY)


def _mel_bank(rate: int, size: int, bands: int, low_hz: float, high_hz: float) -> Matrix:
    if not 0 <= low_hz < high_hz <= rate / 2:
        raise EvalkitError(
            f"The mel bank must lie from 0 to {rate / 2:g} Hz, not {low_hz:g} to {high_hz:g} Hz."
        )
    edges, width = np.linspace(np.log1p(low_hz / 700), np.log1p(high_hz / 700), bands + 2, retstep=True)
    mels = np.log1p(np.fft.rfftfreq(size, 1 / rate) / 700)
    bank = np.maximum(0, 1 - np.abs(mels - edges[1:-1, None]) / width)
    bank[:, -1] = 0
    if not bank.any(axis=1).all():
        raise EvalkitError(f"{bands} mel bands are too many at {rate} Hz: some hold no frequency bin.")
    return bank.astype(np.float32)
