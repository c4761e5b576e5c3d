"""Which search a recogniser on Kaldi's graphs uses."""

import logging
from dataclasses import dataclass
from typing import Any

from evalkit.config.presets import take
from evalkit.config.settings import DecoderName
from evalkit.recognizers.protocol import Recognizer
from evalkit.training.store import ModelStore

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Choice:
    decoder: DecoderName | None = None


def wants_fast(settings: dict[str, Any], store: ModelStore) -> bool:
    """It takes a recogniser's own `decoder`, which overrides the run's, out of its `settings`."""
    return (take(_Choice, settings).decoder or store.config.decoder) == "fast"


def name_decoder(recognizer: Recognizer, fast: bool, why_not_fast: str | None = None) -> None:
    """In its `info`, and so in every table."""
    info = recognizer.info
    if fast and why_not_fast:
        log.warning("recognizer %s keeps Kaldi's decoder: %s.", info.name, why_not_fast)
    if fast and not why_not_fast:
        recognizer.update_info(decoder="fast", label=f"{info.label} (fast decoder)")
    else:
        recognizer.update_info(decoder="kaldi")
