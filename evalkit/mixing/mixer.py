"""Make an utterance as it sounds in one condition."""

import functools
import logging
from dataclasses import dataclass
from typing import Literal, cast

import numpy as np

from evalkit.corpora.records import Utterance
from evalkit.errors import EvalkitError, naming
from evalkit.mixing.channels import Channel
from evalkit.mixing.conditions import Condition
from evalkit.mixing.levels import without_offset
from evalkit.mixing.mixture import Mixture, SilentSpeechError, headroom, mix, transmit
from evalkit.mixing.pairs import Placement, place_speech
from evalkit.samples import Samples, fit_length

log = logging.getLogger(__name__)

_NOMINAL_SPEECH_DB = -26
"""The level to which telephony's tests set speech."""


@dataclass(frozen=True)
class Mixer:
    """All that it takes to put any utterance into one condition, at `rate`."""

    condition: Condition
    rate: int
    seed: int
    level: Literal["rms", "p56"] = "rms"
    noise: Samples | None = None
    room: Samples | None = None
    as_shipped: bool = False
    """Whether a ready mix and its clean version keep their offsets and levels, as in published scores."""

    @property
    def adds_nothing(self) -> bool:
        """Whether an utterance sounds as its file does."""
        return self.condition.premixed or self.condition == Condition()

    def __call__(self, utterance: Utterance, clean: Utterance | None = None) -> Mixture:
        """`clean` is the clean version of an utterance that comes ready mixed."""
        speech = utterance.audio.load(self.rate)
        with naming(f"Utterance '{utterance.id}'"):
            if self.condition.premixed:
                return self._ready_mixed(utterance, speech, clean)
            return self._mixture(utterance, speech)

    def _mixture(self, utterance: Utterance, speech: Samples) -> Mixture:
        condition = self.condition
        channel = cast("Channel", condition.channel)
        if self.noise is None or condition.snr_db is None:
            return transmit(speech, self.rate, channel=channel, room=self.room)
        key = f"{utterance.id} {condition.noise} {condition.draw}"
        signals = speech, self.noise, condition.snr_db, self.rate, self.seed
        mixed = functools.partial(mix, *signals, key=key, level=self.level, channel=channel, room=self.room)
        try:
            return mixed()
        except SilentSpeechError:
            log.warning(
                "%s is silent, so it gets the noise that speech at %d dB of full scale would.",
                utterance.id,
                _NOMINAL_SPEECH_DB,
            )
            return mixed(speech_power=10 ** (_NOMINAL_SPEECH_DB / 10))

    def _ready_mixed(self, utterance: Utterance, samples: Samples, clean: Utterance | None) -> Mixture:
        if not self.condition.noisy:
            return Mixture(samples, samples, np.zeros_like(samples), samples)
        scale = 1.0 if self.as_shipped else headroom(samples := without_offset(samples))
        samples = samples * scale
        if clean is None:
            return Mixture(samples, scale=scale)
        reference = clean.audio.load(self.rate)
        placed = self._placed(without_offset(reference) * scale, without_offset(samples), utterance, clean)
        if not self.as_shipped:
            if placed.gain != 1:
                log.info("Clean versions are scaled to the level that they have in the noisy ones.")
            return Mixture(samples, placed.speech, samples - placed.speech, placed.speech, scale)
        reference = placed.speech / placed.gain if placed.delay else fit_length(reference, len(samples))
        speech = placed.gain * reference
        return Mixture(samples, speech, samples - speech, reference)

    def _placed(self, speech: Samples, samples: Samples, utterance: Utterance, clean: Utterance) -> Placement:
        placed = place_speech(speech, samples, self.rate)
        may_be_buried = (self.condition.snr_db or 0) < 0 and len(speech) == len(samples)
        if not placed.found and speech.any() and not may_be_buried:
            raise EvalkitError(
                f"nothing shows that {utterance.audio} holds the speech of {clean.audio}. "
                "Pair it with its own clean version, or with none."
            )
        # Without the utterance's name, the log has one line for all that share a delay.
        if placed.delay:
            milliseconds = 1000 * placed.delay / self.rate
            log.info(
                "A clean version was moved by %+g ms to fit its noisy one.", float(f"{milliseconds:.2g}")
            )
        return placed
