"""Speech in memory as a corpus. It is written out as a manifest, which workers on any host can then read."""

import contextlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from numbers import Real
from pathlib import Path
from typing import Any

from evalkit.audio.io import write_audio
from evalkit.errors import EvalkitError, naming
from evalkit.samples import check_samples
from evalkit.storage.held_folders import held_folder

type Rows = Iterable[Mapping[str, Any]]

_TITLE = "Speech in memory"


def in_memory(settings: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Rows]]:
    """A run's settings without any speech that they hold, and that speech by option: `root` or `train`."""
    corpus = settings.get("corpus")
    options = dict(corpus) if isinstance(corpus, Mapping) else {"root": corpus}
    speech: dict[str, Any] = {
        key: options.pop(key) for key in ("root", "train") if _holds_rows(options.get(key))
    }
    if not speech:
        return dict(settings), {}
    if options.setdefault("name", "manifest") != "manifest":
        raise EvalkitError(
            f"Speech in memory has the columns of a manifest. Leave out name={options['name']!r}."
        )
    if "root" in speech:
        options.setdefault("title", _TITLE)
    return {**settings, "corpus": options}, speech


@contextlib.contextmanager
def stored_for_now(speech: Mapping[str, Rows], cache: Path) -> Iterator[dict[str, str]]:
    """The path of a manifest for each part, in a folder of the cache that goes when the block ends."""
    if not speech:
        yield {}
        return
    cache.mkdir(parents=True, exist_ok=True)
    with held_folder(cache) as folder:
        yield {key: str(_write(rows, folder / f"{key}-in-memory")) for key, rows in speech.items()}


def _holds_rows(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | os.PathLike | Mapping)


def _write(rows: Any, folder: Path) -> Path:
    folder.mkdir()
    with (folder / "manifest.jsonl").open("w", encoding="utf-8") as manifest:
        for number, row in enumerate(rows.to_dict("records") if hasattr(rows, "iterrows") else rows):
            if not isinstance(row, Mapping) or not {"audio", "text"} <= row.keys():
                raise EvalkitError(f"{_TITLE}: row {number} must be a mapping with audio, rate and text.")
            cells = {"id": number, **row}
            rate = cells.pop("rate", None)
            with naming(f"{_TITLE}, utterance {cells['id']}"):
                for column in cells.keys() & {"audio", "clean"}:
                    cells[column] = _audio_file(cells[column], rate, folder / f"{number}-{column}.wav")
            print(json.dumps(cells, default=str), file=manifest)
    return folder / "manifest.jsonl"


def _audio_file(audio: Any, rate: Any, path: Path) -> object:
    if isinstance(audio, str | os.PathLike):
        return Path(audio).absolute()
    if audio is None or isinstance(audio, float):  # A DataFrame has NaN in an empty cell.
        return None
    if isinstance(audio, Mapping):  # As in Hugging Face's datasets.
        audio, rate = audio.get("array"), audio.get("sampling_rate", rate)
    if not isinstance(rate, Real) or not float(rate) >= 1 or rate % 1:
        raise EvalkitError(f"its `rate` must be the sample rate in whole hertz, not {rate!r}.")
    write_audio(path, check_samples(audio), int(float(rate)))
    return path
