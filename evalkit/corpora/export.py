"""Write audio or features as a Kaldi data directory."""

import contextlib
import json
import logging
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

import numpy as np

from evalkit.audio.io import write_audio
from evalkit.corpora.kaldi_keys import kaldi_keys
from evalkit.corpora.records import Utterance
from evalkit.errors import EvalkitError
from evalkit.samples import Features, Samples, check_samples
from evalkit.storage.digests import digest
from evalkit.storage.output import OutputFolder, check_folder, writing_to
from kaldi_bridge.tables import matrix_entry, write_lines

log = logging.getLogger(__name__)

CONTEXT_SUFFIX = "_adaptation"
"""Ends the name of the folder, beside a condition's, with the unscored speech of a sample's speakers."""
_UNFIT_FOR_A_FILE_NAME = re.compile(r'[\x00-\x1f\x7f/\\:*?"<>|%]|^\.')
_LONGEST_NAME_BYTES = 200
_SENTENCE_MARKS = {"<s>", "</s>", "#0"}


def audio_file_name(id: str) -> str:
    """`<id>.wav`. What a file name cannot hold is percent-encoded, and a very long id is cut and digested."""
    name = _UNFIT_FOR_A_FILE_NAME.sub(lambda match: f"%{ord(match[0]):02X}", id)
    if len(name.encode()) > _LONGEST_NAME_BYTES:
        name = f"{name[:40]}-{digest(id)}"
    return f"{name}.wav"


def export_audio(folder: Path, speech: Iterable[tuple[Utterance, Samples]], rate: int) -> int:
    """Write 16-bit `wav/<id>.wav`, Kaldi's tables and `manifest.jsonl`, and return the number of utterances.

    An utterance that would clip is scaled down, by the manifest's `gain`.
    `folder` must be new, empty, or an earlier export of audio, which is replaced.
    """
    with exporting(folder, "audio") as output:
        return stage_audio(output, Path(), speech, rate)


def export_features(folder: Path, features: Iterable[tuple[Utterance, Features]]) -> int:
    """Write a sorted `feats.ark`, `feats.scp` and Kaldi's tables, and return the number of utterances."""
    with exporting(folder, "features") as output:
        return stage_features(output, Path(), features)


@contextlib.contextmanager
def exporting(folder: Path, purpose: str) -> Iterator[OutputFolder]:
    """The data directories that the block stages replace the folder's earlier ones, all together."""
    folder = folder.expanduser()
    check_folder(folder, purpose)
    with writing_to(folder, purpose) as output:
        yield output
        output.publish()


def stage_audio(
    output: OutputFolder, part: Path, speech: Iterable[tuple[Utterance, Samples]], rate: int
) -> int:
    """As `export_audio`, for the subfolder `part` of an output."""
    folder, staging = _places(output, part)
    utterances, rows, seconds, scaled = [], [], [], 0
    for utterance, samples in speech:
        file = Path("wav", audio_file_name(utterance.id))
        output.refuse_input(utterance.audio.path)
        if (staging / file).exists():
            raise EvalkitError(f"Two utterances would both be written to {folder / file}.")
        samples = check_samples(samples, f"The audio of '{utterance.id}'")
        peak = max(float(np.abs(samples).max(initial=0)), 1.0)
        write_audio(staging / file, samples / peak, rate, bits=16)
        scaled += peak > 1
        row = {"id": utterance.id, "audio": file.as_posix(), "text": utterance.text}
        rows.append({**row, "speaker": utterance.speaker, "gain": round(1 / peak, 6)})
        utterances.append(utterance)
        seconds.append(len(samples) / rate)
    keys = _write_tables(staging, utterances)
    _write_table(staging / "wav.scp", keys, (folder / str(row["audio"]) for row in rows))
    _write_table(staging / "utt2dur", keys, seconds)
    write_lines(staging / "manifest.jsonl", map(json.dumps, rows))
    if scaled:
        log.info("%d utterances were scaled down so as not to clip: see gain in manifest.jsonl.", scaled)
    return len(utterances)


def stage_features(output: OutputFolder, part: Path, features: Iterable[tuple[Utterance, Features]]) -> int:
    """As `export_features`, for the subfolder `part` of an output."""
    folder, staging = _places(output, part)
    utterances, places, lengths = [], [], []
    # Keys depend on all the ids, so the matrices wait on disk until the last has come.
    with tempfile.TemporaryFile(dir=staging) as waiting:
        for utterance, matrix in features:
            if matrix.ndim != 2 or not np.isfinite(matrix).all():
                raise EvalkitError(f"The features of '{utterance.id}' are not a finite matrix.")
            utterances.append(utterance)
            places.append(waiting.tell())
            lengths.append(len(matrix))
            # Kaldi's empty matrix has no columns either.
            np.save(waiting, matrix.astype(np.float32) if matrix.size else np.empty((0, 0), np.float32))
        keys = _write_tables(staging, utterances)
        offsets = {}
        with (staging / "feats.ark").open("wb") as archive:
            for key, place in sorted(zip(keys, places, strict=True)):
                waiting.seek(place)
                offsets[key] = archive.tell() + len(f"{key} ".encode())
                archive.write(matrix_entry(key, np.load(waiting)))
        _write_table(staging / "feats.scp", keys, (f"{folder / 'feats.ark'}:{offsets[key]}" for key in keys))
        _write_table(staging / "utt2num_frames", keys, lengths)
    return len(utterances)


def _places(output: OutputFolder, part: Path) -> tuple[Path, Path]:
    """Where a data directory will be, which its tables name, and where it is written."""
    folder = output.path.absolute() / part
    if "\n" in str(folder):
        raise EvalkitError(f"Kaldi's tables cannot name {str(folder)!r}, which has a line break.")
    (output.stage / part).mkdir(parents=True, exist_ok=True)
    return folder, output.stage / part


def _write_tables(folder: Path, utterances: Sequence[Utterance]) -> list[str]:
    """Write the tables that audio and features share, and return each utterance's key."""
    if not utterances:
        raise EvalkitError("There are no utterances to write.")
    if len({utterance.id for utterance in utterances}) < len(utterances):
        raise EvalkitError("Two of the utterances to write have the same id.")
    pairs = kaldi_keys(utterances)
    keys = [key for key, _ in pairs]
    by_speaker = defaultdict(list)
    for key, speaker in sorted(pairs):
        by_speaker[speaker].append(key)
    words = (" ".join(w for w in u.text.split() if w not in _SENTENCE_MARKS) for u in utterances)
    _write_table(folder / "text", keys, words)
    _write_table(folder / "utt2spk", keys, (speaker for _, speaker in pairs))
    _write_table(folder / "spk2utt", list(by_speaker), map(" ".join, by_speaker.values()))
    _write_table(folder / "utt2id", keys, (quote(u.id) if "\n" in u.id else u.id for u in utterances))
    if keys != [utterance.id for utterance in utterances]:
        log.info("Kaldi needs other utterance ids than these. The file utt2id maps them back.")
    return keys


def _write_table(path: Path, keys: Sequence[str], values: Iterable[object]) -> None:
    rows = sorted(zip(keys, map(str, values), strict=True))
    write_lines(path, (f"{key} {value}" if value else key for key, value in rows))
