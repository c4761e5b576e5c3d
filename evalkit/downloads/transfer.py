"""Fetch one file, telling the user how far it has got."""

import itertools
import logging
import math
import time
from collections.abc import Iterator
from pathlib import Path

from kaldi_bridge.progress import reporting

log = logging.getLogger(__name__)

_CHUNK_BYTES = 1 << 16
_TIMEOUT_SECONDS = 30
_SECONDS_BETWEEN_REPORTS = 5


def download(url: str, path: Path) -> None:
    """Every failure, of the network or the disk, is an `OSError`."""
    import pooch

    progress = _Progress(url.rpartition("/")[2])
    pooch.HTTPDownloader(progressbar=progress, chunk_size=_CHUNK_BYTES, timeout=_TIMEOUT_SECONDS)(
        url, path, None
    )


class _Progress:
    """The progress bar that pooch expects. Without a `total`, the log says only how much has come."""

    def __init__(self, name: str) -> None:
        self.total = 0
        self._name = name
        self._received = 0
        self._reported = time.monotonic()
        self._chunks: Iterator[int] | None = None

    def update(self, count: int) -> None:
        self._received += count
        if self.total:
            title = f"Downloading {self._name} ({self.total / 1e6:.0f} MB)"
            self._chunks = self._chunks or reporting(
                title, itertools.count(), math.ceil(self.total / _CHUNK_BYTES)
            )
            next(self._chunks)
        elif time.monotonic() - self._reported >= _SECONDS_BETWEEN_REPORTS:
            self._reported = time.monotonic()
            log.info("%s: %.0f MB", self._name, self._received / 1e6)

    def reset(self) -> None:
        self._received = 0

    def close(self) -> None:
        log.info("%s: downloaded", self._name)
