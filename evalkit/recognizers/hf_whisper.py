"""Whisper, through faster-whisper."""

import json
from pathlib import Path
from typing import Any

from faster_whisper import WhisperModel

from evalkit.errors import unknown_name
from evalkit.recognizers.hf_settings import HuggingFaceSettings
from evalkit.samples import Samples

_WINDOW = 30
"""Seconds that it hears at once."""
_ENGLISH_TOKENS_A_SECOND, _TOKENS_A_SECOND = 8, 30


class Whisper:
    def __init__(self, settings: HuggingFaceSettings, folder: Path) -> None:
        """`folder` is in CTranslate2's format."""
        device, _, index = settings.device.partition(":")
        self._model = WhisperModel(
            str(folder), device, int(index or 0), settings.precision, cpu_threads=settings.threads
        )
        self.rate: int = self._model.feature_extractor.sampling_rate
        self._settings, tokenizer = settings, self._model.hf_tokenizer
        if settings.language not in self._model.supported_languages:
            raise unknown_name("language", settings.language, self._model.supported_languages)
        self._barred = set(json.loads((folder / "config.json").read_bytes())["suppress_ids"] or ())
        if settings.spell_numbers:
            # Ids below the end token are text; above it lie languages and time stamps.
            texts = tokenizer.decode_batch([[id] for id in range(tokenizer.token_to_id("<|endoftext|>"))])
            self._barred |= {id for id, text in enumerate(texts) if not set(text).isdisjoint("0123456789%$£")}

    def transcribe(self, samples: Samples) -> str:
        seconds = len(samples) / self.rate
        # In noise Whisper can repeat itself up to its limit, and one such utterance would swamp a WER.
        pace = _ENGLISH_TOKENS_A_SECOND if self._settings.language == "en" else _TOKENS_A_SECOND
        segments, _ = self._model.transcribe(
            samples,
            self._settings.language,
            beam_size=self._settings.beams,
            temperature=0.0,
            suppress_tokens=sorted(self._barred),
            max_new_tokens=min(440, 2 * round(pace * (1 + seconds))),  # CTranslate2 stops at half of it.
            # Beyond one window, it moves on by its own time stamps.
            without_timestamps=seconds <= _WINDOW,
            condition_on_previous_text=False,
            no_speech_threshold=None,
        )
        return "".join(segment.text for segment in segments)


def convert(settings: HuggingFaceSettings, folder: Path) -> None:
    """From Transformers' format to CTranslate2's."""
    import transformers
    from ctranslate2.converters import TransformersConverter

    from evalkit.recognizers.hf_loading import load_network, pretrained, quietly

    class Converter(TransformersConverter):  # type: ignore[misc]
        def load_model(self, kind: Any, *_: Any, **__: Any) -> Any:
            return load_network(kind, settings)

        def load_tokenizer(self, *_: Any, **__: Any) -> Any:
            return tokenizer

    with quietly():
        tokenizer = pretrained(transformers.AutoTokenizer, settings)
        name, commit = settings.source
        Converter(name, revision=commit).convert(str(folder), force=True)
        tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
        pretrained(transformers.AutoFeatureExtractor, settings).save_pretrained(folder)
