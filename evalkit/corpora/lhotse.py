"""Lhotse's manifests: cuts, or supervisions with their recordings. Lhotse itself is not needed."""

import glob
import json
import logging
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from evalkit.audio.source import AudioSource
from evalkit.audio.variants import ResampledSource
from evalkit.corpora.audio_entries import AudioEntries, PipeSettings, segment_of
from evalkit.corpora.lines import stream_lines, tidy
from evalkit.corpora.listing import Listing
from evalkit.corpora.records import Utterance
from evalkit.errors import EvalkitError, abridge

log = logging.getLogger(__name__)

_Record = Mapping[str, Any]


def list_lhotse(settings: PipeSettings, path: Path) -> Listing:
    path = _manifest_in(path) if path.is_dir() else path
    if "recordings" in path.name:
        path = _partner(path, "recordings", "supervisions")
    listing = Listing(path)
    reader = _Reader(AudioEntries(path.parent, settings.allow_commands), settings.channel)
    recordings = _recordings_beside(listing) if "supervisions" in path.name else None
    used = set()
    for record in _records(path):
        try:
            if recordings is None:
                listing.utterances += reader.cut(record)
            elif record["recording_id"] in recordings:
                used.add(record["recording_id"])
                listing.utterances.append(reader.supervision(record, recordings[record["recording_id"]]))
            else:
                raise EvalkitError(
                    f"it has a transcript but no audio: no recording '{record['recording_id']}'."
                )
        except EvalkitError as error:
            listing.problems.append(f"'{record['id']}': {error}")
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            listing.problems.append(
                f"'{record['id']}' is not as Lhotse writes it ({type(error).__name__}: {error})."
            )
    listing.match(recordings or (), used)
    return listing


def _manifest_in(folder: Path) -> Path:
    found = sorted(folder.glob("*supervisions*.json*")) or sorted(folder.glob("*cuts*.json*"))
    if len(found) != 1:
        names = abridge([file.name for file in found], 10) or "none"
        raise EvalkitError(f"Name one manifest of supervisions or cuts. {folder} has: {names}.")
    log.info("Reading %s.", found[0])
    return found[0]


def _partner(path: Path, own: str, other: str) -> Path:
    """The manifest of the other kind. Lhotse's names for eval2000 differ in their last part too."""
    same = path.with_name(path.name.replace(own, other))
    start = path.name.partition(own)[0] + other
    similar = sorted(path.parent.glob(f"{glob.escape(start)}*.json*"))
    # Beside other splits, such as recordings_train for supervisions_test, only `all` can be meant.
    fitting = [each for each in similar if "all" in re.split(r"[_.]", f"{each.name}.{path.name}")]
    if same.exists() or not fitting:
        return same
    if len(fitting) > 1:
        raise EvalkitError(
            f"Name the manifest of {other} to use: {abridge([each.name for each in fitting])}."
        )
    return fitting[0]


def _recordings_beside(listing: Listing) -> dict[str, _Record]:
    recordings = {}
    for record in _records(_partner(listing.origin, "supervisions", "recordings")):
        if record["id"] in recordings:
            listing.problems.append(f"Duplicate recording id '{record['id']}'.")
        recordings[record["id"]] = record
    return recordings


def _records(path: Path) -> Iterator[_Record]:
    lines = (line for line in stream_lines(path) if line.strip())
    try:
        for record in map(json.loads, lines) if ".jsonl" in path.suffixes else json.loads("".join(lines)):
            if not isinstance(record, dict) or not isinstance(record.get("id"), str | int):
                raise EvalkitError(f"{path} is not a Lhotse manifest: an entry has no id.")
            yield record
    except (json.JSONDecodeError, TypeError) as error:
        raise EvalkitError(f"{path} is not a Lhotse manifest in JSON or JSON Lines: {error}.") from None


def _listed(channels: int | list[int]) -> list[int]:
    return channels if isinstance(channels, list) else [channels]


def _channels_in_cut(supervision: _Record, cut: _Record) -> list[int]:
    """The channels of a cut on which a supervision is spoken."""
    held, spoken = _listed(cut["channel"]), _listed(supervision.get("channel", cut["channel"]))
    if common := [channel for channel in spoken if channel in held]:
        return common
    if any(channel in source["channels"] for source in cut["recording"]["sources"] for channel in spoken):
        raise EvalkitError(f"the cut lacks the channel of the supervision '{supervision['id']}'.")
    return held  # The channel was saved as a recording of its own, and so renumbered.


class _Reader:
    def __init__(self, entries: AudioEntries, channel: int | None) -> None:
        self._entries = entries
        self._channel = channel
        self._sources: dict[tuple[str, str], AudioSource] = {}

    def cut(self, cut: _Record) -> list[Utterance]:
        """One utterance for each supervision. A cut with just one keeps its own span and id."""
        if "recording" not in cut:
            raise EvalkitError(
                "only cuts of one recording can be read. Save others with save_audios() first."
            )
        supervisions = [{**entry, "channel": _channels_in_cut(entry, cut)} for entry in cut["supervisions"]]
        if not supervisions:
            raise EvalkitError("it has audio but no transcript.")
        for entry in supervisions:
            if entry["start"] < -0.01 or entry["start"] + entry["duration"] > cut["duration"] + 0.01:
                raise EvalkitError(f"the cut holds only a part of the supervision '{entry['id']}'.")
            entry["start"] = max(entry["start"] + cut["start"], 0.0)
        if len(supervisions) == 1:
            supervisions[0].update(id=cut["id"], start=cut["start"], duration=cut["duration"])
        return [self.supervision(entry, cut["recording"]) for entry in supervisions]

    def supervision(self, entry: _Record, recording: _Record) -> Utterance:
        if entry.get("text") is None:
            raise EvalkitError("it has audio but no transcript.")
        transforms = recording.get("transforms") or ()
        if changes := [each["name"] for each in transforms if each["name"] != "Resample"]:
            raise EvalkitError(
                f"Lhotse would apply {abridge(changes)}. Save the audio with save_audios() first."
            )
        start = float(entry["start"])
        audio = segment_of(self._source(recording, entry.get("channel", 0)), start, start + entry["duration"])
        if rates := tuple(int(each["kwargs"]["target_sampling_rate"]) for each in transforms):
            audio = ResampledSource(
                audio.path, audio.channel, audio.start, audio.end, original=audio.whole(), rates=rates
            )
        speaker = entry.get("speaker")
        return Utterance(
            str(entry["id"]), "" if speaker is None else str(speaker), tidy(entry["text"]), audio
        )

    def _source(self, recording: _Record, wanted: int | list[int]) -> AudioSource:
        channels = _listed(wanted)
        if len(channels) > 1 and self._channel not in channels:
            raise EvalkitError(f"it spans the channels {channels}. Choose one as corpus.channel.")
        channel = self._channel if len(channels) > 1 else channels[0]
        entry = next((entry for entry in recording["sources"] if channel in entry["channels"]), None)
        if entry is None:
            raise EvalkitError(f"the recording '{recording['id']}' has no channel {channel}.")
        kind, text = entry["type"], entry["source"]
        if kind not in ("file", "command"):
            raise EvalkitError(f"a source of type '{kind}' cannot be read. Save the audio as files first.")
        if (kind, text) not in self._sources:
            is_file = kind == "file"
            source = (
                AudioSource(self._entries.file(text))
                if is_file
                else self._entries.pipeline(text.rstrip("| "))
            )
            self._sources[kind, text] = source
        source = self._sources[kind, text]
        return replace(source, channel=entry["channels"].index(channel)) if source.channel is None else source
