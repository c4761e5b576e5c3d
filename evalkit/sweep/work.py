"""Do a task: mix speakers in one condition, then enhance, measure and recognise what the cache lacks."""

import contextlib
import dataclasses
import functools
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

from evalkit.corpora.rates import WIDEBAND
from evalkit.corpora.records import Utterance, by_speaker
from evalkit.enhancers.enhancer import Enhancer
from evalkit.enhancers.protocol import Processed
from evalkit.errors import EvalkitError
from evalkit.execution.pool import portable
from evalkit.logs import recording_log
from evalkit.measures.protocol import Signals
from evalkit.measures.states import state_sums
from evalkit.measures.symptoms import SYMPTOMS
from evalkit.measures.transcript import Transcript
from evalkit.mixing.mixture import Mixture
from evalkit.recognizers.protocol import Speech
from evalkit.recognizers.scratch import scratch_folder
from evalkit.storage.digests import digest
from evalkit.storage.spool import Lazy
from evalkit.storage.stored_work import NotStoredError, StoredWork, code_digest
from evalkit.sweep.audio import TaskAudio
from evalkit.sweep.measuring import measure_unit
from evalkit.sweep.task import Part, Row, Task

_FEATURE_CODE = ("evalkit.features", "evalkit.kernels", "evalkit.samples")


def run_task(task: Task) -> dict[int, Part]:
    """By the number of the cell. One enhancer's failure leaves the others' results."""
    parts = {}
    with (
        tempfile.TemporaryDirectory() as waiting,
        contextlib.closing(TaskAudio(task.speech, Path(waiting))) as audio,
    ):
        for number, enhancer in sorted(task.enhancers.items(), key=lambda item: item[1].twin or 0):
            # Threaded BLAS may add in another order, and a result must not depend on where it ran.
            with threadpool_limits(1), recording_log() as messages:
                try:
                    with scratch_folder() as scratch:
                        rows, earlier = _Work(
                            task, enhancer, audio.mixtures, audio.outputs(enhancer), scratch
                        ).part()
                    parts[number] = Part(rows, [*earlier, *messages])
                except Exception as error:
                    parts[number] = Part(
                        error if isinstance(error, NotStoredError) else portable(error), messages
                    )
    return parts


def stored_part(task: Task, enhancer: Enhancer) -> Part | None:
    """If the cache has all of it, which it can tell without any audio."""

    def refuse(_: str) -> Any:
        raise NotStoredError

    lacking = Lazy((each.id for each in (*task.speech.utterances, *task.speech.context)), refuse)
    try:
        return _Work(task, enhancer, lacking, lacking, Path()).stored()
    except NotStoredError:
        return None


class _Digests(NamedTuple):
    """Of one unit. With them, its stored results are found."""

    rows: dict[str, tuple[str, bool, str | None, str, bool, float]]
    """The first fields of each `Row`."""
    sound: str
    """Of the enhanced audio, and of who speaks it."""
    references: str | None
    context: str
    messages: Sequence[tuple[int, str]]
    """What was logged while its audio was made."""


