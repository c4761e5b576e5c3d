"""A plain folder of audio, with a transcript beside each file or tables of transcripts."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from evalkit.audio.folders import AUDIO_SUFFIXES, audio_files, short_names, walk_files
from evalkit.audio.source import AudioSource
from evalkit.corpora.lines import read_keyed, tidy
from evalkit.corpora.listing import Listing
from evalkit.corpora.own import OwnSettings
from evalkit.corpora.records import Utterance
from evalkit.corpora.sidecars import read_sidecars
from evalkit.errors import EvalkitError
from evalkit.storage.files import read_text

SIDECAR_SUFFIXES = (".txt", ".lab")
TRANSCRIPT_TABLE = re.compile(
    r"(text|transcripts?|transcriptions?)(\.txt|\.tsv)?|.+\.trans\.txt", re.IGNORECASE
)
NOT_A_TRANSCRIPT = re.compile(r"readme|licen[cs]e|copying|notes?$|lexicon|lm_text", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class FolderSettings(OwnSettings):
    speakers: Literal["none", "folder", "prefix"] = "none"


def list_folder(settings: FolderSettings, folder: Path) -> Listing:
    listing = Listing(folder)
    ids, texts = scan_folder(folder, listing.problems)
    listing.match(ids.values(), texts)
    listing.utterances = [
        Utterance(key, speaker_by_place(file, folder, settings.speakers), texts[key], AudioSource(file))
        for file, key in ids.items()
        if key in texts
    ]
    return listing


def scan_folder(folder: Path, problems: list[str]) -> tuple[dict[Path, str], dict[str, str]]:
    """The id of each audio file, and the transcripts by id."""
    files = list(walk_files(folder))
    ids = short_names(audio_files(files), folder)
    if not ids:
        raise EvalkitError(f"There is no audio in {folder}.")
    try:
        return ids, _read_transcripts(files, ids, problems)
    except EvalkitError as error:
        problems.append(str(error))
        return ids, dict.fromkeys(ids.values(), "")


def _read_transcripts(files: list[Path], ids: dict[Path, str], problems: list[str]) -> dict[str, str]:
    by_place = {file.with_suffix(""): file for file in ids}

    def id_of(name: Path) -> str:
        bare = name.with_suffix("") if name.suffix.lower() in AUDIO_SUFFIXES else name
        audio = by_place.get(name) or by_place.get(bare)
        return ids[audio] if audio else bare.name

    found, audio_of = [], {}
    for file in files:
        is_sidecar = file.suffix.lower() in SIDECAR_SUFFIXES
        if is_sidecar and file.with_suffix("") in by_place:
            audio_of[file] = by_place[file.with_suffix("")]
        elif TRANSCRIPT_TABLE.fullmatch(file.name):
            table = read_keyed(file, problems)
            if any("\t" in text for text in table.values()):
                problems.append(f"{file} has more columns than a name and its words. Use corpus=manifest.")
            found += [(id_of(file.parent / name), text) for name, text in table.items()]
        elif is_sidecar and not NOT_A_TRANSCRIPT.match(file.stem):
            found.append((id_of(file.with_suffix("")), read_text(file)))
    found += [(ids[audio_of[file]], text) for file, text in read_sidecars(audio_of, problems).items()]
    texts: dict[str, str] = {}
    for key, text in found:
        if texts.setdefault(key, tidy(text)) != tidy(text):
            problems.append(f"'{key}' has two different transcripts.")
    return texts


def speaker_by_place(file: Path, folder: Path, rule: str) -> str:
    if rule == "prefix":
        return re.split("[-_]", file.stem)[0]
    if rule == "folder" and file.parent != folder:
        return file.parent.relative_to(folder).as_posix()
    return ""
