"""Whether an MP3 or Ogg stream is whole. libsndfile takes a part of either for all of it."""

import os
import re
import struct

from evalkit.errors import EvalkitError

_XING = re.compile(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f].{4}(?P<bytes>.{4})", re.DOTALL)
_XING_WITHIN = 64
_ID3V1_BYTES = 128
_MPEG1_KBITS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
_MPEG2_KBITS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)
_MPEG1_RATES = (44100, 48000, 32000)
_OGG_PAGE = struct.Struct("<4sxB8x4s8xB")
_LONGEST_OGG_PAGE = 65307
_END_OF_STREAM = 4


class TruncatedError(EvalkitError):
    """A file holds only a part of its audio."""


def is_mp3(head: bytes) -> bool:
    """True too of ADTS, and of anything else behind an ID3 tag."""
    return head.startswith(b"ID3") or (head[0] == 0xFF and head[1:2] >= b"\xe0")


def mp3_states_its_length(file: int, head: bytes, size: int) -> bool:
    """Whether a Xing header accounts for the whole file."""
    start = 0
    if head.startswith(b"ID3"):
        start = 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(head[6:10])))
    xing = _XING.search(os.pread(file, _XING_WITHIN, start))
    return xing is not None and size - start - int.from_bytes(xing["bytes"]) in (0, _ID3V1_BYTES)


def mp3_frame_is_cut(frame: bytes) -> bool:
    """Whether a frame of Layer III is shorter than its header says (ISO 11172-3, 2.4.3.1)."""
    if len(frame) < 4:
        return True
    version, layer, bits, rate = frame[1] >> 3 & 3, frame[1] >> 1 & 3, frame[2] >> 4, frame[2] >> 2 & 3
    if frame[0] != 0xFF or layer != 1 or rate == 3:
        return False
    if version == 3:
        return len(frame) < 144_000 * _MPEG1_KBITS[bits] // _MPEG1_RATES[rate]
    return len(frame) < 72_000 * _MPEG2_KBITS[bits] // (_MPEG1_RATES[rate] // (2 if version else 4))


def ogg_is_one_stream(path: object, file: int, head: bytes, size: int) -> bool:
    """False for streams that were joined end to end. It is an error if the last lacks its last page."""
    tail = os.pread(file, _LONGEST_OGG_PAGE, max(size - _LONGEST_OGG_PAGE, 0))
    start = tail.rfind(b"OggS\0")
    if 0 <= start <= len(tail) - _OGG_PAGE.size:
        _, flags, serial, segments = _OGG_PAGE.unpack_from(tail, start)
        table = start + _OGG_PAGE.size
        if flags & _END_OF_STREAM and table + segments + sum(tail[table : table + segments]) <= len(tail):
            return serial == head[14:18]
    raise TruncatedError(
        f"{path} is truncated: no page marks the end of its stream. If it is whole, convert it to FLAC."
    )
