"""Two stages of mel-warped Wiener filtering, from waveform to waveform."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from evalkit.features.afe import wiener
from evalkit.features.afe.control import detect_speech
from evalkit.features.afe.layout import STANDARD_RATE, Layout, layout_at
from evalkit.features.offset import remove_offset
from evalkit.features.spectra import Matrix, multiply, power_spectra
from evalkit.samples import INT16_SCALE, Samples

_Share = Annotated[float, Field(ge=0, le=1)]
GainObserver = Callable[[Matrix, Matrix], None]
"""Is shown stage 1's gains, bins × steps and mel bands × steps, a batch of steps at a time."""


@dataclass(frozen=True)
class Denoised:
    """The arrays begin after the skipped blocks. All but `waveform` have an entry for each block."""

    skipped: int
    """Samples in the leading blocks of digital silence."""
    waveform: Matrix
    """On the 16-bit integer scale."""
    speech: NDArray[np.bool_]
    loud_runs: NDArray[np.int64]
    shares: Matrix


@dataclass(frozen=True)
class NoiseReduction:
    """The defaults are the standard's."""

    smoothing: _Share = 0.98
    """The weight of the previous block in the a priori SNR."""
    floor_db: Annotated[float, Field(le=0)] = -22.0
    """The least a priori SNR."""
    noise_update: _Share = 0.01
    """The weight of a new pause in stage 1's noise estimate."""
    vad_threshold: Annotated[float, Field(ge=0)] = 15.0
    """How far above its floor a block counts as speech, in sixteenths of a doubling of energy."""
    vad_hangover: Annotated[int, Field(ge=0, le=100_000)] = 15
    """Blocks after speech in which stage 1's noise estimate stays frozen."""
    share_in_speech: _Share = 0.1
    share_in_pauses: _Share = 0.8
    """How much of stage 2's filter is applied."""

    def denoise(self, samples: Samples, rate: int, observe: GainObserver | None = None) -> Denoised:
        """Run both stages and remove the offset. Zeros follow the signal, so that none of it is lost."""
        layout = layout_at(rate)
        onset = int(np.argmax(samples != 0)) if len(samples) and not samples[0] else 0
        skipped = onset - onset % layout.block
        length = len(samples) - skipped
        steps = -(-length // layout.block)

        signal = np.zeros((steps - 1) * layout.block + len(layout.window), np.float32)
        np.multiply(samples[skipped:], INT16_SCALE, out=signal[layout.lead : layout.lead + length])
        blocks = signal[layout.lead : layout.lead + steps * layout.block].reshape(steps, layout.block)
        mean_squares = np.einsum("ij,ij->i", blocks, blocks) / layout.block
        speech, loud_runs = detect_speech(mean_squares, float(self.vad_threshold), self.vad_hangover)

        halfway, speech_sums = self._first_stage(signal, layout, speech, observe)
        shares = self._second_stage(halfway, layout, speech_sums, output=signal)
        pole = (1023 / 1024) ** (STANDARD_RATE / rate)
        waveform = remove_offset(signal[layout.lead : layout.lead + length], pole)
        return Denoised(skipped, waveform, speech, loud_runs, shares)

    def _first_stage(
        self, signal: Matrix, layout: Layout, speech: NDArray[np.bool_], observe: GainObserver | None
    ) -> tuple[Matrix, Matrix]:
        output, speech_sums = np.zeros_like(signal), np.empty(len(speech), np.float32)
        stage, update = self._stage(signal, layout, output), float(self.noise_update)
        for steps, spectra in power_spectra(signal, layout.window, layout.block):
            gains = wiener.first_stage(stage, spectra, steps.start, speech, update, speech_sums)
            if observe:
                observe(gains, multiply(layout.mel_weights, gains))
        return output, speech_sums

    def _second_stage(self, signal: Matrix, layout: Layout, speech_sums: Matrix, output: Matrix) -> Matrix:
        stage, shares = self._stage(signal, layout, output), np.empty_like(speech_sums)
        limits = float(self.share_in_speech), float(self.share_in_pauses)
        state = np.array([0.0, self.share_in_pauses])
        for steps, spectra in power_spectra(signal, layout.window, layout.block):
            wiener.second_stage(stage, spectra, steps.start, speech_sums, *limits, state, shares)
        return shares

    def _stage(self, signal: Matrix, layout: Layout, output: Matrix) -> wiener.Stage:
        memory = np.zeros((3, layout.mel_weights.shape[1]), np.float32)
        memory[wiener.NOISE] = wiener.LEAST_NOISE
        tables = layout.mel_weights, layout.inverse_dct, layout.lead, layout.block
        return wiener.Stage(
            signal, output, *tables, float(self.smoothing), 10 ** (self.floor_db / 20), memory
        )
