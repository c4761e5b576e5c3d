"""Recognisers from Hugging Face: Whisper, and CTC models such as wav2vec 2.0."""

import contextlib
import dataclasses
import functools
import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from evalkit.errors import EvalkitError
from evalkit.execution.gpus import on_gpu, visible_gpus
from evalkit.measures.transcript import Transcript
from evalkit.recognizers.hf_settings import HuggingFaceSettings
from evalkit.recognizers.protocol import Recognizer, Speech
from evalkit.results.records import RecognizerInfo
from evalkit.samples import Samples
from evalkit.schema import parse
from evalkit.storage.cache import build_once
from evalkit.training.store import ModelStore

log = logging.getLogger(__name__)

_SHORTEST = 0.1
"""Seconds. Convolutional front ends fail on less than their receptive field."""


class _Model(Protocol):
    rate: int

    def transcribe(self, samples: Samples) -> str: ...


@dataclass(frozen=True)
class _Source:
    """All that a process needs to load the model."""

    settings: HuggingFaceSettings
    whisper: Path | None
    """In CTranslate2's format. None for a CTC model."""
    weights: str
    """Their digest, so that edited weights are loaded again."""

    def on(self, device: str) -> _Source:
        return dataclasses.replace(self, settings=self.settings.on(device))

    def transcribe(self, speech: Speech) -> dict[str, str]:
        model = _load(self)
        least = round(_SHORTEST * model.rate)
        return {
            id: model.transcribe(np.pad(samples.astype(np.float32), (0, max(0, least - len(samples)))))
            for id, samples in speech.at(model.rate)
        }


class HuggingFaceRecognizer(Recognizer):
    """Each utterance is decoded alone and without sampling, so that its words depend on nothing else."""

    def __init__(self, info: RecognizerInfo, settings: dict[str, Any], store: ModelStore) -> None:
        given, self.cache = parse(HuggingFaceSettings, settings), store.config.cache_folder
        self.info, self.source = info, _Source(given, _whisper_folder(given, self.cache), given.weights)
        if given.device == "auto":
            self.source = self.source.on("cuda" if visible_gpus() and self._works_on_gpu() else "cpu")
        if (chosen := self.source.settings).device != "cuda":
            self.rate = _load(self.source).rate  # A bad model is refused before any work.
        label = info.label if chosen.precision == "float32" else f"{info.label} ({chosen.precision})"
        parameters = info.parameters | {"device": chosen.device}
        self.update_info(fingerprint=chosen.fingerprint, label=label, parameters=parameters)

    def recognize(self, speech: Speech, timed: bool = False) -> dict[str, Transcript]:
        self.refuse_feature_enhancer(speech)
        texts = self._texts(self.source, speech)
        return {id: Transcript(tuple(text.split())) for id, text in texts.items()}

    def _texts(self, source: _Source, speech: Speech) -> Mapping[str, str]:
        if source.settings.device == "cuda":
            return on_gpu(
                source.transcribe, Speech(speech.rate, dict(speech.samples), {}, Path()), self.cache
            )
        return source.transcribe(speech)

    def _works_on_gpu(self) -> bool:
        try:
            self._texts(
                self.source.on("cuda"), Speech(16000, {"trial": np.zeros(1600, np.float32)}, {}, Path())
            )
        except (EvalkitError, RuntimeError) as error:
            cause = str(error).strip().rpartition("\n")[2]
            log.warning("recognizer %s runs on the CPU, since it fails on the GPU: %s", self.info.name, cause)
            return False
        return True


def _whisper_folder(settings: HuggingFaceSettings, cache: Path) -> Path | None:
    with _loading(settings):
        if settings.format == "ctc":
            return None
        if settings.format == "ctranslate2":
            return settings.download()
        from evalkit.recognizers.hf_whisper import convert

        folder = cache / "models" / f"whisper-{settings.weights[:16]}"
        return build_once(folder, functools.partial(convert, settings))


@functools.lru_cache(maxsize=4)
def _load(source: _Source) -> _Model:
    with _loading(source.settings):
        if source.whisper:
            from evalkit.recognizers.hf_whisper import Whisper

            return Whisper(source.settings, source.whisper)
        from evalkit.recognizers.hf_ctc import Ctc

        return Ctc(source.settings)


@contextlib.contextmanager
def _loading(settings: HuggingFaceSettings) -> Iterator[None]:
    try:
        yield
    except EvalkitError:
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise EvalkitError(f"Cannot load {settings.model} as a Whisper or CTC model: {cause}") from None


KIND = HuggingFaceRecognizer
