"""Checksums of downloads. GitHub's archives are not stable byte for byte, so their contents are summed."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from evalkit.audio.folders import AUDIO_SUFFIXES
from evalkit.audio.io import read_audio


def md5(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def git_blob(path: Path) -> str:
    content = path.read_bytes()
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()


def contents(folder: Path, patterns: Sequence[str]) -> str:
    """A digest of the matching files that does not depend on how audio is encoded or lines end."""
    total = hashlib.sha256()
    files = {
        file.relative_to(folder).with_suffix("").as_posix(): file for p in patterns for file in folder.glob(p)
    }
    for name, file in sorted(files.items()):
        is_audio = file.suffix in AUDIO_SUFFIXES
        content = (
            read_audio(file)[0].astype("<f4").tobytes() if is_audio else b" ".join(file.read_bytes().split())
        )
        total.update(name.encode() + hashlib.sha256(content).digest())
    return total.hexdigest()
