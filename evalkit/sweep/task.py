"""The work of one cell for some of its speakers: mix, enhance, measure and recognise."""

import dataclasses
import logging
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from evalkit.corpora.records import Utterance
from evalkit.logs import capture_log
from evalkit.measures.distortion import DistortionSums, cepstral_distortion
from evalkit.measures.signal_quality import measure
from evalkit.measures.states import StateSums, Stay, add_utterance
from evalkit.measures.transcript import Transcript
from evalkit.mixing.mixer import Heard, Mixer
from evalkit.recognizers.protocol import FeatureEnhancer, Recognizer, Speech
from evalkit.recognizers.scratch import scratch_folder
from evalkit.samples import Samples
from evalkit.storage.digests import digest
from evalkit.storage.stored_work import StoredWork, code_digest
from evalkit.sweep.rows import Row

_MOST_MESSAGES = 1_000_000
_FEATURE_CODE = ("evalkit.features", "evalkit.kernels")
_last_mixed: dict[tuple[str, Utterance, Utterance | None], Heard] = {}


@dataclass(frozen=True)
class Listener:
    """A recogniser as one row uses it."""

    name: str
    recognizer: Recognizer
    adapts: bool = False
    feature_enhancer: FeatureEnhancer | None = None


@dataclass(frozen=True)
class Task:
    scene: str
    mixer: Mixer
    utterances: Sequence[Utterance]
    context: Sequence[Utterance]
    """With it, all that these speakers say. Recognisers adapt to it, and it is not scored."""
    clean: Mapping[str, Utterance]
    row: Row
    listeners: Sequence[Listener]
    states: Mapping[str, Sequence[Stay]]
    """The alignment of the clean speech, if state statistics are wanted."""
    timed: bool
    measures: Sequence[str]
    keep: frozenset[str]
    """The utterances whose audio is wanted back."""
    store: StoredWork
    dry_run: bool = False
    """Only find out how much is not stored."""


@dataclass
class Outcome:
    """Mappings are by utterance id, except for `distortion` and `states`, which are by speaker."""

    mixtures: dict[str, str] = field(default_factory=dict)
    transcripts: dict[str, dict[str, Transcript]] = field(default_factory=dict)
    """By recogniser first."""
    measures: dict[str, dict[str, float | None]] = field(default_factory=dict)
    distortion: dict[str, DistortionSums] = field(default_factory=dict)
    states: dict[str, StateSums] = field(default_factory=dict)
    kept: dict[str, tuple[Heard, Samples]] = field(default_factory=dict)
    rescaled: int = 0
    length_adjusted: int = 0
    decoded: int = 0
    """Pairs of speaker and recogniser."""
    unstored: int = 0
    """In a dry run, the pieces of work that the cache lacks."""
    messages: list[tuple[int, str]] = field(default_factory=list)


def run_task(task: Task) -> Outcome:
    outcome = Outcome()
    # Threaded BLAS may add in another order, and a result must not depend on where it ran.
    with threadpool_limits(1), _recorded(outcome.messages):
        mixtures = _mixtures(task)
        enhanced, sounds = _enhance_and_measure(task, mixtures, outcome)
        for each in task.context:
            enhanced[each.id] = task.row.enhance(mixtures[each.id], task.mixer.rate, each.id, task.scene)[0]
        if task.listeners:
            _recognize(task, enhanced, sounds, outcome)
    return outcome


@contextmanager
def _recorded(messages: list[tuple[int, str]]) -> Iterator[None]:
    handler = BufferingHandler(_MOST_MESSAGES)
    handler.setLevel(logging.INFO)
    with capture_log(handler):
        yield
        messages += [(record.levelno, record.getMessage()) for record in handler.buffer]


def _enhance_and_measure(
    task: Task, mixtures: Mapping[str, Heard], outcome: Outcome
) -> tuple[dict[str, Samples], dict[str, str]]:
    """The enhanced audio by utterance, and a digest of it by speaker."""
    by_speaker = defaultdict(list)
    for utterance in task.utterances:
        by_speaker[utterance.speaker].append(utterance)
    enhanced: dict[str, Samples] = {}
    sounds = {}
    for speaker, utterances in by_speaker.items():
        inputs = {each.id: mixtures[each.id] for each in utterances}
        for name, heard in inputs.items():
            enhanced[name], adjusted = task.row.enhance(heard, task.mixer.rate, name, task.scene)
            outcome.mixtures[name] = digest(heard.samples)
            outcome.rescaled += heard.rescaled
            outcome.length_adjusted += adjusted
            if name in task.keep:
                outcome.kept[name] = heard, enhanced[name]
        sounds[speaker] = digest(task.mixer.rate, [(name, enhanced[name]) for name in inputs])
        # A system that acts on features leaves the audio as it was, so measuring that would mislead.
        if not task.row.acts_on_features:
            _measure(task, speaker, inputs, enhanced, sounds[speaker], outcome)
    return enhanced, sounds


