"""Make the audio of examples, on a worker."""

import contextlib
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from evalkit.audio.io import encoded
from evalkit.enhancers.enhancer import Enhancer
from evalkit.logs import recording_log
from evalkit.mixing.conditions import Condition
from evalkit.results.records import EnhancerInfo
from evalkit.samples import Samples
from evalkit.sweep.audio import TaskAudio
from evalkit.sweep.grid import MixedSet
from evalkit.sweep.holding import Holding

_HIGHEST_PEAK = 0.999

type Version = tuple[str, str] | str
"""An enhancer's name and noise estimate, or one of the two below."""
CLEAN, MIXTURE = "clean", "mixture"
type Clips = dict[tuple[str, Condition, str, Version], tuple[bytes, bool]]
"""FLAC files with `Clip.is_remade`, by test set, condition, utterance and version."""


@dataclass(frozen=True)
class ClipTask:
    speech: MixedSet
    enhancers: Sequence[tuple[Enhancer, list[str]]]
    """Each with its utterances."""
    holding: Holding


def version_of(info: EnhancerInfo) -> Version:
    return info.name, info.noise_estimate


def make_clips(task: ClipTask) -> Clips:
    speech, found = task.speech, dict[tuple[str, Version], Samples]()
    remade = set()
    with (
        tempfile.TemporaryDirectory() as waiting,
        contextlib.closing(TaskAudio(speech, Path(waiting))) as audio,
        threadpool_limits(1),
        recording_log(),  # The cells have said it all.
    ):
        for id, mixture in audio.mixtures.items():
            found[id, MIXTURE] = mixture.samples
            if mixture.reference is not None and speech.condition.noisy:
                found[id, CLEAN] = mixture.reference
        for enhancer, ids in sorted(task.enhancers, key=lambda job: job[0].twin or 0):
            outputs = audio.outputs(enhancer)
            for id in ids:
                held = task.holding.held(speech.name, enhancer, id)
                found[id, version_of(enhancer.info)] = outputs[id].samples if held is None else held
                if held is None and enhancer.waveform.is_opaque:
                    remade.add((id, version_of(enhancer.info)))
    return {
        (speech.test_set, speech.condition, *key): (_flac(samples, speech.mixer.rate), key in remade)
        for key, samples in found.items()
    }


def _flac(samples: Samples, rate: int) -> bytes:
    # An enhancer's gain may exceed 1.
    scale = _HIGHEST_PEAK / max(_HIGHEST_PEAK, float(np.abs(samples).max(initial=0)))
    return encoded(samples.astype(np.float32) * scale, rate, "FLAC", subtype="PCM_16")
