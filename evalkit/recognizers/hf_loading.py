"""Load a Hugging Face model into PyTorch, without running any code that comes with it."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
import transformers

from evalkit.errors import EvalkitError
from evalkit.recognizers.hf_settings import HuggingFaceSettings


def pretrained(kind: Any, settings: HuggingFaceSettings, **options: Any) -> Any:
    name, commit = settings.source
    return kind.from_pretrained(name, revision=commit or "main", trust_remote_code=False, **options)


def load_network(kind: Any, settings: HuggingFaceSettings) -> Any:
    network, loading = pretrained(kind, settings, dtype=torch.float32, output_loading_info=True)
    # Transformers fills missing weights at random. The mask embedding serves only in training.
    if missing := sorted(key for key in loading["missing_keys"] if "masked_spec_embed" not in key):
        raise EvalkitError(
            f"{settings.model} has no weights for {missing[0]}. Was it fine-tuned for recognition?"
        )
    return network.eval()


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    logging = transformers.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
