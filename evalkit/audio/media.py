"""Decode with FFmpeg's libraries what libsndfile cannot: M4A, WebM, and streams that state no length."""

import contextlib
import itertools
import struct
from collections.abc import Iterator
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
from numpy.typing import NDArray

from evalkit.audio.streams import TruncatedError, mp3_frame_is_cut
from evalkit.errors import EvalkitError

if TYPE_CHECKING:
    from av import AudioStream, Packet
    from av.container import InputContainer

Frames = NDArray[np.float32]
"""Samples × channels."""

# A playlist could name other files and addresses, and WMA and AC-3 do not come out aligned.
_OPTIONS = {"format_whitelist": "mov,matroska,mp3,aac,flac,ogg,wav,caf,wv,amr", "protocol_whitelist": "none"}
_USUAL_DELAY = {"mp3": 1105, "mp2": 481, "aac": 1024}
"""The samples that LAME and FFmpeg's encoders put before the audio, for streams that do not say."""
_ESTIMATED_LENGTH = {"aac", "amr", "mp3", "ogg", "wav"}
_LOGGED_LOSSES = ("ended prematurely", "CRC mismatch")
"""FFmpeg passes over a cut in WebM and a bad page in Ogg, and says so only in its log."""
_LENGTH_TOLERANCE = 0.1
"""Seconds. A stated length may count the codec's delay and padding."""


def decode_media(file: BinaryIO, name: object) -> tuple[Frames, int]:
    """Every channel of the one audio track, without the encoder's delay, and its rate."""
    with _complaints() as complaints:
        frames, rate = _open_and_decode(file, name)
    if any(loss in message for _, _, message in complaints for loss in _LOGGED_LOSSES):
        raise TruncatedError(f"{name} is truncated or damaged: a part cannot be decoded.")
    return frames, rate


@contextlib.contextmanager
def _complaints() -> Iterator[list[tuple[int, str, str]]]:
    from av import logging

    level, skips = logging.get_level(), logging.get_skip_repeated()
    logging.set_level(logging.ERROR)
    logging.set_skip_repeated(False)
    try:
        with logging.Capture() as records:
            yield records
    finally:
        logging.set_level(level)
        logging.set_skip_repeated(skips)


def _open_and_decode(file: BinaryIO, name: object) -> tuple[Frames, int]:
    import av

    try:
        container = av.open(file, "r", container_options=_OPTIONS)
    except av.FFmpegError, OSError, ValueError:
        raise EvalkitError(
            f"Cannot decode {name}: it is truncated, or in no format that evalkit reads. "
            "Convert it to WAV or FLAC."
        ) from None
    with container:
        if (count := len(container.streams.audio)) != 1:
            raise EvalkitError(f"{name} has {count} audio tracks. Save the one that you mean as WAV or FLAC.")
        try:
            return _decode(container, container.streams.audio[0], name)
        except av.FFmpegError, OSError, ValueError:
            raise TruncatedError(f"{name} is truncated or damaged: a part cannot be decoded.") from None


def _decode(container: InputContainer, stream: AudioStream, name: object) -> tuple[Frames, int]:
    import av

    kind = container.format.name
    packets = [packet for packet in container.demux(stream) if packet.size]
    if not packets or stream.codec_context is None:
        raise EvalkitError(f"{name} is truncated, or holds no audio that can be decoded.")
    is_open_ended = kind in ("caf", "wav") and not stream.frames  # Its last packet is short by nature.
    if (any(packet.is_corrupt for packet in packets) and not is_open_ended) or (
        kind == "mp3" and mp3_frame_is_cut(bytes(packets[-1]))
    ):
        raise TruncatedError(f"{name} is truncated: it ends within a frame.")
    decoded = [frame for packet in (*packets, None) for frame in stream.decode(packet)]
    shapes = {(frame.sample_rate, frame.layout.nb_channels) for frame in decoded}
    if len(shapes) > 1:
        raise EvalkitError(f"{name} changes its sample rate or its channels midway.")
    [(rate, channels)] = shapes
    spans = ((frame.time, frame.time + frame.samples / rate) for frame in decoded if frame.time is not None)
    for (_, end), (start, _) in itertools.pairwise(spans):
        if start - end > _LENGTH_TOLERANCE:
            raise TruncatedError(f"{name} is damaged: it has a gap from {end:.2f} to {start:.2f} s.")
    to_floats = av.AudioResampler("flt")
    blocks = [block.to_ndarray().ravel() for frame in decoded for block in to_floats.resample(frame)]
    frames = np.concatenate(blocks, dtype=np.float32).reshape(-1, channels)
    skipped = _skipped(packets[0])
    if kind not in _ESTIMATED_LENGTH or (kind == "mp3" and skipped):
        found, stated = len(frames) / rate, _stated_seconds(container, stream)
        if found + skipped / rate + _LENGTH_TOLERANCE < stated:
            raise TruncatedError(f"{name} is truncated: it holds {found:.2f} of its {stated:.2f} seconds.")
    return frames[_remaining_delay(stream, skipped) :], rate


def _skipped(first: Packet[AudioStream]) -> int:
    """The samples at the start that the container has the decoder drop."""
    if not first.has_sidedata("skip_samples"):
        return 0
    return int.from_bytes(bytes(first.get_sidedata("skip_samples"))[:4], "little")


def _remaining_delay(stream: AudioStream, skipped: int) -> int:
    codec = stream.codec_context
    if codec.codec.canonical_name == "opus" and skipped and len(codec.extradata or b"") >= 12:
        # Opus's own header is right where WebM's counts at the rate before encoding.
        return max(struct.unpack_from("<H", codec.extradata or b"", 10)[0] - skipped, 0)
    return 0 if skipped else _USUAL_DELAY.get(codec.codec.canonical_name, 0)


def _stated_seconds(container: InputContainer, stream: AudioStream) -> float:
    """Zero if the file states no length for the track."""
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    if len(container.streams) > 1 or not container.duration:
        return 0.0
    return (container.duration - max(container.start_time or 0, 0)) / 1e6
