"""A Kaldi data directory, sorted or not."""

import logging
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from evalkit.audio.source import AudioSource
from evalkit.corpora.audio_entries import AudioEntries, PipeSettings, segment_of
from evalkit.corpora.hub5 import CHANNELS
from evalkit.corpora.lines import parse_number, read_keyed, tidy
from evalkit.corpora.listing import KALDI_OVERSHOOT, Listing
from evalkit.corpora.records import Hub5References, Utterance
from evalkit.errors import EvalkitError, abridge

log = logging.getLogger(__name__)

_ARCHIVE_ENTRY = re.compile(r".+\.ark:\d+")


def list_kaldi(settings: PipeSettings, folder: Path) -> Listing:
    if missing := [name for name in ("wav.scp", "text") if not (folder / name).is_file()]:
        raise EvalkitError(f"{folder} is not a Kaldi data directory: it has no {' and no '.join(missing)}.")
    listing = Listing(folder, overshoot=KALDI_OVERSHOOT)
    entries = read_keyed(folder / "wav.scp", listing.problems)
    recordings = _recordings(entries, AudioEntries(folder, settings.allow_commands), listing)
    table = folder / "reco2file_and_channel"
    sides = read_keyed(table, listing.problems) if table.exists() else {key: f"{key} A" for key in recordings}
    recordings |= _sides_of_calls(recordings, sides)
    texts = read_keyed(folder / "text", listing.problems)
    segmented = (folder / "segments").exists()
    segments = (
        read_keyed(folder / "segments", listing.problems) if segmented else {key: key for key in entries}
    )
    speakers = _speakers(folder, listing)
    if speakers is not None:
        strays = sorted(speakers.keys() - segments.keys() - texts.keys())
        listing.problems += [f"'{key}' has a speaker but no audio or transcript." for key in strays]
    recording_of = {}
    for key in listing.match(segments, texts):
        recording, *span = segments[key].split() or [""]
        recording_of[key] = recording
        try:
            if recording not in entries:
                raise EvalkitError(f"its recording '{recording}' is not in wav.scp.")
            if speakers is not None and not speakers.get(key):
                raise EvalkitError("it has no speaker, though other utterances have.")
            if recording in recordings:
                audio = _segment(recordings[recording], span) if segmented else recordings[recording]
                listing.utterances.append(
                    Utterance(key, speakers[key] if speakers else "", tidy(texts[key]), audio)
                )
        except EvalkitError as error:
            listing.problems.append(f"'{key}': {error}")
    if segmented and (unused := sorted(entries.keys() - set(recording_of.values()))):
        log.warning("%s: these recordings have no segments, and are not used: %s.", folder, abridge(unused))
    if all((folder / name).exists() for name in ("stm", "glm")):
        _add_references(listing, recordings, recording_of, sides)
    elif (folder / "stm").exists():
        log.warning("%s has no glm beside it, so `text` is the reference.", folder / "stm")
    return listing


def _sides_of_calls(recordings: dict[str, AudioSource], sides: dict[str, str]) -> dict[str, AudioSource]:
    """The recordings that are different sides of the same audio, each with the channel of its side."""
    calls: dict[object, dict[str, int]] = defaultdict(dict)
    for key, recording in recordings.items():
        match sides.get(key, "").split():
            case [call, side] if recording.channel is None and side.upper() in CHANNELS:
                calls[call, recording][key] = CHANNELS[side.upper()]
    return {
        key: replace(recordings[key], channel=channel)
        for channels in calls.values()
        if len(set(channels.values())) > 1
        for key, channel in channels.items()
    }


def _recordings(entries: dict[str, str], reader: AudioEntries, listing: Listing) -> dict[str, AudioSource]:
    recordings = {}
    for key, entry in entries.items():
        try:
            if not entry or "\0" in entry:
                raise EvalkitError("it names no file.")
            if _ARCHIVE_ENTRY.fullmatch(entry):
                raise EvalkitError("audio within an archive cannot be read. Extract it with wav-copy.")
            is_pipe = entry.endswith("|")
            recordings[key] = reader.pipeline(entry[:-1]) if is_pipe else AudioSource(reader.file(entry))
        except EvalkitError as error:
            listing.problems.append(f"'{key}' in wav.scp: {error}")
    return recordings


def _speakers(folder: Path, listing: Listing) -> dict[str, str] | None:
    if (folder / "utt2spk").exists():
        return read_keyed(folder / "utt2spk", listing.problems)
    if (folder / "spk2utt").exists():
        table = read_keyed(folder / "spk2utt", listing.problems)
        speakers: dict[str, str] = {}
        for key, speaker in ((key, speaker) for speaker, keys in table.items() for key in keys.split()):
            if speakers.setdefault(key, speaker) != speaker:
                listing.problems.append(f"'{key}' has two speakers in spk2utt.")
        return speakers
    return None


def _segment(recording: AudioSource, fields: list[str]) -> AudioSource:
    if len(fields) not in (2, 3):
        raise EvalkitError("its line in segments is not 'utterance recording start end [channel]'.")
    start, end, *channel = (parse_number(field, "in segments,") for field in fields)
    if channel and recording.channel is None and channel[0].is_integer():
        recording = replace(recording, channel=int(channel[0]))
    elif channel and channel[0] not in (0, recording.channel):
        raise EvalkitError(f"its recording has no channel {fields[2]}.")
    return segment_of(recording, start, None if end == -1 else end)


def _add_references(
    listing: Listing, recordings: dict[str, AudioSource], recording_of: dict[str, str], sides: dict[str, str]
) -> None:
    """Kaldi's eval2000 and its like keep NIST's files beside their own."""
    places = {}
    for utterance in listing.utterances:
        recording = recording_of[utterance.id]
        match sides.get(recording, "").split():
            case [file, channel]:
                start = (utterance.audio.start or 0.0) - (recordings[recording].start or 0.0)
                places[utterance.id] = (file, channel, start)
            case _:
                listing.problems.append(f"'{recording}' has no file and channel in reco2file_and_channel.")
    listing.hub5 = Hub5References(listing.origin / "stm", listing.origin / "glm", places)
