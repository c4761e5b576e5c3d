"""Audio and spectrograms for the page, within the room that it has."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from evalkit.audio.io import encoded, read_audio
from evalkit.errors import EvalkitError
from evalkit.report.why import spectrogram

_log = logging.getLogger(__name__)


class Medium(NamedTuple):
    seconds: float
    jpeg: bytes
    audio: bytes
    kind: str
    """The subtype of its media type."""


class MediaStore:
    """Audio is lossless if all of `expected` fits, and otherwise MP3."""

    def __init__(self, room: float, expected: Iterable[Path]) -> None:
        sizes = [path.stat().st_size + spectrogram.USUAL_BYTES for path in expected if path.is_file()]
        self._room, self.is_lossless = room, sum(sizes) <= room
        self._made: dict[tuple[Path, Path], Medium] = {}
        self._top_db: dict[Path, float] = {}

    def take(self, paths: Sequence[Path]) -> list[Medium] | None:
        """Versions of one utterance, on the scale of the first. None if one is damaged, or they lack room."""
        try:
            if self._room <= 0 or not all(path.is_file() for path in paths):
                return None
            media = [self._medium(path, paths[0]) for path in paths]
        except EvalkitError as error:
            _log.warning("An example is left out of the page. %s", error)
            return None
        self._room -= sum(len(each.jpeg) + len(each.audio) for each in media)
        return media if self._room >= 0 else None

    def _medium(self, path: Path, first: Path) -> Medium:
        if (path, first) not in self._made:
            samples, rate = read_audio(path)
            levels = spectrogram.levels(samples, rate)
            picture = spectrogram.picture(levels, self._top_db.setdefault(first, float(levels.max())))
            audio = (
                path.read_bytes()
                if self.is_lossless
                else encoded(samples, rate, "MP3", compression_level=0.6)
            )
            self._made[path, first] = Medium(
                len(samples) / rate, picture, audio, "flac" if self.is_lossless else "mpeg"
            )
        return self._made[path, first]
