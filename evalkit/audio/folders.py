"""Find the files below a folder, and name them."""

import filecmp
import logging
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from evalkit.errors import EvalkitError, abridge

log = logging.getLogger(__name__)


def _suffixes(names: str) -> frozenset[str]:
    return frozenset(f".{name}" for name in names.split())


_VIDEO_SUFFIXES = _suffixes("mp4 mov mkv webm 3gp avi")
AUDIO_SUFFIXES = _VIDEO_SUFFIXES | _suffixes(
    "wav flac sph wv1 wv2 ogg oga opus mp3 mp2 aif aiff aifc au w64 caf m4a m4b aac mka amr wv "
    "wma ac3 ape shn"
)
"""Of files that are read or, if they cannot be, refused by name."""
HEADERLESS_SUFFIXES = _suffixes("raw pcm adc")
_GIVING_WAY = _VIDEO_SUFFIXES | HEADERLESS_SUFFIXES
_DOCUMENT_SUFFIXES = _suffixes("txt lab phn wrd textgrid csv tsv json md pdf png jpg jpeg heic ark gz zip db")
_AUDIO_SIGNATURE = re.compile(
    rb"(RIF[FX]|RF64)....WAVE|FORM....AIF|....ftyp|fLaC|OggS|NIST_1A|ID3[\2-\4]|\.snd|caff|#!AMR|\x1aE\xdf\xa3",
    re.DOTALL,
)
_SIGNATURE_BYTES = 512


def walk_files(folder: Path) -> Iterator[Path]:
    """Every file below `folder`, in order. Links are followed, and hidden files are skipped."""
    visited = set()
    for parent, folders, files in os.walk(folder, onerror=_refuse, followlinks=True):
        real = os.path.realpath(parent)
        if real in visited:
            log.info("%s is a second way to %s, which is read once.", parent, real)
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        base = Path(parent)
        for name in sorted(files):
            file = base / name
            if "." not in name and not file.exists():
                raise EvalkitError(f"{file} is a broken link, perhaps to a folder. Mend or remove it.")
            if not name.startswith("."):
                yield file
            elif file.suffix.lower() in AUDIO_SUFFIXES and not name.startswith("._"):
                log.warning("%s is hidden, so it is not used.", file)


def _refuse(error: OSError) -> None:
    raise EvalkitError(f"Cannot read the folder {error.filename}: {error.strerror}.")


def audio_files(files: Iterable[Path], also: Iterable[str] = ()) -> list[Path]:
    """The files that are audio by their suffix or first bytes, or have one of the suffixes `also`.

    Videos and headerless files give way to audio of the same name. The log names them, and binary files
    of unknown kinds.
    """
    known = AUDIO_SUFFIXES.union(HEADERLESS_SUFFIXES, also)
    audio, unused = [], []
    for file in files:
        if (suffix := file.suffix.lower()) in known:
            audio.append(file)
        elif suffix not in _DOCUMENT_SUFFIXES:
            if _AUDIO_SIGNATURE.match(head := _first_bytes(file)):
                audio.append(file)
            elif b"\0" in head:
                unused.append(file)
    if lesser := {file for file in audio if file.suffix.lower() in _GIVING_WAY}:
        places = {file.with_suffix("") for file in audio if file not in lesser}
        doubles = {file for file in lesser if file.with_suffix("") in places}
        audio, unused = [file for file in audio if file not in doubles], unused + sorted(doubles)
    if unused:
        log.warning("These files are not taken as audio: %s.", abridge([str(file) for file in unused]))
    return audio


def _first_bytes(file: Path) -> bytes:
    try:
        if not file.stat().st_size:  # Opening a pipe would block.
            return b""
        with file.open("rb") as stream:
            return stream.read(_SIGNATURE_BYTES)
    except OSError as error:
        raise EvalkitError(f"Cannot read {file}: {error.strerror}.") from None


def by_stem(files: Iterable[Path], originals: Sequence[str], problems: list[str]) -> dict[str, Path]:
    """One file for each stem. `originals` are the corpus's own suffixes, which go before conversions.

    It is a problem if that leaves several files that differ.
    """
    groups = defaultdict(list)
    for file in files:
        groups[file.stem.lower()].append(file)
    chosen, unused = {}, []
    for group in groups.values():
        stem = group[0].stem
        chosen[stem] = group[0]
        if len(group) == 1:
            continue
        by_format = ([file for file in group if file.suffix.lower() == suffix] for suffix in originals)
        first, *others = next(filter(None, by_format), group)
        if not all(same_content(first, other) for other in others):
            problems.append(f"'{stem}' could be any of {abridge([*map(str, (first, *others))])}. Keep one.")
        chosen[stem] = first
        unused += [str(file) for file in group if file != first]
    if unused:
        log.info("Other files of the same names are used in place of %s.", abridge(unused))
    return chosen


def same_content(first: Path, second: Path) -> bool:
    try:
        return filecmp.cmp(first, second, shallow=False)
    except OSError:
        return False


def short_names(files: Iterable[Path], folder: Path) -> dict[Path, str]:
    """Each file's stem or, if a stem recurs in another subfolder, each file's path from `folder`."""
    names = {file: file.relative_to(folder).with_suffix("") for file in files}
    stems = Counter(name.name.lower() for name in set(names.values()))
    recurring = max(stems.values(), default=0) > 1
    return {file: name.as_posix() if recurring else name.name for file, name in names.items()}
