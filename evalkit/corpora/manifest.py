"""A manifest: one row for each utterance, clean or ready mixed."""

import functools
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from evalkit.audio.folders import same_content, short_names
from evalkit.audio.headers import probe
from evalkit.audio.source import AudioSource
from evalkit.corpora.lines import parse_number, tidy
from evalkit.corpora.listing import Listing
from evalkit.corpora.manifest_columns import USED
from evalkit.corpora.manifest_rows import FIRST_SAMPLE, LAST_SAMPLE, ManifestRows, Row
from evalkit.corpora.own import OwnSettings
from evalkit.corpora.ready_mixes import UNNAMED, Mixed, NoiseAndSnr, add_mixes
from evalkit.corpora.records import Utterance
from evalkit.errors import EvalkitError
from evalkit.locations import existing

MANIFEST_NAMES = ("manifest.csv", "manifest.tsv", "manifest.jsonl")
_HUGGING_FACES = ("metadata.csv", "metadata.jsonl")

_DATA_ROOT = re.compile(r"^(\$data_root|\$?\{data_root\})/*")
_NOT_TRAITS = frozenset([*USED, FIRST_SAMPLE, LAST_SAMPLE, "gain", ""])
_SAMPLES_TOLERANCE = 0.011
"""Seconds by which a rounded duration may differ from a span in samples."""
_SIDES = {"a": 0, "b": 1, "left": 0, "right": 1}
_CHANNEL_NUMBER = re.compile(r"(\d{1,4})([.,]0*)?")
_RECENT_FILES = 4096
_TIME_TOLERANCE = 0.1
"""Seconds by which rounding, or a codec's padding, may make two statements of a time differ."""
_NO_NOISE = {"clean", "none"}
_NO_NOISE_SNR = {"clean", "inf"}


@dataclass(frozen=True, kw_only=True)
class ManifestSettings(OwnSettings):
    columns: dict[str, str] | None = None
    audio_root: Path | None = None


def list_manifest(settings: ManifestSettings, path: Path) -> Listing:
    """Read a manifest, or the one that a folder holds. A missing speaker is left empty."""
    listing = Listing(path := _manifest_in(path) if path.is_dir() else path)
    rows = ManifestRows(path, listing.problems, settings.columns or {})
    base = existing(settings.audio_root, "corpus.audio_root") if settings.audio_root else path.parent
    locate = functools.lru_cache(_RECENT_FILES)(functools.partial(_locate, base, (base / "clips").is_dir()))
    utterances: list[Utterance] = []
    versions: list[tuple[NoiseAndSnr | None, AudioSource | None]] = []
    for where, row in rows:
        try:
            utterance = _utterance(row, locate, rows.decimal_comma)
            condition = _condition(row, rows.decimal_comma)
            clean = replace(utterance.audio, path=locate(row["clean"])) if row.get("clean") else None
            if condition is None and clean and not same_content(clean.path, utterance.audio.path):
                raise EvalkitError(
                    "it is listed without noise, but 'clean' names other audio. Name its noise."
                )
        except EvalkitError as error:
            listing.problems.append(f"{where}: {error}")
            continue
        utterances.append(utterance)
        versions.append((condition, clean))
    mixed: dict[NoiseAndSnr, list[Mixed]] = defaultdict(list)
    for utterance, (condition, clean) in zip(_with_ids(utterances), versions, strict=True):
        if condition is None:
            listing.utterances.append(utterance)
        else:
            mixed[condition].append((utterance, clean))
    if mixed:
        add_mixes(listing, mixed)
    return listing


def _manifest_in(folder: Path) -> Path:
    for place, names in (
        (folder, MANIFEST_NAMES),
        (folder, _HUGGING_FACES),
        (folder / "test", _HUGGING_FACES),
    ):
        if len(found := [place / name for name in names if (place / name).exists()]) == 1:
            return found[0]
        if found:
            break
    choices = ", ".join(MANIFEST_NAMES + _HUGGING_FACES)
    raise EvalkitError(f"Name the manifest itself: {folder} has {len(found)} of {choices}.")


def _locate(folder: Path, has_clips: bool, name: str) -> Path:
    """SpeechBrain has a placeholder for the folder, and Common Voice leaves out `clips`."""
    name = _DATA_ROOT.sub("", name.replace("\\", "/"))
    if has_clips and not (folder / name).exists() and (folder / "clips" / name).exists():
        return folder / "clips" / name
    return Path(name).expanduser() if name.startswith("~/") else folder / name


