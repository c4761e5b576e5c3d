"""Route the messages of evalkit and its Kaldi bridge to a handler for a while."""

import contextlib
import logging
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path


@contextlib.contextmanager
def capture_log(handler: logging.Handler) -> Iterator[None]:
    loggers = [logging.getLogger(name) for name in ("evalkit", "kaldi_bridge")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.addHandler(handler)
        logger.setLevel(min(logger.getEffectiveLevel(), logging.INFO))
    try:
        yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.removeHandler(handler)
            logger.setLevel(level)
        handler.close()


def listening(hear: Callable[[int, str], object]) -> contextlib.AbstractContextManager[None]:
    """`hear` gets the level and the text of each message in the block."""
    handler = logging.Handler(logging.INFO)
    handler.emit = lambda record: hear(record.levelno, record.getMessage())  # type: ignore[method-assign, assignment]
    return capture_log(handler)


@contextlib.contextmanager
def recording_log() -> Iterator[list[tuple[int, str]]]:
    """The list gets the level and the text of each message in the block."""
    messages: list[tuple[int, str]] = []
    with listening(lambda level, text: messages.append((level, text))):
        yield messages


@contextlib.contextmanager
def logging_to(path: Path, earlier: Iterable[tuple[int, str]] = ()) -> Iterator[None]:
    """Add to a log file as messages come, between lines that tell one attempt from the next.

    `earlier` are messages that were recorded before the file's folder was known.
    """
    file = _LogFile(path)
    with capture_log(file):
        file.note("A run starts.")
        for level, message in earlier:
            file.note(message, level)
        try:
            yield
        except BaseException as error:
            file.note(f"The run stopped before its end: {error!r}")
            raise
        file.note("The run has ended.")


class _LogFile(logging.FileHandler):
    def __init__(self, path: Path) -> None:
        super().__init__(path, encoding="utf-8")
        self.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))

    def note(self, message: str, level: int = logging.INFO) -> None:
        """For this file alone."""
        self.handle(logging.makeLogRecord({"msg": message, "levelname": logging.getLevelName(level)}))

    def handleError(self, record: logging.LogRecord) -> None:
        """On a full disk, closing the file reports it once. The default is a traceback for each message."""
