"""A worker's task: mix some speakers in one condition, then enhance, measure and recognise them."""

import dataclasses
import functools
import itertools
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

from evalkit.corpora.records import by_speaker
from evalkit.enhancers.enhancer import Enhancer
from evalkit.execution.pool import portable
from evalkit.logs import recording_log
from evalkit.measures.protocol import Measure, Signals, Statistics
from evalkit.measures.states import StateSums, Stay, state_sums
from evalkit.measures.transcript import Transcript
from evalkit.mixing.mixture import Mixture
from evalkit.recognizers.protocol import Recognizer, Speech
from evalkit.recognizers.scratch import scratch_folder
from evalkit.samples import Samples
from evalkit.storage.digests import digest
from evalkit.storage.stored_work import NotStoredError, StoredWork, code_digest
from evalkit.sweep.grid import MixedSet

_FEATURE_CODE = ("evalkit.features", "evalkit.kernels")


@dataclass(frozen=True)
class Task:
    speech: MixedSet
    """Whole speakers."""
    enhancers: Mapping[int, Enhancer]
    """By the number of their cell."""
    recognizers: Mapping[str, Recognizer]
    measures: Sequence[Measure]
    alignments: Mapping[str, Sequence[Stay]]
    """Of the clean speech, by utterance, if state statistics are wanted."""
    timed: bool
    examples: frozenset[str]
    """The utterances whose audio is wanted back."""
    store: StoredWork


@dataclass
class Row:
    """One utterance of a cell. The parts of a cell add by joining their rows."""

    mixture: str
    """A digest of the enhancer's input."""
    rescaled: bool
    length_adjusted: bool
    statistics: dict[str, Statistics] = field(default_factory=dict)
    """By measure. Empty without a clean reference."""
    state_sums: StateSums = field(default_factory=dict)
    hypotheses: dict[str, Transcript] = field(default_factory=dict)
    """By recogniser, unless that gave nothing."""
    decoded: bool = False
    """Whether the cache lacked a hypothesis."""
    audio: tuple[Mixture, Samples] | None = None
    """For an example: the enhancer's input and output."""


class Part(NamedTuple):
    """A task's share of one cell."""

    rows: dict[str, Row] | Exception
    """By utterance id."""
    messages: Sequence[tuple[int, str]] = ()
    """What was logged, with its level."""


def run_task(task: Task) -> dict[int, Part]:
    """By the number of the cell. One enhancer's failure leaves the others' results."""
    speech, parts = task.speech, {}
    spoken = [*speech.utterances, *speech.context]
    mixtures = functools.cache(
        lambda: {each.id: speech.mixer(each, speech.clean.get(each.id)) for each in spoken}
    )
    for number, enhancer in task.enhancers.items():
        # Threaded BLAS may add in another order, and a result must not depend on where it ran.
        with threadpool_limits(1), recording_log() as messages:
            try:
                parts[number] = Part(_rows(task, enhancer, mixtures()), messages)
            except Exception as error:
                parts[number] = Part(
                    error if isinstance(error, NotStoredError) else portable(error), messages
                )
    return parts


def _rows(task: Task, enhancer: Enhancer, mixtures: Mapping[str, Mixture]) -> dict[str, Row]:
    speech, rate = task.speech, task.speech.mixer.rate
    outputs = {name: enhancer.enhance(mixture, rate, speech.name, name) for name, mixture in mixtures.items()}
    audio = {name: output.samples for name, output in outputs.items()}
    rows: dict[str, Row] = {}
    sounds = {}
    for speaker, utterances in by_speaker(speech.utterances).items():
        own = {each.id: mixtures[each.id] for each in utterances}
        for name, mixture in own.items():
            rows[name] = Row(digest(mixture.samples), mixture.scale != 1, outputs[name].length_adjusted)
            rows[name].audio = (mixture, audio[name]) if name in task.examples else None
        sounds[speaker] = digest(rate, [(name, audio[name]) for name in own])
        if enhancer.gives_audio:
            _measure(task, own, audio, sounds[speaker], rows)
    with scratch_folder() as scratch:
        _recognize(task, enhancer, audio, sounds, scratch, rows)
    return rows


