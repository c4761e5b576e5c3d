"""Audio that is not one self-describing file: headerless, resampled, or joined end to end."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from evalkit.audio.headers import AudioInfo, probe, reading
from evalkit.audio.io import read_audio
from evalkit.audio.media import Frames
from evalkit.audio.resample import resample
from evalkit.audio.source import AudioSource
from evalkit.errors import EvalkitError
from evalkit.samples import INT16_SCALE, Samples

ByteOrder = Literal["big", "little"]

_LOWEST_TILTED_HZ = 100.0


@dataclass(frozen=True, slots=True, kw_only=True)
class HeaderlessSource(AudioSource):
    """One channel of signed 16-bit samples with no header."""

    rate: int
    byte_order: ByteOrder

    def probe(self) -> AudioInfo:
        with reading(self.path):
            size = self.path.stat().st_size
        if size % 2:
            raise EvalkitError(f"{self.path} is truncated: {size:,} bytes are not whole 16-bit samples.")
        return AudioInfo(self.rate, size // 2, 1)

    def read(self) -> tuple[Samples, int]:
        first, last = self.locate(self.probe())
        dtype = ">i2" if self.byte_order == "big" else "<i2"
        with reading(self.path):
            integers = np.fromfile(self.path, dtype, last - first, offset=2 * first)
        return integers.astype(np.float32) / np.float32(INT16_SCALE), self.rate


@dataclass(frozen=True, slots=True, kw_only=True)
class ResampledSource(AudioSource):
    """A whole recording, brought to each of `rates` in turn."""

    original: AudioSource
    rates: tuple[int, ...]

    def files(self) -> tuple[Path, ...]:
        return self.original.files()

    @property
    def is_stamped(self) -> bool:
        return self.original.is_stamped

    def probe(self) -> AudioInfo:
        info, rate = self.original.probe(), self.rates[-1]
        return AudioInfo(rate, round(info.seconds * rate), info.channels, seekable=False)

    def read(self) -> tuple[Samples, int]:
        return self.read_by_decoding()

    def decode(self) -> tuple[Frames, int]:
        frames, rate = self.original.decode()
        for target in self.rates:
            frames, rate = resample(frames, rate, target).astype(np.float32, copy=False), target
        return frames, rate


@dataclass(frozen=True, slots=True)
class Floor:
    """The noise that fills the gaps between joined recordings."""

    level_db: float
    """Relative to the power of the recordings."""
    tilt: float
    """The power falls as frequency to this exponent: 0 is white, 1 pink, 2 brown."""
    seed: int

    def generate(self, length: int, rate: int, speech_power: float) -> Samples:
        spectrum = np.fft.rfft(np.random.default_rng(self.seed).standard_normal(length))
        frequencies = np.maximum(np.fft.rfftfreq(length, 1 / rate), _LOWEST_TILTED_HZ)
        noise = np.fft.irfft(spectrum * frequencies ** (-self.tilt / 2), length)
        return noise * np.sqrt(speech_power * 10 ** (self.level_db / 10) / np.mean(noise**2))


@dataclass(frozen=True, slots=True, kw_only=True)
class JoinedSource(AudioSource):
    """Files of the folder `path` in a row. Each loses its DC offset, which would click at the joins."""

    pieces: tuple[str, ...]
    gaps: tuple[float, ...]
    """Seconds before each piece, and after the last."""
    floor: Floor | None
    """None: digital silence."""

    def files(self) -> tuple[Path, ...]:
        return tuple(self.path / piece for piece in self.pieces)

    def probe(self) -> AudioInfo:
        infos = [probe(file) for file in self.files()]
        rate = self._common_rate({info.rate for info in infos})
        return AudioInfo(rate, sum(info.frames for info in infos) + sum(self._gap_lengths(rate)), 1)

    def read(self) -> tuple[Samples, int]:
        pieces, rates = zip(*map(read_audio, self.files()), strict=True)
        rate = self._common_rate(set(rates))
        speech = [piece - piece.mean() for piece in pieces]
        lengths = self._gap_lengths(rate)
        filling: Samples = np.zeros(sum(lengths))
        if self.floor and len(filling):
            filling = self.floor.generate(len(filling), rate, float(np.mean(np.concatenate(speech) ** 2)))
        lead, *gaps = np.split(filling, np.cumsum(lengths[:-1]))
        parts = [lead, *(part for pair in zip(speech, gaps, strict=True) for part in pair)]
        joined = np.concatenate(parts, dtype=np.float32)
        return joined[slice(*self.locate(AudioInfo(rate, len(joined), 1)))], rate

    def _gap_lengths(self, rate: int) -> list[int]:
        return [round(gap * rate) for gap in self.gaps]

    def _common_rate(self, rates: set[int]) -> int:
        if len(rates) > 1:
            raise EvalkitError(f"{', '.join(self.pieces)} in {self.path} differ in sample rate.")
        return rates.pop()
