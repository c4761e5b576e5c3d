"""The files of an enhancer's trained parts."""

import functools
import stat
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from evalkit.enhancers.spectral.stft import Framing
from evalkit.errors import EvalkitError
from evalkit.storage.files import atomic_path

FORMAT = 1
_within = functools.lru_cache(Path.joinpath)  # Joining takes a tenth as long as enhancing a second.


class ModelKind(NamedTuple):
    file: str
    description: str

    def locate(self, model: Path) -> tuple[Path, object]:
        """The file, given itself or its folder, and a value that changes when it is rewritten."""
        path = model.expanduser().absolute()
        try:
            if stat.S_ISDIR((status := path.stat()).st_mode):
                status = (path := _within(path, self.file)).stat()
        except OSError as error:
            raise EvalkitError(f"Cannot read {self.description} at {path}: {error.strerror}.") from None
        return path, (status.st_mtime_ns, status.st_size, status.st_ino)


def write_model(kind: ModelKind, folder: Path, framing: Framing, arrays: Mapping[str, np.ndarray]) -> None:
    with atomic_path(folder / kind.file) as scratch:
        np.savez(
            scratch,
            allow_pickle=False,
            format=FORMAT,
            rate=framing.rate,
            frame_length=framing.length,
            **arrays,
        )


def read_model[T](
    kind: ModelKind, path: Path, framing: Framing, build: Callable[[dict[str, np.ndarray]], T | None]
) -> T:
    """`build` makes the model from the file's arrays, or gives None if they are not such a model's."""
    try:
        with np.load(path) as stored:
            arrays = dict(stored)
        version, rate, length = (int(arrays.pop(name)) for name in ("format", "rate", "frame_length"))
        if version != FORMAT:
            raise EvalkitError(f"{path} has format {version}, not {FORMAT}. Train it again.")
        model = build(arrays)
    except OSError, EOFError, LookupError, TypeError, ValueError, zipfile.BadZipFile:
        model = None
    if model is None:
        raise EvalkitError(f"{path} is damaged, or is not {kind.description} from `evalkit train`.")
    if rate != framing.rate:
        raise EvalkitError(
            f"{path} was trained at {rate} Hz, but the audio is at {framing.rate} Hz. "
            f"Resample with rate={rate}, or train a model at {framing.rate} Hz."
        )
    if length != framing.length:
        raise EvalkitError(f"{path} was trained on frames of {length} samples, not {framing.length}.")
    return model
