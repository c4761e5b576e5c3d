"""A task's mixtures and its enhancers' outputs, each made once and only when it is asked for."""

import dataclasses
import tempfile
from collections.abc import Mapping
from pathlib import Path

from evalkit.audio.resample import resample_to_length
from evalkit.corpora.records import Utterance
from evalkit.enhancers.enhancer import Enhancer
from evalkit.enhancers.protocol import Processed
from evalkit.mixing.mixture import Mixture
from evalkit.storage.spool import Lazy, spooled
from evalkit.sweep.grid import MixedSet


def input_rate(enhancer: Enhancer, speech: MixedSet, utterance: Utterance) -> int:
    """The run's, unless the enhancer asks for more and the utterance's file has it."""
    stage, rate = enhancer.waveform, speech.mixer.rate
    if not speech.mixer.adds_nothing or (stage.rate_for(rate) <= rate and not stage.wants_native_rate):
        return rate
    native = utterance.audio.probe().rate
    return native if stage.wants_native_rate else max(rate, min(native, stage.rate_for(rate)))


class TaskAudio:
    """What does not fit in memory waits in `folder`."""

    def __init__(self, speech: MixedSet, folder: Path) -> None:
        self._speech, self._folder = speech, folder
        self._spoken = {each.id: each for each in (*speech.utterances, *speech.context)}
        self.mixtures = spooled(self._spoken, self._mix, lambda each: 3 * each.samples.nbytes, folder)
        self._last: tuple[int | None, Mapping[str, Processed], tempfile.TemporaryDirectory[str]] | None = None

    def outputs(self, enhancer: Enhancer) -> Mapping[str, Processed]:
        """They last until the next call. An enhancer that follows its twin takes that one's audio."""
        if not self._last or enhancer.twin is None or self._last[0] != enhancer.twin:
            self.close()
            waiting = tempfile.TemporaryDirectory(dir=self._folder)
            made = spooled(
                self._spoken,
                lambda id: self._process(enhancer, id),
                lambda each: each.samples.nbytes,
                Path(waiting.name),
            )
            self._last = enhancer.twin, made, waiting
        if not enhancer.observation:
            return self._last[1]
        shared = self._last[1]
        return Lazy(shared, lambda id: enhancer.add_observation(shared[id], self.mixtures[id].samples))

    def close(self) -> None:
        if self._last:
            self._last[2].cleanup()

    def _mix(self, id: str) -> Mixture:
        return self._speech.mixer(self._spoken[id], self._speech.clean.get(id))

    def _process(self, enhancer: Enhancer, id: str) -> Processed:
        speech, mixture, source = self._speech, self.mixtures[id], (self._speech.name, id)
        if (rate := input_rate(enhancer, speech, self._spoken[id])) == speech.mixer.rate:
            return enhancer.process(mixture.samples, rate, mixture.noise, source)
        clean = speech.clean.get(id) if enhancer.info.noise_estimate == "oracle" else None
        own = dataclasses.replace(speech.mixer, rate=rate)(self._spoken[id], clean)
        output = enhancer.process(own.samples, rate, own.noise, source)
        samples = resample_to_length(output.samples, rate, speech.mixer.rate, len(mixture.samples))
        return output._replace(samples=samples * (mixture.scale / own.scale))
