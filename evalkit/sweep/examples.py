"""Keep the audio of the utterances that the report shows."""

import contextlib
import itertools
import logging
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from evalkit.audio.io import encoded
from evalkit.enhancers.enhancer import Enhancer
from evalkit.logs import recording_log
from evalkit.mixing.conditions import Condition
from evalkit.results.records import IDENTITY, Clip, EnhancerInfo, Example
from evalkit.results.results import Results
from evalkit.results.store import inside
from evalkit.samples import Samples
from evalkit.storage.digests import digest
from evalkit.sweep.audio import TaskAudio
from evalkit.sweep.grid import MixedSet
from evalkit.sweep.holding import Holding
from evalkit.sweep.picks import Pick, pick_examples
from evalkit.sweep.plan import Plan
from evalkit.sweep.storing import Site
from kaldi_bridge.progress import reporting

log = logging.getLogger(__name__)

_HIGHEST_PEAK = 0.999

type _Version = tuple[str, str] | str
"""An enhancer's name and noise estimate, or one of the two below."""
_CLEAN, _MIXTURE = "clean", "mixture"
type _Clips = dict[tuple[str, Condition, str, _Version], tuple[bytes, bool]]
"""FLAC files with `Clip.is_remade`, by test set, condition, utterance and version."""


@dataclass(frozen=True)
class _Task:
    speech: MixedSet
    enhancers: Sequence[tuple[Enhancer, list[str]]]
    """Each with its utterances."""
    holding: Holding


def keep_examples(
    results: Results, plans: Sequence[Plan], site: Site, earlier: Path | None = None
) -> list[Example]:
    """Write their clips in the run's folder. Those that it lists already are taken from `earlier`.

    The others are made with the enhancers of the prepared `plans`, or left out.
    """
    picks = {
        pick: [info for info in map(results.systems.__getitem__, systems) if info.kind != IDENTITY]
        for pick, systems in pick_examples(results, results.run.examples_wanted).items()
    }
    clips = _stored(results.run.examples, earlier) if earlier else {}
    tasks = list(_tasks(picks, clips, plans, Holding(site.held)))
    for task, made in reporting(
        "Keeping examples", site.workers.results(_make, zip(tasks, tasks, strict=True)), len(tasks)
    ):
        if isinstance(made, Exception):
            log.warning("%s: its examples have no audio. %s", task.speech.name, made)
        else:
            clips |= {key: clip for key, clip in made.items() if key not in clips}
    examples = []
    for pick, infos in picks.items():
        condition, own = pick.condition, []
        clean = Condition(channel=condition.channel, premixed=condition.premixed)
        versions: dict[_Version, tuple[Condition, EnhancerInfo | None]] = {
            _CLEAN: (clean, None),
            _MIXTURE: (condition, None),
        }
        for version, (where, info) in (
            versions | {_version(info): (condition, info) for info in infos}
        ).items():
            if found := clips.get((*pick[:3], version)):
                content, is_remade = found
                own.append(Clip(where, info, f"examples/{digest(content)}.flac", is_remade))
                (results.out / "examples").mkdir(exist_ok=True)
                (results.out / own[-1].audio).write_bytes(content)
        if own:
            examples.append(Example(pick.test_set, pick.utterance, own, pick.is_sample))
    return examples


def _version(info: EnhancerInfo) -> _Version:
    return info.name, info.noise_estimate


def _stored(examples: Sequence[Example], folder: Path) -> _Clips:
    clips: _Clips = {}
    for each in examples:
        for clip in each.clips:
            plain = _CLEAN if each.is_reference(clip) else _MIXTURE
            key = (
                each.test_set,
                each.condition,
                each.utterance,
                _version(clip.enhancer) if clip.enhancer else plain,
            )
            with contextlib.suppress(FileNotFoundError):
                clips[key] = inside(folder, clip.audio).read_bytes(), clip.is_remade
    return clips


def _tasks(
    picks: Mapping[Pick, list[EnhancerInfo]], clips: _Clips, plans: Sequence[Plan], holding: Holding
) -> Iterator[_Task]:
    """One for each place and fold. Plans keep apart, since each numbers its twins for itself."""
    lacking: dict[tuple[str, Condition], dict[_Version, list[str]]] = defaultdict(lambda: defaultdict(list))
    for pick, infos in picks.items():
        for version in (_MIXTURE, *map(_version, infos)):
            if (*pick[:3], version) not in clips:
                lacking[pick[:2]][version].append(pick.utterance)
    for speech in plans[0].grid if plans else ():
        wanted = lacking[speech.test_set, speech.condition]
        ids = {*itertools.chain(*wanted.values())}
        for fold in (fold for plan in plans for fold in plan.folds if ids):
            spoken = {
                each.id: each for each in speech.utterances if each.id in ids and fold.tests(each.speaker)
            }
            jobs = [
                (each, [id for id in wanted.get(_version(each.info), ()) if id in spoken])
                for each in fold.enhancers
                if each.gives_audio
            ]
            if spoken:
                yield _Task(speech.only(list(spoken.values())), [job for job in jobs if job[1]], holding)


def _make(task: _Task) -> _Clips:
    speech, found = task.speech, dict[tuple[str, _Version], Samples]()
    remade = set()
    with (
        tempfile.TemporaryDirectory() as waiting,
        contextlib.closing(TaskAudio(speech, Path(waiting))) as audio,
        threadpool_limits(1),
        recording_log(),  # The cells have said it all.
    ):
        for id, mixture in audio.mixtures.items():
            found[id, _MIXTURE] = mixture.samples
            if mixture.reference is not None and speech.condition.noisy:
                found[id, _CLEAN] = mixture.reference
        for enhancer, ids in sorted(task.enhancers, key=lambda job: job[0].twin or 0):
            outputs = audio.outputs(enhancer)
            for id in ids:
                held = task.holding.held(speech.name, enhancer, id)
                found[id, _version(enhancer.info)] = outputs[id].samples if held is None else held
                if held is None and enhancer.waveform.is_opaque:
                    remade.add((id, _version(enhancer.info)))
    return {
        (speech.test_set, speech.condition, *key): (_flac(samples, speech.mixer.rate), key in remade)
        for key, samples in found.items()
    }


def _flac(samples: Samples, rate: int) -> bytes:
    # An enhancer's gain may exceed 1.
    scale = _HIGHEST_PEAK / max(_HIGHEST_PEAK, float(np.abs(samples).max(initial=0)))
    return encoded(samples.astype(np.float32) * scale, rate, "FLAC", subtype="PCM_16")
