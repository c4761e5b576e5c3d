"""Training data on disk: normalised features and transcripts, in shards of whole speakers."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kaldi_bridge.errors import KaldiError
from kaldi_bridge.folders import read_json, write_json
from kaldi_bridge.lang import encode_transcripts
from kaldi_bridge.tables import (
    Matrix,
    by_speaker,
    checked_features,
    integer_table,
    key_of,
    matrix_entry,
    write_lines,
)
from kaldi_bridge.transforms import normalize_speaker

FRAMES_AN_HOUR = 360_000
_SHARD_FRAMES = 50_000
_MOST_SHARDS = 64


@dataclass(frozen=True)
class Utterance:
    """One utterance to train on."""

    id: str
    speaker: str
    words: Sequence[str]
    features: Matrix
    """Frames × coefficients, before any normalisation."""


@dataclass(frozen=True)
class Entry:
    """Where an utterance went."""

    id: str
    key: str
    speaker: str
    shard: int
    frames: int


@dataclass(frozen=True)
class Index:
    entries: tuple[Entry, ...]
    empty: tuple[str, ...]
    """The ids of utterances without frames, which are left out."""
    dimension: int

    @classmethod
    def read(cls, folder: Path) -> Index:
        stored = read_json(folder / "index.json")
        return cls(
            tuple(Entry(*row) for row in stored["entries"]), tuple(stored["empty"]), stored["dimension"]
        )


def shards_of(entries: Iterable[Entry]) -> list[int]:
    return sorted({entry.shard for entry in entries})


def write_data(
    folder: Path,
    lang: Path,
    utterances: Iterable[Utterance],
    *,
    normalize_variance: bool = False,
    map_unknown_words: bool = False,
    max_repeats: int | None = None,
) -> None:
    """Write `N.ark`, `N.text`, `N.utt2spk` and `N.spk2utt` for each shard, and an index.

    Only one speaker's features are in memory at a time. The utterances' order does not matter.
    """
    places: dict[str, slice] = {}
    speakers, transcripts = {}, {}
    columns, total = None, 0
    with (folder / "raw").open("wb") as raw:
        for utterance in utterances:
            if utterance.id in places:
                raise KaldiError(f"Two training utterances have the id {utterance.id}.")
            features = checked_features(utterance.id, utterance.features, columns)
            columns = features.shape[1] if len(features) else columns
            raw.write(features.tobytes())
            places[utterance.id] = slice(total, total := total + len(features))
            speakers[utterance.id], transcripts[utterance.id] = utterance.speaker, tuple(utterance.words)
    if not columns:
        raise KaldiError("There is no training speech.")
    texts = encode_transcripts(lang, transcripts, map_unknown_words)
    empty = sorted(name for name, place in places.items() if place.start == place.stop)
    repeats: Counter[tuple[str, ...]] = Counter()
    kept = []
    for name in sorted(places.keys() - empty):
        repeats[transcripts[name]] += 1
        if max_repeats is None or repeats[transcripts[name]] <= max_repeats:
            kept.append(name)

    def stored(place: slice) -> Matrix:
        count, offset = (place.stop - place.start) * columns, 4 * place.start * columns
        return np.fromfile(folder / "raw", np.float32, count, offset=offset).reshape(-1, columns)

    total = sum(places[name].stop - places[name].start for name in kept)
    # A power of two shares out evenly over most numbers of cores.
    count = min(_MOST_SHARDS, max(2, 1 << (total // (2 * _SHARD_FRAMES)).bit_length()))
    entries: list[Entry] = []
    written = 0
    for number, names in enumerate(by_speaker(kept, speakers).values()):
        matrices = normalize_speaker([stored(places[name]) for name in names], normalize_variance)
        size = sum(map(len, matrices))
        shard = (written + size // 2) * count // total
        written += size
        with (folder / f"{shard}.ark").open("ab") as archive:
            for name, matrix in zip(names, matrices, strict=True):
                entries.append(Entry(name, key_of(len(entries)), key_of(number), shard, len(matrix)))
                archive.write(matrix_entry(entries[-1].key, matrix))
    (folder / "raw").unlink()

    for shard in shards_of(entries):
        members = [entry for entry in entries if entry.shard == shard]
        owners = {entry.key: entry.speaker for entry in members}
        (folder / f"{shard}.text").write_bytes(integer_table({e.key: texts[e.id] for e in members}))
        write_lines(folder / f"{shard}.utt2spk", map(" ".join, owners.items()))
        groups = by_speaker(owners, owners)
        write_lines(folder / f"{shard}.spk2utt", (" ".join([owner, *keys]) for owner, keys in groups.items()))
    rows = [list(vars(entry).values()) for entry in entries]
    write_json(folder / "index.json", {"entries": rows, "empty": empty, "dimension": columns})
