"""Transcripts that are a file each. Some open with times or an id, which are not words."""

import re
from collections.abc import Mapping
from pathlib import Path

from evalkit.audio.headers import probe
from evalkit.errors import EvalkitError
from evalkit.storage.files import read_text

_TIMED_LINE = re.compile(r"\s*(\d+(?:\.\d+)?)\s+(\d+(?:\.\d+)?)(?:\s+(.*))?")
_FEWEST_SAMPLES = 1000
_TIMIT_RATE = 16000
_MARGIN = 0.1
"""The share of the audio that a transcript's sample numbers may miss at each end."""
_ID = re.compile(r"(?=.*\d)(?=.*\D).+")


def read_sidecars(audio_of: Mapping[Path, Path], problems: list[str]) -> dict[Path, str]:
    """The words in each transcript, given its audio."""
    texts = {file: read_text(file).strip() for file in audio_of}
    # One transcript may open with numbers, or with its own name, by chance. All of them do not.
    if all(_ID.fullmatch(file.stem) and text.split()[:1] == [file.stem] for file, text in texts.items()):
        return {file: text.removeprefix(file.stem) for file, text in texts.items()}
    timed = {file: lines for file, text in texts.items() if (lines := _timed_lines(text))}
    for file, ((start, end, words), *more) in timed.items():
        if not more and _spans(audio_of[file], start, end):
            texts[file] = words
        elif more or len(timed) == len(texts):
            problems.append(
                f"{file} seems to give the times of parts of its audio. List the parts in a manifest."
            )
    return texts


def _timed_lines(text: str) -> list[tuple[float, float, str]]:
    """Empty unless every line opens with a start and an end, in seconds or in samples."""
    lines = []
    for line in filter(str.strip, text.splitlines()):
        if not (match := _TIMED_LINE.fullmatch(line)):
            return []
        start, end = float(match[1]), float(match[2])
        if end - start <= (0 if "." in match[2] else _FEWEST_SAMPLES):
            return []
        lines.append((start, end, match[3] or ""))
    return lines


def _spans(audio: Path, start: float, end: float) -> bool:
    """Whether these sample numbers are those of all the audio, which may have been resampled since."""
    try:
        info = probe(audio)
    except EvalkitError:
        return True  # The check of the audio reports it.
    lengths = (info.frames, info.seconds * _TIMIT_RATE)
    return any(max(start, abs(end - length)) <= _MARGIN * length for length in lengths)
