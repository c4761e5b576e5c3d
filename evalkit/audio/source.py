"""Where an utterance's audio lies. Samples are read on demand."""

from dataclasses import dataclass, replace
from pathlib import Path

from evalkit.audio.headers import AudioInfo, probe, reading
from evalkit.audio.io import decode_whole, locate, read_audio
from evalkit.audio.media import Frames
from evalkit.audio.resample import resample
from evalkit.samples import Samples, check_samples


@dataclass(frozen=True, slots=True)
class AudioSource:
    """A file, or one channel and segment of it. Subclasses read other kinds of recording."""

    path: Path
    channel: int | None = None
    """Counted from 0."""
    start: float | None = None
    end: float | None = None
    """In seconds."""

    def __str__(self) -> str:
        return str(self.path)

    def load(self, rate: int) -> Samples:
        """The samples as float32, resampled to `rate`."""
        samples, own_rate = self.read()
        return resample(samples, own_rate, rate)

    def read(self) -> tuple[Samples, int]:
        """The samples at their own rate, and that rate."""
        return read_audio(self.path, self.channel, start=self.start, end=self.end)

    def read_by_decoding(self) -> tuple[Samples, int]:
        """`read`, for recordings that can only be had whole."""
        frames, rate = self.decode()
        span = slice(*self.locate(AudioInfo(rate, len(frames), frames.shape[1])))
        return check_samples(frames[span, self.channel or 0].copy(), f"The audio from {self}"), rate

    def decode(self) -> tuple[Frames, int]:
        """Every channel of the whole recording, and its rate."""
        info = self.probe()
        return decode_whole(self.path, info), info.rate

    def whole(self) -> AudioSource:
        """The recording that this is a channel or a segment of."""
        return replace(self, channel=None, start=None, end=None)

    def probe(self) -> AudioInfo:
        """The shape of the whole recording."""
        return probe(self.path)

    def locate(self, info: AudioInfo) -> tuple[int, int]:
        """The span of samples within the recording that `info` describes."""
        return locate(self, info, self.channel, self.start, self.end)

    def seconds(self) -> float:
        info = self.probe()
        first, last = self.locate(info)
        return (last - first) / info.rate

    def files(self) -> tuple[Path, ...]:
        """The files that the samples come from."""
        return (self.path,)

    @property
    def is_stamped(self) -> bool:
        """Whether `fingerprint` covers all that decides the samples. It cannot if a program makes them."""
        return True

    def fingerprint(self) -> object:
        """A part for `digest` that changes when the audio does, and costs no decoding."""
        with reading(self.path):
            return self, [
                (each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in map(Path.stat, self.files())
            ]
