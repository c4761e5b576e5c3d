"""A user's function, class or command as a recogniser."""

import functools
from dataclasses import dataclass
from pathlib import Path

from evalkit.audio.resample import resample
from evalkit.errors import EvalkitError
from evalkit.execution.plugins.plugin import Plugin
from evalkit.measures.transcript import Transcript
from evalkit.recognizers.pretrained import waveforms
from evalkit.recognizers.protocol import Speech
from evalkit.storage.digests import digest, file_digest, folder_digest


@dataclass(frozen=True)
class ExternalRecognizer(Plugin):
    """`transcribe(samples, rate)` returns a string. A command prints them, or writes {output}."""

    depends_on: tuple[Path, ...] | None = None
    """The files and folders that decide its words, besides its code. None: unknown, so nothing is reused."""

    _PRODUCT = "text"

    def check(self) -> None:
        super().check()
        _ = self.fingerprint

    @functools.cached_property
    def fingerprint(self) -> str:
        if self.depends_on is None:
            return self.token
        contents = []
        for path in [
            *(self.working_folder / path.expanduser() for path in self.depends_on),
            *self.profile.files,
        ]:
            if not path.exists():
                raise EvalkitError(f"depends_on names {path}, which does not exist.")
            contents.append(folder_digest(path) if path.is_dir() else file_digest(path))
        function = self._pickled_function and self._pickled_function.data
        settings = self.parameters, self.rate, self.bits, self.keeps_state
        return digest(self.target, function, self.command, settings, contents)

    def recognize(self, speech: Speech, timed: bool = False) -> dict[str, Transcript]:
        rate = self.rate or self.profile.sample_rate or speech.rate
        transcripts = {}
        for id, samples in waveforms(speech).items():
            try:
                reply = self._call_isolated(resample(samples, speech.rate, rate), rate, None, id)
            except EvalkitError as error:
                raise EvalkitError(f"utterance {id}: {error}") from None
            transcripts[id] = Transcript(tuple(reply.output.split()))
        return transcripts