def _mixtures(task: Task) -> dict[str, Heard]:
    """A worker keeps its last task's mixtures: its next is mostly that speech for another enhancer."""
    scene = digest(task.scene, task.mixer)
    keys = [(scene, each, task.clean.get(each.id)) for each in (*task.utterances, *task.context)]
    for stale in _last_mixed.keys() - keys:
        del _last_mixed[stale]
    for key in keys:
        if key not in _last_mixed:
            _last_mixed[key] = task.mixer(*key[1:])
    return {utterance.id: heard for (_, utterance, _), heard in _last_mixed.items()}


def _measure(
    task: Task,
    speaker: str,
    inputs: Mapping[str, Heard],
    enhanced: Mapping[str, Samples],
    sound: str,
    outcome: Outcome,
) -> None:
    rate = task.mixer.rate
    known = {
        name: (enhanced[name], heard.reference, heard.noise)
        for name, heard in inputs.items()
        if heard.reference is not None and heard.noise is not None
    }
    if not known:
        return
    for name, (estimate, reference, _) in known.items():
        if name in task.states:
            add_utterance(
                outcome.states.setdefault(speaker, {}), task.states[name], estimate, reference, rate
            )

    def compute(_: list[str]) -> dict[str, Any]:
        sums = [cepstral_distortion(estimate, reference, rate) for estimate, reference, _ in known.values()]
        values = {name: measure(task.measures, *signals, rate) for name, signals in known.items()}
        return {speaker: {"distortion": dataclasses.asdict(sum(sums, DistortionSums())), "measures": values}}

    parts = {name: signals[1:] for name, signals in known.items()}
    key = digest(code_digest("evalkit.measures", *_FEATURE_CODE), task.measures, sound, parts)
    if task.dry_run:
        outcome.unstored += not task.store.holds(key)
        return
    stored = task.store.fill({speaker: key}, compute)[0][speaker]
    outcome.distortion[speaker] = DistortionSums(**stored["distortion"])
    outcome.measures |= stored["measures"]


def _recognize(
    task: Task, enhanced: Mapping[str, Samples], sounds: Mapping[str, str], outcome: Outcome
) -> None:
    code = code_digest("evalkit.recognizers", "kaldi_bridge", *_FEATURE_CODE)
    contexts = defaultdict(list)
    for each in task.context:
        contexts[each.speaker].append(digest(each.id, enhanced[each.id]))
    with scratch_folder() as scratch:
        speeches = _Speeches(task, enhanced, scratch)
        for listener in task.listeners:
            transform = listener.feature_enhancer and listener.feature_enhancer.fingerprint
            setting = digest(code, listener.recognizer.fingerprint, transform, task.timed)
            keys = {
                speaker: digest(setting, sound, listener.adapts and contexts[speaker])
                for speaker, sound in sounds.items()
            }
            if task.dry_run:
                outcome.unstored += sum(not task.store.holds(key) for key in keys.values())
                continue
            stored, decoded = task.store.fill(keys, lambda some, by=listener: speeches.decode(by, some))  # type: ignore[misc]
            outcome.decoded += decoded
            outcome.transcripts[listener.name] = {
                name: Transcript(tuple(words), times and tuple(map(tuple, times)))
                for heard in stored.values()
                for name, (words, times) in heard.items()
            }


@dataclass
class _Speeches:
    """Gives recognisers that lack the same speakers the same `Speech`, so that they share work."""

    task: Task
    enhanced: Mapping[str, Samples]
    scratch: Path
    made: dict[frozenset[str], Speech] = field(default_factory=dict)

    def decode(self, listener: Listener, speakers: Sequence[str]) -> dict[str, dict[str, Any]]:
        """Words and times by speaker and utterance."""
        speech = dataclasses.replace(
            self._of(frozenset(speakers)), feature_enhancer=listener.feature_enhancer
        )
        heard: dict[str, dict[str, Any]] = {speaker: {} for speaker in speakers}
        for name, transcript in listener.recognizer.recognize(speech, self.task.timed).items():
            heard[speech.speakers[name]][name] = transcript.words, transcript.times
        return heard

    def _of(self, speakers: frozenset[str]) -> Speech:
        if speakers not in self.made:
            parts = self.task.utterances, self.task.context
            speaker_of = {
                each.id: each.speaker for part in parts for each in part if each.speaker in speakers
            }
            samples, context = (
                {u.id: self.enhanced[u.id] for u in part if u.id in speaker_of} for part in parts
            )
            folder = Path(tempfile.mkdtemp(dir=self.scratch))
            self.made[speakers] = Speech(self.task.mixer.rate, samples, speaker_of, folder, context=context)
        return self.made[speakers]
