"""Keep the audio of a few utterances for the report."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from evalkit.audio.io import write_audio
from evalkit.results.records import CLEAN, Clip, Condition, EnhancerInfo, Example
from evalkit.samples import Samples
from evalkit.storage.digests import digest
from evalkit.sweep.grid import Scene
from evalkit.sweep.rows import Row
from evalkit.sweep.task import Outcome

_TELLING_SNR_DB = 10
_READABLE_WORDS = range(4, 21)
_HIGHEST_PEAK = 0.999


def choose_examples(scenes: Sequence[Scene], count: int) -> dict[str, frozenset[str]]:
    """Utterance ids by scene. They are chosen before any result is known, so they flatter no enhancer."""
    nearest = min(map(_distance, scenes))
    telling = [scene for scene in scenes if _distance(scene) == nearest]
    chosen: dict[str, frozenset[str]] = defaultdict(frozenset)
    taken: set[str] = set()
    for index in range(count):
        scene = telling[index % len(telling)]
        free = [utterance for utterance in scene.utterances if utterance.id not in taken]
        if free:
            pick = min(
                free, key=lambda each: (len(each.text.split()) not in _READABLE_WORDS, digest(each.id))
            )
            taken.add(pick.id)
            chosen[scene.name] |= {pick.id}
    return dict(chosen)


def _distance(scene: Scene) -> tuple[bool, float]:
    snr = scene.condition.snr_db
    return scene.condition.noise == CLEAN, abs(snr - _TELLING_SNR_DB) if snr is not None else np.inf


@dataclass
class Examples:
    folder: Path
    _clips: dict[tuple[str, str], dict[int, Clip]] = field(default_factory=dict)
    """By test set and utterance, then by place in the list."""

    def add(self, scene: Scene, row: Row, place: int, outcome: Outcome) -> None:
        for name, (heard, enhanced) in outcome.kept.items():
            clips = self._clips.setdefault((scene.test_set.name, name), {})
            if heard.reference is not None and scene.condition.noise != CLEAN:
                clean = Condition(channel=scene.condition.channel, premixed=scene.condition.premixed)
                clips[-2] = self._clip(scene, clean, None, heard.reference)
            clips[-1] = self._clip(scene, scene.condition, None, heard.samples)
            if row.system.options.kind != "identity" and not row.acts_on_features:
                clips[place] = self._clip(scene, scene.condition, row.info, enhanced)

    def stored(self) -> list[Example]:
        return [
            Example(test_set, utterance, [clips[place] for place in sorted(clips)])
            for (test_set, utterance), clips in sorted(self._clips.items())
        ]

    def _clip(
        self, scene: Scene, condition: Condition, enhancer: EnhancerInfo | None, samples: Samples
    ) -> Clip:
        name = f"examples/{digest(samples)}.flac"
        if not (self.folder / name).exists():
            # An enhancer's gain may exceed 1.
            scale = _HIGHEST_PEAK / max(_HIGHEST_PEAK, float(np.abs(samples).max(initial=0)))
            write_audio(self.folder / name, samples * scale, scene.mixer.rate)
        return Clip(condition, enhancer, name)
