"""A manifest: one row for each utterance, clean or ready mixed."""

import functools
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from evalkit.audio.folders import same_content
from evalkit.audio.headers import probe
from evalkit.audio.source import AudioSource
from evalkit.corpora.lines import parse_number, tidy
from evalkit.corpora.listing import Listing
from evalkit.corpora.manifest_rows import ManifestRows, Row
from evalkit.corpora.own import OwnSettings
from evalkit.corpora.records import ReadyMix, Utterance
from evalkit.errors import EvalkitError, abridge

MANIFEST_NAMES = ("manifest.csv", "manifest.tsv", "manifest.jsonl")

_SIDES = {"a": 0, "b": 1, "left": 0, "right": 1}
_CHANNEL_NUMBER = re.compile(r"(\d{1,4})([.,]0*)?")
_RECENT_FILES = 4096
_TIME_TOLERANCE = 0.1
"""Seconds by which rounding, or a codec's padding, may make two statements of a time differ."""
_NO_NOISE = {"clean", "none"}
_NO_NOISE_SNR = {"clean", "inf"}

_Condition = tuple[str, float | None]
_Mixed = tuple[Utterance, AudioSource | None]
"""A noisy utterance and its clean version."""


def list_manifest(settings: OwnSettings, path: Path) -> Listing:
    """Read a manifest, or the one that a folder holds. A missing speaker is left empty."""
    if path.is_dir():
        found = [path / name for name in MANIFEST_NAMES if (path / name).exists()]
        if len(found) != 1:
            raise EvalkitError(
                f"Name the manifest itself: {path} has {len(found)} of {abridge(MANIFEST_NAMES)}."
            )
        [path] = found
    listing = Listing(path)
    rows = ManifestRows(path, listing.problems)
    locate = functools.lru_cache(_RECENT_FILES)(functools.partial(_locate, path.parent))
    mixed: dict[_Condition, list[_Mixed]] = defaultdict(list)
    for number, row in rows:
        try:
            utterance = _utterance(row, locate, rows.decimal_comma)
            condition = _condition(row, rows.decimal_comma)
            clean = replace(utterance.audio, path=locate(row["clean"])) if row.get("clean") else None
            if condition is None and clean and not same_content(clean.path, utterance.audio.path):
                raise EvalkitError(
                    "it is listed without noise, but 'clean' names other audio. Name its noise."
                )
        except EvalkitError as error:
            listing.problems.append(f"Line {number}: {error}")
            continue
        if condition is None:
            listing.utterances.append(utterance)
        else:
            mixed[condition].append((utterance, clean))
    if mixed:
        _add_mixes(listing, mixed)
    return listing


def _locate(folder: Path, name: str) -> Path:
    name = name.replace("\\", "/")
    return Path(name).expanduser() if name.startswith("~/") else folder / name


def _utterance(row: Row, locate: Callable[[str], Path], decimal_comma: bool) -> Utterance:
    key, audio = row.get("id"), row.get("audio")
    if not key:
        raise EvalkitError("the id is empty.")
    if not audio or "\0" in audio:
        raise EvalkitError(f"'{key}' has a transcript but no audio.")
    path = locate(audio)
    source = AudioSource(path, _channel(row.get("channel")), *_span(row, path, decimal_comma))
    return Utterance(key, row.get("speaker", ""), tidy(row["text"]), source)


def _span(row: Row, audio: Path, decimal_comma: bool) -> tuple[float | None, float | None]:
    """The start and end that all of a row's times agree on."""
    start, offset, end, duration = (
        parse_number(row[column], column, decimal_comma=decimal_comma) if row.get(column) else None
        for column in ("start", "offset", "end", "duration")
    )
    if start is None:
        start = offset
    elif offset not in (None, start):
        raise EvalkitError(f"start {start:g} and offset {offset:g} differ. Keep one.")
    if duration is None or end == -1:
        return start, None if end == -1 else end
    if end is not None:
        if abs(end - (start or 0) - duration) > _TIME_TOLERANCE:
            raise EvalkitError(f"duration {duration:g} is not the time from {start or 0:g} to {end:g} s.")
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


def _channel(cell: str | None) -> int | None:
    if not cell:
        return None
    if match := _CHANNEL_NUMBER.fullmatch(cell):
        return int(match[1])
    if cell.lower() not in _SIDES:
        raise EvalkitError(f"channel '{cell}' is not A, B or a number counted from 0.")
    return _SIDES[cell.lower()]


def _condition(row: Row, decimal_comma: bool) -> _Condition | None:
    noise, snr = row.get("noise", ""), row.get("snr_db", "").lower()
    if noise.lower() in _NO_NOISE and snr and snr not in _NO_NOISE | _NO_NOISE_SNR:
        raise EvalkitError(f"the noise is '{noise}', but snr_db is {snr}. Leave snr_db empty.")
    if not (noise or snr or row.get("clean")) or noise.lower() in _NO_NOISE or snr in _NO_NOISE_SNR:
        return None
    if not snr:
        return noise or "unnamed", None
    return noise or "unnamed", parse_number(snr.removesuffix("db"), "snr_db", decimal_comma=decimal_comma)


def _add_mixes(listing: Listing, mixed: dict[_Condition, list[_Mixed]]) -> None:
    """Give the versions of one clean recording one id, so that the clean condition scores it once."""
    ids: dict[AudioSource, list[str]] = defaultdict(list)
    for utterance in listing.utterances:
        ids[utterance.audio].append(utterance.id)
    renamed = False
    for condition in sorted(mixed, key=lambda condition: (condition[0], -(condition[1] or 0))):
        utterances: list[Utterance] = []
        own_ids = {utterance.id for utterance, _ in mixed[condition]}
        for utterance, clean in sorted(mixed[condition], key=lambda pair: pair[0].id):
            if clean and utterance.id not in ids[clean]:
                if free := next((key for key in ids[clean] if key not in own_ids), None):
                    utterance, renamed = replace(utterance, id=free), True
                    own_ids.add(free)
                else:
                    ids[clean].append(utterance.id)
                    listing.utterances.append(replace(utterance, audio=clean))
            utterances.append(utterance)
        listing.ready_mixes.append(ReadyMix(*condition, utterances))
    texts = {utterance.id: utterance.text for utterance in listing.utterances}
    listing.problems += [
        f"'{utterance.id}' has one transcript in {mix.noise} and another in its clean version."
        for mix in listing.ready_mixes
        for utterance in mix.utterances
        if texts.get(utterance.id, utterance.text) != utterance.text
    ]
    if renamed:
        listing.notes.append("Rows that share a clean recording go by the id of the first of them.")
