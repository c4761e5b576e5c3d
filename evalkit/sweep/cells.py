"""Split a cell into tasks, and put their outcomes together again."""

import math
from collections import defaultdict
from collections.abc import Sequence

from evalkit.corpora.records import Utterance
from evalkit.measures.distortion import DistortionSums
from evalkit.measures.scoring import Scorer
from evalkit.measures.states import summarize_states
from evalkit.measures.transcript import Transcript
from evalkit.results.records import Cell, Distortion, EnhancerInfo, Recognition
from evalkit.storage.digests import digest
from evalkit.sweep.grid import Scene
from evalkit.sweep.task import Outcome

_UTTERANCES_A_TASK = 200
"""A task holds its audio in memory. Smaller tasks would load the models more often."""


def split_by_speaker(utterances: Sequence[Utterance], at_least: int = 1) -> list[list[Utterance]]:
    """Parts of about equal size that keep each speaker whole."""
    by_speaker = defaultdict(list)
    for utterance in utterances:
        by_speaker[utterance.speaker].append(utterance)
    count = min(len(by_speaker), max(at_least, math.ceil(len(utterances) / _UTTERANCES_A_TASK)))
    parts: list[list[Utterance]] = [[] for _ in range(count)]
    for spoken in sorted(by_speaker.values(), key=len, reverse=True):
        min(parts, key=len).extend(spoken)
    return parts


def assemble_cell(
    scene: Scene, enhancer: EnhancerInfo, scorer: Scorer, measures: Sequence[str], outcomes: Sequence[Outcome]
) -> Cell:
    """The same cell, to the last bit, however its speakers were split and whichever part finished first."""
    names = [utterance.id for utterance in scene.utterances]
    speakers = [utterance.speaker for utterance in scene.utterances]
    references = [utterance.text for utterance in scene.utterances]
    mixtures = {name: value for outcome in outcomes for name, value in outcome.mixtures.items()}
    measured = {name: values for outcome in outcomes for name, values in outcome.measures.items()}
    return Cell(
        test_set=scene.test_set.name,
        condition=scene.condition,
        enhancer=enhancer,
        scoring=scorer.name,
        mixtures=digest(names, speakers, references, [mixtures[name] for name in names]),
        utterances=names,
        speakers=speakers,
        references=references,
        recognitions={name: _recognition(scene, scorer, name, outcomes) for name in outcomes[0].transcripts},
        distortion=_distortion(outcomes),
        measures={
            measure: [measured.get(name, {}).get(measure) for name in names]
            for measure in measures
            if measured
        },
        states=summarize_states({name: sums for each in outcomes for name, sums in each.states.items()}),
        rescaled=sum(outcome.rescaled for outcome in outcomes),
        length_adjusted=sum(outcome.length_adjusted for outcome in outcomes),
    )


def transcripts_of(recognizer: str, outcomes: Sequence[Outcome]) -> dict[str, Transcript]:
    return {name: each for outcome in outcomes for name, each in outcome.transcripts[recognizer].items()}


def _recognition(scene: Scene, scorer: Scorer, recognizer: str, outcomes: Sequence[Outcome]) -> Recognition:
    heard = transcripts_of(recognizer, outcomes)
    counts = scorer.score(scene.utterances, heard)
    return Recognition(
        hypotheses=[heard[each.id].text if each.id in heard else None for each in scene.utterances],
        words=[count.words for count in counts],
        substitutions=[count.substitutions for count in counts],
        deletions=[count.deletions for count in counts],
        insertions=[count.insertions for count in counts],
    )


def _distortion(outcomes: Sequence[Outcome]) -> Distortion | None:
    by_speaker = {speaker: sums for outcome in outcomes for speaker, sums in outcome.distortion.items()}
    if not by_speaker:
        return None
    total = sum((by_speaker[speaker] for speaker in sorted(by_speaker)), DistortionSums())
    return Distortion(list(total.error), list(total.reference), total.frames)
