"""CTC models such as wav2vec 2.0, in PyTorch."""

import contextlib
import warnings
from collections.abc import Iterator

import torch
import transformers

from evalkit.errors import EvalkitError
from evalkit.recognizers.hf_loading import load_network, pretrained, quietly
from evalkit.recognizers.hf_settings import HuggingFaceSettings
from evalkit.samples import Samples

_WINDOW = 30
"""Seconds that a model hears at once."""
_CONTEXT = 5
"""Seconds at each end of a window that only inform its middle."""


class Ctc:
    def __init__(self, settings: HuggingFaceSettings) -> None:
        self._settings = settings
        with quietly():
            self._network = load_network(transformers.AutoModelForCTC, settings)
            # Not the processor, which for some models is an n-gram decoder that needs pyctcdecode.
            self._extractor = pretrained(transformers.AutoFeatureExtractor, settings)
            self._tokenizer = pretrained(transformers.AutoTokenizer, settings)
        self.rate: int = self._extractor.sampling_rate
        self._type = torch.float32 if settings.precision == "int8" else getattr(torch, settings.precision)
        self._network.to(settings.device, self._type)
        if settings.precision == "int8":
            self._quantize()

    def transcribe(self, samples: Samples) -> str:
        context = _CONTEXT * self.rate
        step = len(samples) if len(samples) <= _WINDOW * self.rate else _WINDOW * self.rate - 2 * context
        labels = []
        for start in range(0, len(samples), step):
            first = max(0, start - context)
            window = samples[first : start + step + context]
            inputs = self._extractor(window, sampling_rate=self.rate, return_tensors="pt")
            with self._running():
                best = self._network(**inputs.to(self._settings.device, self._type)).logits[0].argmax(dim=-1)
            frames_per_sample = len(best) / len(window)
            kept = (round((edge - first) * frames_per_sample) for edge in (start, start + step))
            labels += best[slice(*kept)].tolist()
        return self._tokenizer.decode(labels)

    def _quantize(self) -> None:
        if self._settings.device != "cpu":
            raise EvalkitError("A CTC model runs in int8 only with device:cpu.")
        with warnings.catch_warnings(action="ignore"):
            by_channel = {torch.nn.Linear: torch.ao.quantization.per_channel_dynamic_qconfig}
            torch.ao.quantization.quantize_dynamic(self._network, by_channel, inplace=True)

    @contextlib.contextmanager
    def _running(self) -> Iterator[None]:
        """On a fixed number of threads, since that decides how sums are rounded."""
        threads = torch.get_num_threads()
        torch.set_num_threads(self._settings.threads)
        try:
            with quietly(), torch.inference_mode():
                yield
        finally:
            torch.set_num_threads(threads)
