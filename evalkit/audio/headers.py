"""What an audio file holds, and whether all of it is there. Only a file that does not say is decoded.

WAV and SPHERE headers are read here because libsndfile takes a truncated file for a shorter one.
"""

import contextlib
import functools
import os
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import soundfile

from evalkit.audio.folders import HEADERLESS_SUFFIXES
from evalkit.audio.media import Frames, decode_media
from evalkit.audio.streams import TruncatedError, is_mp3, mp3_states_its_length, ogg_is_one_stream
from evalkit.errors import EvalkitError

_HEAD_BYTES = 4096
_FIXED_WIDTH_WAV = {1, 3, 6, 7}  # PCM, float, A-law, mu-law
_EXTENSIBLE_WAV = 0xFFFE
_UNKNOWN_FRAMES = 2**62
_AFTER_WAV = re.compile(rb"\0?(?:ID3|TAG|APETAGEX)")
_CHUNK_NAME = re.compile(rb"(?!RIFF)[\w ]{4}")
_OPEN_ENDED = 0x7FFF0000  # A program that writes to a pipe declares a length of about 2 or 4 GB.
_INEXACT_SEEKING = {"MP3", "OGG"}
# How libsndfile's log of a header tells of missing audio, in AIFF, AU, W64, big-endian WAV and RF64.
_SHORTFALL = re.compile(
    r"(?:data|SSND|Data Size|riff) *: (?P<declared>\d+) \(should be (?P<found>\d+)\)"
    r"|frame count .* does not match"
)


class AudioInfo(NamedTuple):
    rate: int
    frames: int
    channels: int
    seekable: bool = True
    """False if reading a part means decoding the whole."""
    shorten: bool = False
    media: bool = False
    """True if `read_media` decodes it, and not libsndfile."""
    pcm16_offset: int | None = None
    """Where the samples start, if they are plain 16-bit integers with the low byte first."""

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
    return TruncatedError(f"{path} is truncated: it holds {found:,} of the {declared:,} {unit} it declares.")


def _understated(path: object, excess: int) -> EvalkitError:
    return EvalkitError(
        f"{path} goes on for {excess:,} bytes after the audio that its header declares, as if its writing "
        "was interrupted or files were joined. Save it again."
    )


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
            if info:
                return info
            if path.suffix.lower() in HEADERLESS_SUFFIXES:
                raise EvalkitError(f"{path} has no header, so its sample rate and byte order are unknown.")
            misleading = (is_mp3(head) and not mp3_states_its_length(file, head, size)) or (
                head.startswith(b"OggS") and not ogg_is_one_stream(path, file, head, size)
            )
        finally:
            os.close(file)
        return (None if misleading else _probe_by_libsndfile(path, size, _version(path))) or _probe_media(
            path
        )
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
                if encoding not in {*_FIXED_WIDTH_WAV, _EXTENSIBLE_WAV}:
                    return _probe_media(path)
                return AudioInfo(rate, (size - position) // width, channels, seekable=False)
            if size - position - length > _HEAD_BYTES:
                _check_trailer(path, file, position + length, size)
            if encoding in _FIXED_WIDTH_WAV and channels and rate and width:
                offset = position if (encoding, width) == (1, 2 * channels) else None
                return AudioInfo(rate, min(length, size - position) // width, channels, pcm16_offset=offset)
            break
        position += length + length % 2
    return None


def _check_trailer(path: Path, file: int, start: int, size: int) -> None:
    """Chunks, tags and padding may follow a WAV file's audio. Anything else is more audio."""
    trailer = os.pread(file, _HEAD_BYTES, start)
    chunks = (trailer[padding : padding + 8] for padding in (0, 1))
    is_chunk = any(_CHUNK_NAME.match(c) and int.from_bytes(c[4:], "little") < size - start for c in chunks)
    if not (is_chunk or _AFTER_WAV.match(trailer)) and any(trailer + os.pread(file, 64, size - 64)):
        raise _understated(path, size - start)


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
    if held > frames * channels * width + _HEAD_BYTES:
        raise _understated(path, held - frames * channels * width)
    return AudioInfo(rate, frames, channels)


@functools.lru_cache(maxsize=16)  # Decoding a recording's end costs as much as reading one of its segments.
def _probe_by_libsndfile(path: Path, size: int, version: object) -> AudioInfo | None:
    """None for a file that it cannot open, or whose length it does not know."""
    try:
        sound = soundfile.SoundFile(path)
    except soundfile.LibsndfileError:
        return None
    with sound:
        guessed = sound.subtype.startswith("MPEG") and sound.format != "MP3"
        if guessed or sound.frames > _UNKNOWN_FRAMES or (not sound.frames and size > _HEAD_BYTES):
            return None
        short = _SHORTFALL.search(sound.extra_info)
        if short and (not short["found"] or int(short["found"]) < int(short["declared"]) < _OPEN_ENDED):
            raise TruncatedError(f"{path} is truncated: it holds less audio than its header declares.")
        seekable = sound.seekable() and sound.format not in _INEXACT_SEEKING
        if seekable and sound.frames:
            try:
                sound.seek(sound.frames - 1)
                sound.read(1)
            except soundfile.LibsndfileError:
                raise TruncatedError(f"{path} is truncated or damaged: its end cannot be decoded.") from None
        return AudioInfo(sound.samplerate, sound.frames, sound.channels, seekable)


def _probe_media(path: Path) -> AudioInfo:
    frames, rate = read_media(path)
    return AudioInfo(rate, len(frames), frames.shape[1], seekable=False, media=True)


def read_media(path: Path) -> tuple[Frames, int]:
    """As `decode_media`. The last file is remembered, since reading follows probing."""
    return _read_media(path, _version(path))


def _version(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_ctime_ns


@functools.lru_cache(maxsize=1)
def _read_media(path: Path, version: object) -> tuple[Frames, int]:
    with path.open("rb") as file:
        frames, rate = decode_media(file, path)
    frames.flags.writeable = False
    return frames, rate
