"""Load and run a Hugging Face model. Only this module imports PyTorch."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
import transformers

from evalkit.errors import EvalkitError, unknown_name
from evalkit.samples import Samples

if TYPE_CHECKING:
    from evalkit.recognizers.hf_settings import HuggingFaceSettings

_WINDOW = 30
"""Seconds that a model hears at once."""
_CONTEXT = 5
"""Seconds at each end of a CTC window that only inform its middle."""
_ENGLISH_TOKENS_A_SECOND, _TOKENS_A_SECOND, _MOST_TOKENS = 8, 30, 440
_SHORTEST = 0.1
"""Seconds. Convolutional front ends fail on less than their receptive field."""


class Model:
    def __init__(self, settings: HuggingFaceSettings) -> None:
        self._settings = settings
        try:
            with self._running():
                self._load(*settings.source)
                self.rate: int = self._extractor.sampling_rate
                self._options = self._whisper_options() if self._is_whisper else {}
        except EvalkitError:
            raise
        except Exception as error:
            cause = str(error).strip().partition("\n")[0]
            raise EvalkitError(f"Cannot load {settings.model} as a Whisper or CTC model: {cause}") from None

    def transcribe(self, samples: Samples) -> str:
        samples = np.pad(samples.astype(np.float32), (0, max(0, round(_SHORTEST * self.rate) - len(samples))))
        with self._running(), torch.inference_mode():
            return self._whisper(samples) if self._is_whisper else self._ctc(samples)

    def _load(self, name: str, commit: str | None) -> None:
        source: dict[str, Any] = {"revision": commit or "main", "trust_remote_code": False}
        config = transformers.AutoConfig.from_pretrained(name, **source)
        self._is_whisper: bool = config.model_type == "whisper"
        kind = transformers.AutoModelForSpeechSeq2Seq if self._is_whisper else transformers.AutoModelForCTC
        network, loading = kind.from_pretrained(name, dtype=torch.float32, output_loading_info=True, **source)
        # Transformers fills missing weights at random. The mask embedding serves only in training.
        if missing := sorted(key for key in loading["missing_keys"] if "masked_spec_embed" not in key):
            raise EvalkitError(f"{name} has no weights for {missing[0]}. Was it fine-tuned for recognition?")
        self._network = network.to(self._settings.device).eval()
        # Not the processor, which for some CTC models is an n-gram decoder that needs pyctcdecode.
        self._extractor = transformers.AutoFeatureExtractor.from_pretrained(name, **source)
        self._tokenizer: Any = transformers.AutoTokenizer.from_pretrained(name, **source)

    def _whisper_options(self) -> dict[str, Any]:
        config, tokenizer = self._network.generation_config, self._tokenizer
        options: dict[str, Any] = {"num_beams": self._settings.beams, "do_sample": False}
        if getattr(config, "is_multilingual", False):
            if f"<|{self._settings.language}|>" not in config.lang_to_id:
                codes = [token.strip("<|>") for token in config.lang_to_id]
                raise unknown_name("language", self._settings.language, codes)
            options |= {"language": self._settings.language, "task": "transcribe"}
        if self._settings.spell_numbers:
            # Ids below the end token are text; above it lie languages and time stamps.
            texts = tokenizer.batch_decode([[id] for id in range(tokenizer.eos_token_id)])
            digits = [id for id, text in enumerate(texts) if any(mark in "0123456789%$£" for mark in text)]
            options["suppress_tokens"] = sorted({*(config.suppress_tokens or ()), *digits})
        return options

    def _whisper(self, samples: Samples) -> str:
        # Beyond one window, Whisper moves on by its own time stamps.
        long = len(samples) > _WINDOW * self.rate
        inputs = self._features(
            samples, truncation=False, padding="longest" if long else "max_length", return_attention_mask=True
        )
        # In noise Whisper can repeat itself up to its limit, and one such utterance would swamp a WER.
        pace = _ENGLISH_TOKENS_A_SECOND if self._settings.language == "en" else _TOKENS_A_SECOND
        most = min(_MOST_TOKENS, round(pace * (1 + len(samples) / self.rate)))
        limit = {} if long else {"max_new_tokens": most}
        tokens = self._network.generate(**inputs, return_timestamps=long, **limit, **self._options)
        return self._tokenizer.batch_decode(tokens, skip_special_tokens=True)[0]

    def _ctc(self, samples: Samples) -> str:
        context = _CONTEXT * self.rate
        step = len(samples) if len(samples) <= _WINDOW * self.rate else _WINDOW * self.rate - 2 * context
        labels = []
        for start in range(0, len(samples), step):
            first = max(0, start - context)
            window = samples[first : start + step + context]
            best = self._network(**self._features(window)).logits[0].argmax(dim=-1)
            frames_per_sample = len(best) / len(window)
            kept = (round((edge - first) * frames_per_sample) for edge in (start, start + step))
            labels += best[slice(*kept)].tolist()
        return self._tokenizer.decode(labels)

    def _features(self, samples: Samples, **options: Any) -> Any:
        features = self._extractor(samples, sampling_rate=self.rate, return_tensors="pt", **options)
        return features.to(self._settings.device)

    @contextlib.contextmanager
    def _running(self) -> Iterator[None]:
        """Quietly, and on a fixed number of threads, since that decides how sums are rounded."""
        logging = transformers.logging
        threads, verbosity, bars = (
            torch.get_num_threads(),
            logging.get_verbosity(),
            logging.is_progress_bar_enabled(),
        )
        torch.set_num_threads(self._settings.threads)
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            yield
        finally:
            torch.set_num_threads(threads)
            logging.set_verbosity(verbosity)
            if bars:
                logging.enable_progress_bar()
