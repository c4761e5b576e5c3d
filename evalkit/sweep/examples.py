"""Keep the audio of the utterances that the report shows."""

import contextlib
import itertools
import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from evalkit.mixing.conditions import Condition
from evalkit.results.records import IDENTITY, Clip, EnhancerInfo, Example
from evalkit.results.results import Results
from evalkit.results.store import inside
from evalkit.storage.digests import digest
from evalkit.sweep.clips import CLEAN, MIXTURE, Clips, ClipTask, Version, make_clips, version_of
from evalkit.sweep.holding import Holding
from evalkit.sweep.picks import Pick, pick_examples
from evalkit.sweep.plan import Plan
from evalkit.sweep.storing import Site
from kaldi_bridge.progress import reporting

log = logging.getLogger(__name__)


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
        "Keeping examples", site.workers.results(make_clips, zip(tasks, tasks, strict=True)), len(tasks)
    ):
        if isinstance(made, Exception):
            log.warning("%s: its examples have no audio. %s", task.speech.name, made)
        else:
            clips |= {key: clip for key, clip in made.items() if key not in clips}
    examples = []
    for pick, infos in picks.items():
        condition, own = pick.condition, []
        clean = Condition(channel=condition.channel, premixed=condition.premixed)
        versions: dict[Version, tuple[Condition, EnhancerInfo | None]] = {
            CLEAN: (clean, None),
            MIXTURE: (condition, None),
        }
        for version, (where, info) in (
            versions | {version_of(info): (condition, info) for info in infos}
        ).items():
            if found := clips.get((*pick[:3], version)):
                content, is_remade = found
                own.append(Clip(where, info, f"examples/{digest(content)}.flac", is_remade))
                (results.out / "examples").mkdir(exist_ok=True)
                (results.out / own[-1].audio).write_bytes(content)
        if own:
            examples.append(Example(pick.test_set, pick.utterance, own, pick.is_sample))
    return examples


def _stored(examples: Sequence[Example], folder: Path) -> Clips:
    clips: Clips = {}
    for each in examples:
        for clip in each.clips:
            plain = CLEAN if each.is_reference(clip) else MIXTURE
            key = (
                each.test_set,
                each.condition,
                each.utterance,
                version_of(clip.enhancer) if clip.enhancer else plain,
            )
            with contextlib.suppress(FileNotFoundError):
                clips[key] = inside(folder, clip.audio).read_bytes(), clip.is_remade
    return clips


def _tasks(
    picks: Mapping[Pick, list[EnhancerInfo]], clips: Clips, plans: Sequence[Plan], holding: Holding
) -> Iterator[ClipTask]:
    """One for each place and fold. Plans keep apart, since each numbers its twins for itself."""
    lacking: dict[tuple[str, Condition], dict[Version, list[str]]] = defaultdict(lambda: defaultdict(list))
    for pick, infos in picks.items():
        for version in (MIXTURE, *map(version_of, infos)):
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
                (each, [id for id in wanted.get(version_of(each.info), ()) if id in spoken])
                for each in fold.enhancers
                if each.gives_audio
            ]
            if spoken:
                yield ClipTask(speech.only(list(spoken.values())), [job for job in jobs if job[1]], holding)
