"""A full disk stops a run: every later cell would fail as well."""

import contextlib
import errno
import os
import signal
import tempfile
from collections.abc import Iterator
from pathlib import Path

from evalkit.errors import EvalkitError
from kaldi_bridge import KaldiError

_SIGNS = (*map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)), str(signal.strsignal(signal.SIGXFSZ)))


def lacks_room(error: Exception) -> bool:
    """By its words, which are all that is left of an error from Kaldi or from another host."""
    return any(sign in str(error) for sign in _SIGNS)


@contextlib.contextmanager
def explaining_full_disk(out: Path | None, cache: Path) -> Iterator[None]:
    try:
        yield
    except (EvalkitError, KaldiError, OSError) as error:
        if not lacks_room(error):
            raise
        raise EvalkitError(
            f"A disk is full, or a quota or limit is reached: {error}\n"
            f"A run writes to {out or 'runs/'}, to the cache in {cache} and to "
            f"{tempfile.gettempdir()}. Make room (see `evalkit cache`), and the same run goes on from here."
        ) from None
