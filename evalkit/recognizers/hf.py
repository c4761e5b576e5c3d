"""Recognisers from Hugging Face: Whisper, and CTC models such as wav2vec 2.0."""

import functools
from typing import TYPE_CHECKING, Any

from evalkit.measures.transcript import Transcript
from evalkit.recognizers.hf_settings import HuggingFaceSettings
from evalkit.recognizers.protocol import Recognizer, Speech
from evalkit.results.records import RecognizerInfo
from evalkit.schema import parse
from evalkit.training.store import ModelStore

if TYPE_CHECKING:
    from evalkit.recognizers.hf_models import Model


class HuggingFaceRecognizer(Recognizer):
    """Each utterance is decoded alone and without sampling, so that its words depend on nothing else."""

    def __init__(self, info: RecognizerInfo, settings: dict[str, Any], store: ModelStore) -> None:
        self.info, self.settings = info, parse(HuggingFaceSettings, settings)
        self.update_info(fingerprint=self.settings.fingerprint)
        _load(self.settings, self.info.fingerprint)  # A bad model is refused before any work.

    def recognize(self, speech: Speech, timed: bool = False) -> dict[str, Transcript]:
        self.refuse_feature_enhancer(speech)
        model = _load(self.settings, self.info.fingerprint)
        return {
            id: Transcript(tuple(model.transcribe(samples).split())) for id, samples in speech.at(model.rate)
        }


@functools.lru_cache(maxsize=4)
def _load(settings: HuggingFaceSettings, fingerprint: str) -> Model:
    """`fingerprint` is part of the key, so that edited weights are loaded again."""
    from evalkit.recognizers.hf_models import Model

    return Model(settings)


KIND = HuggingFaceRecognizer
