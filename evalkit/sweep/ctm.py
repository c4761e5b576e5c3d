"""Time-marked output, in NIST's CTM format."""

from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

from evalkit.corpora.records import TestSet
from evalkit.measures.transcript import Transcript
from evalkit.storage.digests import digest
from evalkit.storage.files import write_text

_LONGEST_NAME = 100


def ctm_text(test_set: TestSet, transcripts: Mapping[str, Transcript]) -> str:
    """Times count from the start of the utterance, or of the recording where the test set has an STM."""
    rows = []
    for name, transcript in transcripts.items():
        recording, channel, offset = test_set.hub5.places[name] if test_set.hub5 else (name, "1", 0.0)
        for word, (start, duration) in zip(transcript.words, transcript.times or (), strict=False):
            rows.append(("_".join(recording.split()), channel, offset + start, duration, word))
    return "".join("{} {} {:.2f} {:.2f} {}\n".format(*row) for row in sorted(rows))


def file_stem(*names: str) -> str:
    stem = ".".join(quote(name, safe="") for name in names)
    return stem if len(stem) <= _LONGEST_NAME else f"{stem[:_LONGEST_NAME]}-{digest(stem)[:8]}"


def write_ctm(folder: Path, name: str, test_set: TestSet, transcripts: Mapping[str, Transcript]) -> None:
    write_text(folder / f"{name}.ctm", ctm_text(test_set, transcripts))
