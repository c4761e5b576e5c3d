"""A user's function, class or command as a recogniser."""

from dataclasses import dataclass
from typing import Any

from evalkit.config.presets import parse_plugin
from evalkit.errors import naming
from evalkit.execution.plugins.plugin import Plugin
from evalkit.measures.transcript import Transcript
from evalkit.recognizers.protocol import Recognizer, Speech
from evalkit.results.records import RecognizerInfo
from evalkit.storage.digests import content_digest
from evalkit.training.store import ModelStore


@dataclass(frozen=True)
class _Code(Plugin):
    _PRODUCT = "text"


class ExternalRecognizer(Recognizer):
    """`transcribe(samples, rate)` returns a string. A command prints the words, or writes {output}."""

    def __init__(self, info: RecognizerInfo, settings: dict[str, Any], store: ModelStore) -> None:
        self.info, self.code = info, parse_plugin(_Code, settings)
        self.code.check()
        self.update_info(fingerprint=self.code.fingerprint or self.code.token)
        if self.code.fingerprint is None:
            self.update_info(code=content_digest(*self.code.profile.files))

    def rate_for(self, rate: int) -> int:
        return self.code.rate_for(rate)

    def recognize(self, speech: Speech, timed: bool = False) -> dict[str, Transcript]:
        self.refuse_feature_enhancer(speech)
        rate, transcripts = self.code.rate_for(speech.rate), {}
        for id, samples in speech.at(rate):
            with naming(f"utterance {id}"):
                transcripts[id] = Transcript(tuple(self.code.call(samples, rate, None, id).output.split()))
        return transcripts


KIND = ExternalRecognizer
