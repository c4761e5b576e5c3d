"""What an audio file holds, and whether all of it is there, without decoding it.

WAV and SPHERE headers are read here because libsndfile takes a truncated file for a shorter one.
"""

import contextlib
import os
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import soundfile

from evalkit.errors import EvalkitError

_HEAD_BYTES = 4096
_FIXED_WIDTH_WAV = {1, 3, 6, 7}  # PCM, float, A-law, mu-law
_OPEN_ENDED = 0x7FFF0000  # A program that writes to a pipe declares a length of about 2 or 4 GB.
_INEXACT_SEEKING = {"MP3", "OGG"}
# How libsndfile's log of a header tells of missing audio, in AIFF, AU and big-endian WAV, and in RF64.
_SHORTFALL = re.compile(
    r"(?:data|SSND|Data Size) *: (?P<declared>\d+) \(should be (?P<found>\d+)\)|frame count .* does not match"
)


class AudioInfo(NamedTuple):
    rate: int
    frames: int
    channels: int
    seekable: bool = True
    """False if reading a part means decoding the whole."""
    shorten: bool = False

    @property
    def seconds(self) -> float:
        return self.frames / self.rate


@contextlib.contextmanager
def reading(path: object) -> Iterator[None]:
    """Turn a failure to read audio into an error that names the file."""
    try:
        yield
    except (OSError, soundfile.LibsndfileError) as error:
        raise _unreadable(path, error) from None


def _unreadable(path: object, error: OSError | soundfile.LibsndfileError) -> EvalkitError:
    if isinstance(error, OSError):
        return EvalkitError(f"Cannot read {path}: {error.strerror}.")
    return EvalkitError(f"Cannot decode {path}: {error.error_string}")


def truncated(path: object, found: int, declared: int, unit: str) -> EvalkitError:
    return EvalkitError(f"{path} is truncated: it holds {found:,} of the {declared:,} {unit} it declares.")


def probe(path: Path) -> AudioInfo:
    """The shape of the audio in a file. A missing, unreadable or truncated file is an error."""
    try:  # As `reading` does, without a context manager's cost for each of a corpus's files.
        file = os.open(path, os.O_RDONLY)
        try:
            head, size = os.read(file, _HEAD_BYTES), os.lseek(file, 0, os.SEEK_END)
            if not head:
                raise EvalkitError(f"{path} is empty.")
            if head.startswith(b"NIST_1A"):
                return _probe_sphere(path, head, size)
            info = _probe_wav(path, file, head, size) if head.startswith(b"RIFF") else None
        finally:
            os.close(file)
        return info or _probe_by_decoder(path)
    except (OSError, soundfile.LibsndfileError) as error:
        raise _unreadable(path, error) from None


def _probe_wav(path: Path, file: int, head: bytes, size: int) -> AudioInfo | None:
    """None for an encoding whose length only the decoder knows."""
    position, encoding, channels, rate, width = 12, 0, 0, 0, 0
    while position + 8 <= size:
        chunk = head[position : position + 24] if position + 24 <= len(head) else os.pread(file, 24, position)
        name, length = struct.unpack_from("<4sI", chunk)
        position += 8
        if name == b"fmt " and len(chunk) == 24:
            encoding, channels, rate, _, width = struct.unpack_from("<HHIIH", chunk, 8)
        elif name == b"data":
            if size - position < length < _OPEN_ENDED:
                raise truncated(path, size - position, length, "bytes of audio")
            if not length and position < size and channels and rate and width:
                return AudioInfo(rate, (size - position) // width, channels, seekable=False)
            if encoding in _FIXED_WIDTH_WAV and channels and rate and width:
                return AudioInfo(rate, min(length, size - position) // width, channels)
            break
        position += length + length % 2
    return None


def with_open_end(content: bytes) -> bytes:
    """Some programs that stream WAV declare a length of 0, which libsndfile would believe."""
    position = content.find(b"data", 0, _HEAD_BYTES) + 4
    if content.startswith(b"RIFF") and content[position : position + 4] == bytes(4):
        return content[:position] + b"\xff" * 4 + content[position + 4 :]
    return content


def _probe_sphere(path: Path, head: bytes, size: int) -> AudioInfo:
    lines = [line.split(maxsplit=2) for line in head.partition(b"end_head")[0].splitlines()]
    fields = {line[0]: line[2] for line in lines if len(line) == 3}
    try:
        held = size - int(lines[1][0])
        rate, channels = round(float(fields[b"sample_rate"])), int(fields.get(b"channel_count", 1))
        frames, width = int(fields[b"sample_count"]), int(fields.get(b"sample_n_bytes", 2))
    except LookupError, ValueError, OverflowError:
        raise EvalkitError(f"{path} has an incomplete SPHERE header.") from None
    if min(rate, channels, width) < 1 or frames < 0:
        raise EvalkitError(f"{path} has a damaged SPHERE header.")
    if b"shorten" in fields.get(b"sample_coding", b""):
        return AudioInfo(rate, frames, channels, seekable=False, shorten=True)
    if held == frames * width and channels > 1:
        frames //= channels  # Some of LDC's telephone corpora count the samples of both channels.
    if held < frames * channels * width:
        raise truncated(path, max(held, 0), frames * channels * width, "bytes of audio")
    return AudioInfo(rate, frames, channels)


def _probe_by_decoder(path: Path) -> AudioInfo:
    if path.suffix.lower() == ".raw":
        raise EvalkitError(f"{path} has no header, so its sample rate and byte order are unknown.")
    with soundfile.SoundFile(path) as sound:
        short = _SHORTFALL.search(sound.extra_info)
        if short and (not short["found"] or int(short["found"]) < int(short["declared"]) < _OPEN_ENDED):
            raise EvalkitError(f"{path} is truncated: it holds less audio than its header declares.")
        seekable = sound.seekable() and sound.format not in _INEXACT_SEEKING
        if seekable and sound.frames:
            try:
                sound.seek(sound.frames - 1)
                sound.read(1)
            except soundfile.LibsndfileError:
                raise EvalkitError(f"{path} is truncated or damaged: its end cannot be decoded.") from None
        return AudioInfo(sound.samplerate, sound.frames, sound.channels, seekable)