class _Work:
    """One enhancer's part of a task. Audio is made only when something that is not stored needs it."""

    def __init__(
        self,
        task: Task,
        enhancer: Enhancer,
        mixtures: Mapping[str, Mixture],
        outputs: Mapping[str, Processed],
        scratch: Path,
    ) -> None:
        speech = task.speech
        self.task, self.enhancer, self.mixtures, self.scratch = task, enhancer, mixtures, scratch
        self.outputs, self.rate = outputs, speech.mixer.rate
        self.scored, self.context = (
            by_speaker(each, task.units) for each in (speech.utterances, speech.context)
        )
        self.memo_keys = self._memo_keys()  # Before any file is read, so that none changes unseen.

    def part(self) -> Part:
        """New results are stored only under digests of the audio that they were made from."""
        with contextlib.suppress(NotStoredError):
            return self.stored()
        store, digests = self.task.store, {unit: self._digests(unit) for unit in self.scored}
        # A model's file may have been replaced since it was stamped.
        if not store.read_only and self.enhancer.stamp and self.enhancer.fingerprint == self.enhancer.stamp:
            store.fill(self.memo_keys, lambda units: {unit: digests[unit] for unit in units})
        if self.task.holding:
            scored = [each.id for each in self.task.speech.utterances]
            self.task.holding.hold(self.task.speech.name, self.enhancer, self.outputs, scored)
        return Part(self._rows(digests, store))

    def stored(self) -> Part:
        """By the digests that the output is remembered to have. Else a `NotStoredError`."""
        store, keys = StoredWork(self.task.store.cache, read_only=True), self.memo_keys
        if len(keys) < len(self.scored):
            raise NotStoredError
        digests = {unit: _Digests(*each) for unit, each in store.fill(keys, dict.fromkeys).items()}
        messages = [(level, text) for each in digests.values() for level, text in each.messages]
        return Part(self._rows(digests, store), messages)

    def _memo_keys(self) -> dict[str, str]:
        stamps, code, keys = self.task.stamps, self.enhancer.stamp, {}
        for unit in (unit for unit in self.scored if code and unit in stamps):
            ids = (each.id for each in (*self.scored[unit], *self.context.get(unit, ())))
            with contextlib.suppress(EvalkitError):  # Reading the file will say why.
                keys[unit] = digest(
                    stamps[unit], code, self.enhancer.waveform.stamp_of(self.task.speech.name, ids)
                )
        return keys

    def _rows(self, digests: Mapping[str, _Digests], store: StoredWork) -> dict[str, Row]:
        rows = {id: Row(*fields) for each in digests.values() for id, fields in each.rows.items()}
        for each in digests.values() if self.enhancer.gives_audio else ():
            self._measure(each, rows, store)
        self._recognize(digests, rows, store)
        return rows

    def _digests(self, unit: str) -> _Digests:
        def inputs(id: str) -> tuple[str, bool, str | None]:
            mixture = self.mixtures[id]
            parts = None if mixture.reference is None else digest(mixture.reference, mixture.noise)
            return digest(mixture.samples), mixture.scale != 1, parts

        def output(each: Utterance) -> tuple[str, bool, float]:
            samples, length_adjusted = self.outputs[each.id]
            return digest(each.id, each.speaker, samples), length_adjusted, round(len(samples) / self.rate, 2)

        scored, context = self.scored[unit], self.context.get(unit, [])
        with recording_log() as messages:
            given = [inputs(each.id) for each in scored]
            made, more = (list(map(output, part)) for part in (scored, context))
        rows = {each.id: (*a, *b) for each, a, b in zip(scored, given, made, strict=True)}
        references = digest(parts) if any(parts := [each[2] for each in given]) else None
        return _Digests(rows, digest(self.rate, made), references, digest(more), messages)

    def _measure(self, digests: _Digests, rows: Mapping[str, Row], store: StoredWork) -> None:
        def signals_of(id: str) -> Signals:
            mixture = self.mixtures[id]
            return Signals(
                self.outputs[id].samples, mixture.reference, mixture.noise, self.rate, id, mixture.samples
            )

        for id in digests.rows.keys() & self.task.alignments.keys() if digests.references else ():
            if (each := signals_of(id).at(min(self.rate, WIDEBAND))).has_reference:
                rows[id].state_sums = state_sums(
                    self.task.alignments[id], each.output, each.reference, each.rate
                )
        measures = [
            each for each in (*self.task.measures, SYMPTOMS) if digests.references or not each.needs_reference
        ]
        inputs = digest(
            code_digest("evalkit.measures", *_FEATURE_CODE),
            digests.sound,
            digests.references,
            [each[0] for each in digests.rows.values()],
        )
        measure_unit(measures, {id: rows[id] for id in digests.rows}, signals_of, store, inputs)

    def _recognize(self, digests: Mapping[str, _Digests], rows: Mapping[str, Row], store: StoredWork) -> None:
        """Each unit's words are stored under its enhanced audio."""
        task, outputs, scored, context, scratch = (
            self.task,
            self.outputs,
            self.scored,
            self.context,
            self.scratch,
        )

        @functools.cache  # Recognisers that lack the same units get the same object, and so share work.
        def speech_of(*units: str) -> Speech:
            own, extra = (
                [each for unit in units for each in part.get(unit, ())] for part in (scored, context)
            )
            samples, more = (
                Lazy((each.id for each in part), lambda id: outputs[id].samples) for part in (own, extra)
            )
            speakers = {each.id: each.speaker for each in (*own, *extra)}
            return Speech(self.rate, samples, speakers, Path(tempfile.mkdtemp(dir=scratch)), context=more)

        def decode(name: str, units: list[str]) -> dict[str, dict[str, Any]]:
            speech = dataclasses.replace(
                speech_of(*units), feature_enhancer=self.enhancer.recognizers[name][0]
            )
            found: dict[str, dict[str, Any]] = {unit: {} for unit in units}
            for id, transcript in task.recognizers[name].recognize(speech, timed=True).items():
                found[task.units[id]][id] = transcript.words, transcript.times
            for id in speech.samples:
                rows[id].decoded = True
            return found

        code = code_digest("evalkit.recognizers", "kaldi_bridge", *_FEATURE_CODE)
        for name, (_, feature_map) in self.enhancer.recognizers.items():
            recognizer = task.recognizers[name]
            setting = digest(code, recognizer.info.fingerprint, feature_map)
            keys = {
                unit: digest(setting, each.sound, recognizer.adapts and each.context)
                for unit, each in digests.items()
            }
            for found in store.fill(keys, functools.partial(decode, name)).values():
                for id, (words, times) in found.items():
                    rows[id].hypotheses[name] = Transcript(tuple(words), times and tuple(map(tuple, times)))
