"""The file in which a folder says what evalkit wrote there."""

import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path

from evalkit.storage.trees import is_inside

RECORD = ".evalkit"
CACHED = "cached files"
"""The purpose of a model's or a download's folder, which has a record only once it is finished."""
_CONTENTS = ".contents"
"""What evalkit 0.2 called that record."""

type Digests = dict[str, str | None]
"""By file name. None for a file that evalkit wrote but took no digest of: it may have been edited."""


@dataclass(frozen=True)
class Record:
    purpose: str | None
    """What the folder holds, such as `results`. None if the record is damaged."""
    files: Digests | None = None
    """None if it lists none: it is damaged, or evalkit 0.2 wrote it."""
    keys: dict[str, str] = field(default_factory=dict)
    """By file name: what a file that is slow to make was made from."""
    stamps: dict[str, tuple[int, int]] = field(default_factory=dict)
    """By file name: the size, and the time in nanoseconds, at which its digest need not be taken again."""

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=1, sort_keys=True) + "\n"


def read_record(folder: Path) -> Record | None:
    """Folders are passed around, so a name that leads out of the folder is not believed."""
    if not (folder / RECORD).is_file():
        return _first_format(folder / _CONTENTS) if (folder / _CONTENTS).is_file() else None
    text = (folder / RECORD).read_text(encoding="utf-8", errors="replace").strip()
    if re.fullmatch("[a-z ]+", text):
        return Record(text)
    import pydantic  # Slow to import, and `evalkit score` never gets here.

    try:
        record = pydantic.TypeAdapter(Record).validate_python(json.loads(text))
    except ValueError:
        return Record(None)
    files = record.files and {name: digest for name, digest in record.files.items() if is_inside(name)}
    return Record(record.purpose, files, record.keys, record.stamps)


def _first_format(path: Path) -> Record:
    try:
        listed = json.loads(path.read_bytes()).items()
        stamps = {name: (size, time) for name, (size, time, _) in listed}
        return Record(CACHED, {name: entry[2] for name, entry in listed}, stamps=stamps)
    except ValueError, TypeError, AttributeError:
        return Record(None)
