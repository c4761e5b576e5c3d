"""Keep the audio of a few utterances for the report."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from evalkit.audio.io import write_audio
from evalkit.mixing.conditions import Condition
from evalkit.results.records import IDENTITY, Clip, EnhancerInfo, Example
from evalkit.samples import Samples
from evalkit.storage.digests import digest
from evalkit.sweep.cells import Finished
from evalkit.sweep.grid import MixedSet

_TELLING_SNR_DB = 10
_READABLE_WORDS = range(4, 21)
_HIGHEST_PEAK = 0.999
_CLEAN_FIRST, _MIXTURE_NEXT = -2, -1


def choose_examples(grid: Sequence[MixedSet], count: int) -> dict[str, frozenset[str]]:
    """Utterance ids by `MixedSet.name`, chosen before any result is known so as to flatter no enhancer."""
    nearest = min(map(_distance, grid))
    chosen: dict[str, frozenset[str]] = defaultdict(frozenset)
    for mixed in itertools.islice(
        itertools.cycle(each for each in grid if _distance(each) == nearest), count
    ):
        if free := [each for each in mixed.utterances if not any(each.id in ids for ids in chosen.values())]:
            pick = min(
                free, key=lambda each: (len(each.text.split()) not in _READABLE_WORDS, digest(each.id))
            )
            chosen[mixed.name] |= {pick.id}
    return dict(chosen)


def _distance(mixed: MixedSet) -> tuple[bool, float]:
    snr = mixed.condition.snr_db
    return not mixed.condition.noisy, math.inf if snr is None else abs(snr - _TELLING_SNR_DB)


class Examples:
    """Writes the clips of finished cells below `folder`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._clips: dict[tuple[str, str], dict[int, Clip]] = defaultdict(dict)

    def add(self, finished: Finished) -> None:
        number, speech, enhancer, rows, _ = finished
        condition, rate = speech.condition, speech.mixer.rate
        for id, (mixture, enhanced) in ((id, row.audio) for id, row in rows.items() if row.audio):
            clips = self._clips[speech.test_set, id]
            if mixture.reference is not None and condition.noisy:
                clean = Condition(channel=condition.channel, premixed=condition.premixed)
                clips[_CLEAN_FIRST] = self._clip(clean, None, mixture.reference, rate)
            clips[_MIXTURE_NEXT] = self._clip(condition, None, mixture.samples, rate)
            if enhancer.gives_audio and enhancer.info.kind != IDENTITY:
                clips[number] = self._clip(condition, enhancer.info, enhanced, rate)

    def stored(self) -> list[Example]:
        return [
            Example(*key, [clips[order] for order in sorted(clips)])
            for key, clips in sorted(self._clips.items())
        ]

    def _clip(self, condition: Condition, enhancer: EnhancerInfo | None, samples: Samples, rate: int) -> Clip:
        name = f"examples/{digest(samples)}.flac"
        if not (self._folder / name).exists():
            # An enhancer's gain may exceed 1.
            scale = _HIGHEST_PEAK / max(_HIGHEST_PEAK, float(np.abs(samples).max(initial=0)))
            write_audio(self._folder / name, samples * scale, rate)
        return Clip(condition, enhancer, name)
