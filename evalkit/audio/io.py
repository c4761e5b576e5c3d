"""Read and write audio files."""

import io
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

from evalkit.audio.headers import AudioInfo, probe, read_media, reading, truncated, with_open_end
from evalkit.audio.media import Frames
from evalkit.errors import EvalkitError, unknown_name
from evalkit.samples import INT16_SCALE, Samples, check_samples
from evalkit.storage.files import atomic_path

END_TOLERANCE = 0.01
"""Seconds by which a segment may pass the end of its recording, since times are rounded when written."""

_FORMATS = {".wav": ("WAV", None), ".flac": ("FLAC", 24), ".sph": ("NIST", 16), ".aiff": ("AIFF", 24)}


class OverrunError(EvalkitError):
    """A segment runs past the end of its recording."""


def read_audio(
    path: Path | str, channel: int | None = None, *, start: float | None = None, end: float | None = None
) -> tuple[Samples, int]:
    """One channel (counted from 0) as float32, from `start` to `end` seconds, and its sample rate."""
    path = Path(path)
    info = probe(path)
    first, last = locate(path, info, channel, start, end)
    if info.seekable:
        with reading(path):
            frames = _read_frames(path, info, first, last)
        if len(frames) < last - first:
            raise truncated(path, first + len(frames), info.frames, "samples")
    else:
        frames = decode_whole(path, info)[first:last].copy()
    samples = np.ascontiguousarray(frames[:, channel or 0])
    return check_samples(samples, f"The audio in {path}"), info.rate


def _read_frames(path: Path, info: AudioInfo, first: int, last: int) -> Frames:
    if info.pcm16_offset is None:
        return soundfile.read(path, start=first, stop=last, dtype="float32", always_2d=True)[0]
    # For a short utterance, opening it in libsndfile takes longer than all its MFCCs.
    with path.open("rb") as file:
        file.seek(info.pcm16_offset + 2 * info.channels * first)
        integers = np.empty((last - first, info.channels), "<i2")
        count = file.readinto(integers.reshape(-1).data) // (2 * info.channels)
    frames = integers[:count].astype(np.float32)
    frames *= 1 / INT16_SCALE
    return frames


def decode_whole(path: Path, info: AudioInfo) -> Frames:
    """Every channel of a file."""
    with reading(path):
        if info.media:
            return read_media(path)[0]
        frames, _ = decode_bytes(_expand_shorten(path) if info.shorten else path.read_bytes())
    if len(frames) < info.frames - END_TOLERANCE * info.rate and not info.shorten:
        raise truncated(path, len(frames), info.frames, "samples")
    return frames


def decode_bytes(content: bytes) -> tuple[Frames, int]:
    with soundfile.SoundFile(io.BytesIO(with_open_end(content))) as sound:
        return sound.read(sound.frames, dtype="float32", always_2d=True), sound.samplerate


def _expand_shorten(path: Path) -> bytes:
    import desphere

    try:
        return desphere.transcode_bytes(path.read_bytes())
    except desphere.DesphereError as error:
        raise EvalkitError(f"{path} is truncated or damaged: {error}.") from None


def locate(
    name: object, info: AudioInfo, channel: int | None, start: float | None, end: float | None
) -> tuple[int, int]:
    """The first sample of a segment and the one after its last, or an error if the audio lacks it."""
    if channel is None and info.channels > 1:
        raise EvalkitError(f"{name} has {info.channels} channels. Choose a channel, counting from 0.")
    if channel is not None and not 0 <= channel < info.channels:
        raise EvalkitError(f"{name} has no channel {channel}: it has {info.channels}, counted from 0.")
    if start is None and end is None:
        return 0, info.frames
    start, end = start or 0.0, info.seconds if end is None else end
    if not (start < info.seconds and end <= info.seconds + END_TOLERANCE):
        raise OverrunError(f"The segment {start:g}–{end:g} s is past the end of {name} ({info.seconds:g} s).")
    if not 0 <= start < end:
        raise EvalkitError(f"The segment {start:g}–{end:g} s of {name} is empty or starts before 0.")
    return round(start * info.rate), min(round(end * info.rate), info.frames)


def write_audio(path: Path | str, samples: Samples, rate: int, *, bits: int | None = None) -> None:
    """Write one channel in the format that the suffix names.

    WAV holds floats unless `bits` is 16 or 24. Samples beyond ±1 are refused where they would clip.
    """
    path = Path(path)
    if path.suffix.lower() not in _FORMATS:
        raise unknown_name(f"audio suffix for {path}:", path.suffix, _FORMATS)
    container, default_bits = _FORMATS[path.suffix.lower()]
    bits = bits or default_bits
    samples = check_samples(samples, f"The audio for {path}")
    data = _quantise(path, samples, bits) if bits else samples
    try:
        with atomic_path(path) as scratch:
            scratch.write_bytes(_encode(data, rate, container, bits))
    except (OSError, soundfile.LibsndfileError) as error:
        raise EvalkitError(f"Cannot write {path}: {getattr(error, 'strerror', None) or error}.") from None


def lossless_wav(frames: Samples, rate: int) -> bytes:
    """The bytes of a WAV file: 16-bit if that holds the samples exactly, else float."""
    integers = np.clip(np.nan_to_num(frames) * INT16_SCALE, -INT16_SCALE, INT16_SCALE - 1).astype(np.int16)
    if np.array_equal(integers, frames * INT16_SCALE):
        return _encode(integers, rate, "WAV", 16)
    return _encode(frames, rate, "WAV", None)


def encoded(data: NDArray[np.number], rate: int, container: str, **options: object) -> bytes:
    """The bytes of a file, with soundfile's options."""
    file = io.BytesIO()
    soundfile.write(file, data, rate, format=container, **options)
    return file.getvalue()


def _encode(data: NDArray[np.number], rate: int, container: str, bits: int | None) -> bytes:
    if bits:
        return encoded(data, rate, container, subtype=f"PCM_{bits}")
    # libsndfile would stamp a float file with the time, so that equal audio gave unequal files.
    from scipy.io import wavfile

    wavfile.write(file := io.BytesIO(), rate, data.astype(np.float32))
    return file.getvalue()


def _quantise(path: Path, samples: Samples, bits: int) -> NDArray[np.int32]:
    if bits not in (16, 24):
        raise EvalkitError(f"Cannot write {path} with {bits} bits: choose 16 or 24.")
    peak = np.abs(samples).max(initial=0)
    if peak > 1:
        raise EvalkitError(f"{path} would clip: its peak is {peak:.4g}. Scale it down, or write float WAV.")
    scale = 2 ** (bits - 1)
    return np.minimum(np.rint(samples * scale), scale - 1).astype(np.int32) << (32 - bits)