def _utterance(row: Row, locate: Callable[[str], Path], decimal_comma: bool) -> Utterance:
    key, audio = row.get("id", ""), row.get("audio")
    if not key and "id" in row:
        raise EvalkitError("the id is empty.")
    if not audio or "\0" in audio:
        raise EvalkitError(f"{repr(key) if key else 'it'} has a transcript but no audio.")
    path = locate(audio)
    source = AudioSource(path, _channel(row.get("channel")), *_span(row, path, decimal_comma))
    traits = tuple((column, cell) for column, cell in row.items() if column not in _NOT_TRAITS)
    return Utterance(key, row.get("speaker", ""), tidy(row["text"]), source, traits)


def _with_ids(utterances: Sequence[Utterance]) -> Sequence[Utterance]:
    """A row without one is named for its file and, if that has several, for its channel and millisecond."""
    uses = Counter(each.audio.path for each in utterances if not each.id)
    if not uses:
        return utterances
    names = short_names(uses, Path(os.path.commonpath([path.parent for path in uses])))

    def id_of(audio: AudioSource) -> str:
        channel = "" if audio.channel is None else f"-{audio.channel}"
        return names[audio.path] + (
            f"{channel}-{1000 * (audio.start or 0):08.0f}" if uses[audio.path] > 1 else ""
        )

    return [each if each.id else replace(each, id=id_of(each.audio)) for each in utterances]


def _span(row: Row, audio: Path, decimal_comma: bool) -> tuple[float | None, float | None]:
    """The start and end that all of a row's times agree on."""
    start, offset, end, duration, first, last = (
        parse_number(row[column], column, decimal_comma=decimal_comma) if row.get(column) else None
        for column in ("start", "offset", "end", "duration", FIRST_SAMPLE, LAST_SAMPLE)
    )
    if first or last:
        rate = probe(audio).rate
        return (first or 0) / rate, last / rate if last and last != first else None
    if start is None:
        start = offset
    elif offset not in (None, start):
        raise EvalkitError(f"start {start:g} and offset {offset:g} differ. Keep one.")
    if duration is None or end == -1:
        return start, None if end == -1 else end
    if end is not None:
        if abs(end - (start or 0) - duration) > _TIME_TOLERANCE:
            return _span_in_samples(start or 0, end, duration, audio)
        return start, end
    if start is not None:
        return start, start + duration
    whole = probe(audio).seconds
    if abs(whole - duration) <= _TIME_TOLERANCE:
        return None, None
    if duration.is_integer() and abs(whole - duration) < 1:
        raise EvalkitError(
            f"duration {duration:g} may be the {whole:.2f} s of {audio}, rounded. "
            "Remove it or, if it is meant, give a start of 0."
        )
    return None, duration


def _span_in_samples(first: float, last: float, duration: float, audio: Path) -> tuple[float, float]:
    """As SpeechBrain's CSV gives it, which only the duration shows."""
    if (
        last.is_integer()
        and abs((last - first) / (rate := probe(audio).rate) - duration) <= _SAMPLES_TOLERANCE
    ):
        return first / rate, last / rate
    raise EvalkitError(f"duration {duration:g} is not the time from {first:g} to {last:g} s.")


def _channel(cell: str | None) -> int | None:
    if not cell:
        return None
    if match := _CHANNEL_NUMBER.fullmatch(cell):
        return int(match[1])
    if cell.lower() not in _SIDES:
        raise EvalkitError(f"channel '{cell}' is not A, B or a number counted from 0.")
    return _SIDES[cell.lower()]


def _condition(row: Row, decimal_comma: bool) -> NoiseAndSnr | None:
    noise, snr = row.get("noise", ""), row.get("snr_db", "").lower()
    if noise.lower() in _NO_NOISE and snr and snr not in _NO_NOISE | _NO_NOISE_SNR:
        raise EvalkitError(f"the noise is '{noise}', but snr_db is {snr}. Leave snr_db empty.")
    if not (noise or snr or row.get("clean")) or noise.lower() in _NO_NOISE or snr in _NO_NOISE_SNR:
        return None
    if not snr:
        return noise or UNNAMED, None
    return noise or UNNAMED, parse_number(snr.removesuffix("db"), "snr_db", decimal_comma=decimal_comma)