def _measure(
    task: Task,
    mixtures: Mapping[str, Mixture],
    audio: Mapping[str, Samples],
    sound: str,
    rows: Mapping[str, Row],
) -> None:
    """One speaker's utterances, whose enhanced audio has the digest `sound`."""
    rate = task.speech.mixer.rate
    known = {
        name: (each.reference, each.noise) for name, each in mixtures.items() if each.reference is not None
    }
    for name in known.keys() & task.alignments.keys():
        rows[name].state_sums = state_sums(task.alignments[name], audio[name], known[name][0], rate)

    def compute(measures: Sequence[Measure]) -> dict[str, dict[str, Statistics]]:
        signals = (Signals(audio[name], *parts, rate, name) for name, parts in known.items())
        return {each.id: {measure.name: measure(each) for measure in measures} for each in signals}

    inputs = digest(code_digest("evalkit.measures", *_FEATURE_CODE), sound, known)
    # Built-in measures share work and one entry of the cache. A user's has its own, or none.
    for fingerprint, group in itertools.groupby(
        task.measures if known else (), lambda each: each.fingerprint
    ):
        measures = list(group)
        key, work = (
            digest(inputs, fingerprint, [(each.name, each.info) for each in measures]),
            functools.partial(compute, measures),
        )
        for name, statistics in (work() if fingerprint is None else task.store.remember(key, work)).items():
            rows[name].statistics |= statistics


def _recognize(
    task: Task,
    enhancer: Enhancer,
    audio: Mapping[str, Samples],
    sounds: Mapping[str, str],
    scratch: Path,
    rows: Mapping[str, Row],
) -> None:
    """Each speaker's words are stored under the enhanced audio, whose digests are `sounds`."""
    scored, context = by_speaker(task.speech.utterances), by_speaker(task.speech.context)
    contexts = {who: digest([(each.id, audio[each.id]) for each in part]) for who, part in context.items()}

    @functools.cache  # Recognisers that lack the same speakers get the same object, and so share work.
    def speech_of(*speakers: str) -> Speech:
        own, extra = ([each for who in speakers for each in part.get(who, ())] for part in (scored, context))
        return Speech(
            task.speech.mixer.rate,
            {each.id: audio[each.id] for each in own},
            {each.id: each.speaker for each in (*own, *extra)},
            Path(tempfile.mkdtemp(dir=scratch)),
            context={each.id: audio[each.id] for each in extra},
        )

    def decode(name: str, speakers: list[str]) -> dict[str, dict[str, Any]]:
        speech = dataclasses.replace(speech_of(*speakers), feature_enhancer=enhancer.recognizers[name][0])
        found: dict[str, dict[str, Any]] = {speaker: {} for speaker in speakers}
        for id, transcript in task.recognizers[name].recognize(speech, task.timed).items():
            found[speech.speakers[id]][id] = transcript.words, transcript.times
        for id in speech.samples:
            rows[id].decoded = True
        return found

    for name, (_, feature_map) in enhancer.recognizers.items():
        recognizer, code = (
            task.recognizers[name],
            code_digest("evalkit.recognizers", "kaldi_bridge", *_FEATURE_CODE),
        )
        setting = digest(code, recognizer.info.fingerprint, feature_map, task.timed)
        keys = {
            who: digest(setting, sound, recognizer.adapts and contexts.get(who))
            for who, sound in sounds.items()
        }
        for found in task.store.fill(keys, functools.partial(decode, name)).values():
            for id, (words, times) in found.items():
                rows[id].hypotheses[name] = Transcript(tuple(words), times and tuple(map(tuple, times)))
