"""Find evalkit's files in a folder whose record does not list them, as in every folder of evalkit 0.2.

Only a report's files and the cells can be shown to be unedited. The rest get no digest, which means that
they are set aside and not deleted.
"""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from evalkit.storage.digests import digest, file_digest
from evalkit.storage.record import RECORD, Digests, Record, read_record
from evalkit.storage.trees import is_inside

REPORT_LEDGER = ".report.json"
_EXPORTS = ("mixtures", "enhanced audio", "audio", "features")
_EXPORTED = ("text", "utt2spk", "spk2utt", "utt2id")
_EXPORTED_AUDIO = ("wav.scp", "utt2dur", "manifest.jsonl")
_EXPORTED_FEATURES = ("feats.ark", "feats.scp", "utt2num_frames")
_LONGEST_CTM_STEM = 100

type _Found = Iterator[tuple[Path, str | None]]


def unlisted_files(folder: Path, purpose: str) -> Digests:
    searches = [_report(folder)]
    if purpose in ("results", "archive"):
        searches += [_cells(folder), _run(folder)]
    elif purpose in _EXPORTS:
        searches += [_export(folder, record.parent, purpose) for record in folder.rglob(RECORD)]
    elif purpose == "alignments":
        searches += [_unproven(*folder.glob(f"*.*.{level}.ctm")) for level in ("words", "states")]
    found: Digests = {}
    for search in searches:
        # A list that is missing or damaged names no more files.
        with contextlib.suppress(OSError, ValueError, TypeError, KeyError, AttributeError):
            for path, proof in search:
                if is_inside(name := path.relative_to(folder).as_posix()) and path.is_file():
                    found[name] = proof
    return found


def _unproven(*paths: Path) -> _Found:
    return ((path, None) for path in paths)


def _report(folder: Path) -> _Found:
    for name, entry in json.loads((folder / REPORT_LEDGER).read_bytes()).items():
        yield folder / name, str(entry["digest"])
    yield folder / REPORT_LEDGER, file_digest(folder / REPORT_LEDGER)


def _cells(folder: Path) -> _Found:
    for path in folder.glob("cells/*.json"):
        if digest(path.read_text(encoding="utf-8", errors="replace")) == path.stem:
            yield path, file_digest(path)


def _run(folder: Path) -> _Found:
    run = json.loads((folder / "run.json").read_bytes())
    yield from _unproven(folder / "run.json", folder / "config.yaml", folder / "counts.jsonl.xz")
    yield from _unproven(*(folder / clip["audio"] for each in run["examples"] for clip in each["clips"]))
    stems = {
        ".".join(quote(each["name"], safe="") for each in (enhancer, recognizer))[:_LONGEST_CTM_STEM]
        for enhancer in run["enhancers"]
        for recognizer in run["recognizers"]
    }
    yield from _unproven(
        *(path for path in folder.glob("ctm/*/**/*.ctm") if path.stem[:_LONGEST_CTM_STEM] in stems)
    )


def _export(top: Path, folder: Path, purpose: str) -> _Found:
    """Each Kaldi data directory of a tree had a record of its own."""
    if read_record(folder) != Record(purpose):
        return
    if folder != top:
        yield folder / RECORD, file_digest(folder / RECORD)
    tables = _EXPORTED_FEATURES if purpose == "features" else _EXPORTED_AUDIO
    yield from _unproven(*(folder / name for name in (*_EXPORTED, *tables)))
    for line in (folder / "manifest.jsonl").read_bytes().splitlines():
        yield folder / json.loads(line)["audio"], None
