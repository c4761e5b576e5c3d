"""Audio that programs write to their standard output. No shell is involved."""

import io
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

from evalkit.audio.headers import AudioInfo, probe, reading
from evalkit.audio.io import decode_bytes, lossless_wav
from evalkit.audio.media import Frames, decode_media
from evalkit.audio.source import AudioSource
from evalkit.audio.streams import TruncatedError
from evalkit.errors import EvalkitError
from evalkit.samples import Samples

Command = tuple[str, ...]

_PLAIN_FORMATS = (b"RIFF", b"RIFX", b"RF64", b"riff", b"NIST", b"FORM", b".snd")


@dataclass(frozen=True, slots=True, kw_only=True)
class PipedSource(AudioSource):
    """The output of commands that run in the folder `path`, each reading the one before."""

    commands: tuple[Command, ...]
    feed: AudioSource | None = None
    """Given to the first command as WAV."""
    inputs: tuple[Path, ...] | None = None
    """All the files that the commands read. None: unknown."""

    def __str__(self) -> str:
        return f"`{' | '.join(map(shlex.join, self.commands))}`"

    def files(self) -> tuple[Path, ...]:
        return self.inputs or ()

    @property
    def is_stamped(self) -> bool:
        return False

    def probe(self) -> AudioInfo:
        frames, rate = self.decode()
        return AudioInfo(rate, len(frames), frames.shape[1], seekable=False)

    def read(self) -> tuple[Samples, int]:
        return self.read_by_decoding()

    def decode(self) -> tuple[Frames, int]:
        stream = b""
        if self.feed:
            whole = self.feed == AudioSource(self.feed.path)
            stream = lossless_wav(*(self.feed.decode() if whole else self.feed.read()))
        else:
            self._refuse_truncated_inputs()
        for command in self.commands:
            stream = self._run(command, stream)
        name = f"the output of {self}"
        with reading(name):
            if stream.startswith(_PLAIN_FORMATS):
                return decode_bytes(stream)
            return decode_media(io.BytesIO(stream), name)

    def _refuse_truncated_inputs(self) -> None:
        """sox and ffmpeg convert what there is of a file, and succeed."""
        for file in self.files():
            try:
                probe(file)
            except TruncatedError:
                if "--ignore-length" not in self.commands[0]:
                    raise
            except EvalkitError:
                continue  # The command may know a format that evalkit does not.

    def _run(self, command: Command, stream: bytes) -> bytes:
        try:
            done = subprocess.run(command, input=stream, capture_output=True, cwd=self.path, check=False)
        except OSError as error:
            raise EvalkitError(f"Cannot run {command[0]} for {self}: {error.strerror}.") from None
        if done.returncode:
            last_words = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise EvalkitError(
                f"{self} failed: {command[0]} exited with {done.returncode}. {last_words}".strip()
            )
        return done.stdout
