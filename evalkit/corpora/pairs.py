"""A folder of noisy audio, with its clean versions and transcripts matched by file name."""

import logging
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Annotated, Literal

from pydantic import Field

from evalkit.audio.folders import audio_files, short_names, walk_files
from evalkit.audio.headers import probe
from evalkit.audio.partners import Partners, words_of
from evalkit.audio.source import AudioSource
from evalkit.corpora.folder import NOT_A_TRANSCRIPT, SIDECAR_SUFFIXES, TRANSCRIPT_TABLE, speaker_by_place
from evalkit.corpora.lines import read_keyed, tidy
from evalkit.corpora.listing import Listing, check_listing
from evalkit.corpora.own import completed, name_of, wordless_notes
from evalkit.corpora.pair_names import bare_name, condition_in, read_log, speaker_in
from evalkit.corpora.ready_mixes import Mixed, NoiseAndSnr, add_mixes
from evalkit.corpora.records import Corpus, CorpusSettings, Utterance
from evalkit.corpora.sidecars import read_sidecars
from evalkit.errors import MOST_TO_MEND, EvalkitError, abridge
from evalkit.locations import existing

log = logging.getLogger(__name__)

_ROUNDING_SECONDS = 0.001
_NOISY_FOLDER = re.compile(r"noisy(_testset.*)?")
_CLEAN_FOLDER = re.compile(r"clean(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class PairsSettings(CorpusSettings):
    clean: Path | None = None
    text: Path | None = None
    log: Path | None = None
    speakers: Literal["auto", "none", "folder", "prefix"] = "auto"
    title: str | None = None
    channel: Annotated[int, Field(ge=0)] | None = None


class FaultyPairsError(EvalkitError):
    """It holds the noisy speech, so that the faults of other folders can be told in the same message."""

    title = ""
    utterances: Sequence[Utterance] = ()


def read_pairs(settings: PairsSettings, root: Path, cache: Path) -> Corpus:
    noisy, settings = _unpacked(root, settings)
    ids, listing = short_names(_audio_in(noisy), noisy), Listing(noisy)
    places = {file: file.relative_to(noisy) for file in ids}
    if inside := {
        part for each in places.values() for part in each.parent.parts if _CLEAN_FOLDER.match(part)
    }:
        raise EvalkitError(
            f"{noisy} holds a folder '{min(inside)}'. corpus.root must hold the noisy audio alone."
        )
    cleans = _clean_versions(places, settings.clean, listing.problems) if settings.clean else {}
    texts = _transcripts(places, settings.text, bool(cleans), listing.problems) if settings.text else {}
    logged = _logged(ids, noisy, settings.log, listing)
    mixed: dict[NoiseAndSnr, list[Mixed]] = defaultdict(list)
    for file, id in ids.items():
        is_named = settings.speakers == "auto"
        speaker = speaker_in(file) if is_named else speaker_by_place(file, noisy, settings.speakers)
        clean = cleans.get(file)
        place = clean.relative_to(settings.clean) if clean and settings.clean else None
        mixed[logged.get(file) or condition_in(places[file], place)].append(
            (
                Utterance(id, speaker, texts.get(file, ""), AudioSource(file)),
                AudioSource(clean) if clean else None,
            )
        )
    add_mixes(listing, mixed)
    title = settings.title or name_of(root)
    try:
        test_set = check_listing(completed(listing, settings.channel), cache, title)
    except EvalkitError as error:
        faulty = FaultyPairsError(error)
        faulty.title, faulty.utterances = (
            title,
            [utterance for versions in mixed.values() for utterance, _ in versions],
        )
        raise faulty from None
    notes = listing.notes + (wordless_notes([test_set]) if texts else [])
    return Corpus(settings.name, title, [test_set], notes=notes, is_transcribed=bool(texts), as_shipped=True)


def _unpacked(root: Path, settings: PairsSettings) -> tuple[Path, PairsSettings]:
    """The noisy folder and the others. `root` may hold them all, as VoiceBank-DEMAND and DNS are shipped."""
    if not root.is_dir():
        raise EvalkitError(f"corpus.root: {root} is not a folder. For a list of files, use corpus=manifest.")
    given = {
        key: existing(path, f"corpus.{key}")
        for key in ("clean", "text", "log")
        if (path := vars(settings)[key])
    }
    folders = {each.name.lower(): each for each in sorted(root.iterdir()) if each.is_dir()}
    names = [
        name
        for name in folders
        if _NOISY_FOLDER.fullmatch(name)
        or (name.startswith("noisy") and name.replace("noisy", "clean") in folders)
    ]
    if len(names := [name for name in names if "test" in name] or names) > 1:
        raise EvalkitError(f"{root} holds {abridge(names)}. Name one as corpus.root, with its corpus.clean.")
    noisy = folders[names[0]] if names else root
    for name in names:
        log.info("The noisy audio is taken to be %s.", noisy)
        beside = {"clean": [name.replace("noisy", "clean")], "text": ["testset_txt", "txt", "text"]}
        for key, choices in beside.items():
            if key not in given and (found := next(filter(None, map(folders.get, choices)), None)):
                log.info("corpus.%s is taken to be %s.", key, given.setdefault(key, found))
    if "clean" in given and given["clean"].resolve().is_relative_to(noisy.resolve()):
        raise EvalkitError(f"corpus.clean lies in {noisy}, which must hold the noisy audio alone.")
    return noisy, replace(settings, **given)  # type: ignore[arg-type]


def _audio_in(folder: Path) -> list[Path]:
    if not (files := audio_files(walk_files(folder))):
        raise EvalkitError(f"There is no audio in {folder}.")
    return files


def _partners(
    places: Mapping[Path, PurePath], others: Sequence[PurePath], kind: str, problems: list[str]
) -> tuple[dict[Path, PurePath], list[str]]:
    """Each noisy file's one among `others`, and those of `others` that no file claims."""
    partners = Partners((each, each) for each in others)
    found = _without_borrowed({file: partners.of(place) for file, place in places.items()}, places, others)
    if lacking := [str(places[file]) for file, each in found.items() if not each]:
        problems.append(f"Noisy files without {kind} ({len(lacking):,}): {abridge(lacking, MOST_TO_MEND)}.")
    problems += [
        f"{places[file]} could have any of these as {kind}: {abridge([*map(str, each)])}. Keep one."
        for file, each in found.items()
        if len(each) > 1
    ]
    claimed = {other for each in found.values() for other in each}
    unclaimed = [str(each) for each in others if each not in claimed]
    return {file: each[0] for file, each in found.items() if len(each) == 1}, unclaimed


def _without_borrowed(
    found: Mapping[Path, list[PurePath]], places: Mapping[Path, PurePath], others: Sequence[PurePath]
) -> dict[Path, list[PurePath]]:
    """A file without a partner may fit another's: `bob/1` fits `ann/1`, and `call_2` fits `call`."""
    ours, theirs = (
        {part for each in side for part in each.parent.parts} for side in (places.values(), others)
    )
    shared = ours & theirs
    exact = {
        other for file, own in found.items() for other in own if words_of(other) == words_of(places[file])
    }
    return {
        file: [
            other
            for other in own
            if shared.isdisjoint({*other.parent.parts} ^ {*places[file].parent.parts})
            and (other not in exact or words_of(other) == words_of(places[file]))
        ]
        for file, own in found.items()
    }


def _clean_versions(places: Mapping[Path, PurePath], folder: Path, problems: list[str]) -> dict[Path, Path]:
    others = [file.relative_to(folder) for file in _audio_in(folder)]
    found, unclaimed = _partners(places, others, "a clean version", problems)
    if unclaimed:
        problems.append(
            f"Clean files without a noisy one ({len(unclaimed):,}): {abridge(unclaimed, MOST_TO_MEND)}."
        )
    unequal = []
    for file, clean in found.items():
        try:
            seconds = probe(file).seconds, probe(folder / clean).seconds
        except EvalkitError:
            continue  # The check of the audio reports it.
        if abs(seconds[0] - seconds[1]) > _ROUNDING_SECONDS:
            unequal.append(f"{places[file]} ({seconds[0]:.3f} s; clean {seconds[1]:.3f} s)")
    if unequal:
        problems.append(f"Pairs of unequal length ({len(unequal):,}): {abridge(unequal, MOST_TO_MEND)}.")
    return {file: folder / clean for file, clean in found.items()}


def _transcripts(
    places: Mapping[Path, PurePath], source: Path, has_clean: bool, problems: list[str]
) -> dict[Path, str]:
    """`source` is a table of names and words, or a folder of such tables or of a file for each utterance."""
    listed: dict[str, str] = {}
    files = []
    for file in walk_files(source) if source.is_dir() else [source]:
        if file == source or TRANSCRIPT_TABLE.fullmatch(file.name):
            read_keyed(file, problems, listed)
        elif file.suffix.lower() in SIDECAR_SUFFIXES and not NOT_A_TRANSCRIPT.match(file.stem):
            files.append(file.relative_to(source))
    if any("\t" in text for text in listed.values()):
        problems.append(f"{source} has more columns than a name and its words. Use corpus=manifest.")
    texts = {PurePath(f"{bare_name(name)}.line"): text for name, text in listed.items()}
    found, unclaimed = _partners(places, [*files, *texts], "a transcript", problems)
    if names := abridge([each.removesuffix(".line") for each in unclaimed], MOST_TO_MEND):
        message = f"Transcripts without audio ({len(unclaimed):,}): {names}."
        # The clean files show that no noisy one is missing, and VCTK's transcripts are more than any test's.
        if has_clean:
            log.warning("%s", message)
        else:
            problems.append(message)
    audio_of = {source / name: file for file, name in found.items() if name not in texts}
    texts |= {file.relative_to(source): text for file, text in read_sidecars(audio_of, problems).items()}
    return {file: tidy(texts[name]) for file, name in found.items()}


def _logged(
    ids: Mapping[Path, str], noisy: Path, given: Path | None, listing: Listing
) -> dict[Path, NoiseAndSnr]:
    """By the log that is given, or else by one beside the folder that lists its files."""
    beside = (
        path for pattern in ("log*.txt", "log*/log*.txt") for path in sorted(noisy.parent.glob(pattern))
    )
    for path in [given] if given else beside:
        problems: list[str] = []
        try:
            entries = read_log(path, problems)
        except EvalkitError as error:
            entries, problems = {}, [str(error)]
        found = {file: entries[id.casefold()] for file, id in ids.items() if id.casefold() in entries}
        if lacking := [id for file, id in ids.items() if file not in found]:
            problems.append(
                f"Noisy files that {path} lacks ({len(lacking):,}): {abridge(lacking, MOST_TO_MEND)}."
            )
        if given or found:
            listing.problems += problems
            listing.notes.append(f"Noises and SNRs are those of {path.name}.")
            return found
    return {}
