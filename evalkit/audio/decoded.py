"""Seekable copies of recordings that can only be decoded whole, so that each is decoded once."""

from pathlib import Path

from evalkit.audio.io import lossless_wav
from evalkit.audio.source import AudioSource
from evalkit.storage.digests import digest
from evalkit.storage.files import atomic_path

_DECODING = 2
"""Goes up whenever a file comes to be decoded differently, so that its stored copy is not used."""


def decoded_copy(recording: AudioSource, cache: Path) -> Path:
    """A WAV file in `cache` with every channel of the recording.

    Commands whose inputs are unknown run again on each call, since nothing tells when their output changes.
    """
    copy = cache / "decoded" / f"{digest(_DECODING, recording.fingerprint())}.wav"
    if recording.files() and copy.exists():
        return copy
    wav = lossless_wav(*recording.decode())
    # An unchanged copy keeps its modification time, and so the models that were trained on it.
    if not copy.exists() or copy.read_bytes() != wav:
        with atomic_path(copy) as scratch:
            scratch.write_bytes(wav)
    return copy
