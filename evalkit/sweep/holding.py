"""Hold outputs of users' enhancers until a run ends, when the results say which of them the report plays.

Such code may be slow, or give other audio the next time. What has no room here is made again.
"""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from evalkit.enhancers.enhancer import Enhancer
from evalkit.enhancers.protocol import Processed
from evalkit.samples import Samples
from evalkit.storage.digests import digest
from evalkit.storage.files import atomic_path

MOST_BYTES = 2**30


@dataclass(frozen=True)
class Holding:
    folder: Path
    bytes_each: float = 0
    """The room for an output, on average."""

    def hold(self, place: str, enhancer: Enhancer, outputs: Mapping[str, Processed], ids: list[str]) -> None:
        room = self.bytes_each * len(ids) if enhancer.waveform.is_opaque else 0
        for id in ids if room else ():
            if (samples := outputs[id].samples.astype(np.float32, copy=False)).nbytes <= room:
                room -= samples.nbytes
                with contextlib.suppress(OSError), atomic_path(self._path(place, enhancer, id)) as scratch:
                    samples.tofile(scratch)

    def held(self, place: str, enhancer: Enhancer, id: str) -> Samples | None:
        path = self._path(place, enhancer, id)
        return np.fromfile(path, np.float32) if path.exists() else None

    def _path(self, place: str, enhancer: Enhancer, id: str) -> Path:
        return self.folder / digest(place, enhancer.info.name, enhancer.info.noise_estimate, id)
