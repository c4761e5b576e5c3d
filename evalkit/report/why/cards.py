"""What the page shows of each explanation, and of each utterance in it."""

import dataclasses
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from evalkit.measures.aligning import MOST_ALIGNED_TOKENS
from evalkit.mixing.conditions import Condition
from evalkit.report.selection import Selection
from evalkit.report.table import Heading, Table
from evalkit.report.why.account import Account, account_of, coverage
from evalkit.report.why.media import MediaStore, Medium
from evalkit.report.why.readings import MOST_STEPS, Mark, ShownStep, marks_in_time, shown_steps
from evalkit.report.why.tables import tables_of
from evalkit.report.wording import mark_notes
from evalkit.results.pooling import records
from evalkit.results.records import IDENTITY
from evalkit.results.results import Results
from evalkit.results.store import inside
from evalkit.results.why.explanation import Changed, Explanation
from evalkit.results.why.transcripts import Reading

_CLEAN, _MIXTURE = ("clean",), ("mixture",)

type _Files = dict[str | tuple[str], Path]
"""An utterance's clips, by system, or as one of the two above."""
type _Place = tuple[str, Condition, str]


class Hypothesis(NamedTuple):
    recognizer: str
    counts: list[int]
    """Substitutions, deletions and insertions."""
    reading: Reading | None
    steps: list[ShownStep] | None

    @property
    def is_cut(self) -> bool:
        return len((self.reading and self.reading.steps) or ()) > MOST_STEPS


@dataclass
class Version:
    label: str
    path: Path | None
    hypotheses: list[Hypothesis] = field(default_factory=list)
    medium: Medium | None = None

    @property
    def marks(self) -> list[Mark]:
        """The first recogniser's."""
        reading = self.hypotheses[0].reading if self.hypotheses else None
        return marks_in_time(reading, self.medium.seconds) if reading and self.medium else []


@dataclass
class UtteranceCard:
    effect: str
    rank: int
    context: str
    reference: str
    versions: list[Version]

    @property
    def with_files(self) -> list[Version]:
        return [each for each in self.versions if each.path]


class SystemCard(NamedTuple):
    explanation: Explanation
    label: str
    against: str
    heading: Heading
    account: Account
    tables: list[Table]
    utterances: list[UtteranceCard]
    lacks: list[str]


class Cards:
    def __init__(self, results: Results) -> None:
        self._results = results
        self._files: dict[_Place, _Files] = {}
        self._sampled: dict[_Place, None] = {}
        self._remade: set[Path] = set()
        self._find_clips()
        places = self._sampled_rows()  # Before any cell is read, so that each is read once.
        parts = {
            name: Selection(results, rows, results.recognizers[str(name)])
            for name, rows in results.scores.groupby("recognizer")
        }
        self._parts = {name: (part.labels(), part.heading("")) for name, part in parts.items()}
        self.systems = list(map(self._system, results.explanations))
        self.samples = [self._sample(*each) for each in places]

    @property
    def utterances(self) -> list[UtteranceCard]:
        """Every comparison has its first before any has its second."""
        changed = (each for system in self.systems for each in system.utterances)
        return [*sorted(changed, key=lambda each: each.rank), *self.samples]

    def add_media(self, room: float) -> bool:
        """As far as `room` goes, in bytes. True if the audio is lossless."""
        cards = self.utterances
        store = MediaStore(room, (each.path for card in cards for each in card.versions if each.path))
        for versions in (card.with_files for card in cards):
            media = store.take([each.path for each in versions if each.path]) if versions else None
            for version, medium in zip(versions, media or itertools.repeat(None), strict=False):
                version.medium = medium
        return store.is_lossless

    def _find_clips(self) -> None:
        results = self._results
        for number, (folder, run) in enumerate(results.runs.items()):
            for example in (each for each in run.examples if each.clips):
                place = example.test_set, example.condition, example.utterance
                self._sampled |= {place: None} if example.is_sample else {}
                for clip in example.clips:
                    key: str | tuple[str] = _CLEAN if example.is_reference(clip) else _MIXTURE
                    if info := clip.enhancer:
                        key = results.system_of[number, info.name, info.noise_estimate]
                    self._files.setdefault(place, {}).setdefault(key, inside(folder, clip.audio))
                    self._remade |= {inside(folder, clip.audio)} if clip.is_remade else set()

    def _system(self, explanation: Explanation) -> SystemCard:
        labels, general = self._parts[explanation.recognizer]
        label, against = labels[explanation.system], labels[explanation.against]
        context = (
            f"{label} (after) against {against} (before) {coverage(explanation)}".strip()
            + f"; {general.context}"
        )

        def heading(title: str, name: str, notes: Sequence[str]) -> Heading:
            stem = f"why {explanation.system} {explanation.recognizer} {name}"
            return Heading(title, stem, context, notes=[*notes, *mark_notes([label, against])])

        utterances = [self._changed(explanation, each, labels) for each in explanation.most_changed]
        tables = list(tables_of(explanation, heading, self._results.metric))
        whole = dataclasses.replace(general, notes=mark_notes([label, against]))
        lacks = list(_lacks(explanation, utterances, self._results))
        return SystemCard(
            explanation, label, against, whole, account_of(explanation, labels), tables, utterances, lacks
        )

    def _changed(
        self, explanation: Explanation, changed: Changed, labels: Mapping[str, str]
    ) -> UtteranceCard:
        index, (ours, theirs) = changed.index_in_cell, explanation.readings(changed)
        heard = {
            row.system: [_hypothesis(row, index, "", own, other)]
            for row, own, other in ((changed.rows.theirs, theirs, ours), (changed.rows.ours, ours, theirs))
        }
        return self._card(changed.effect, changed.rank, changed.rows.ours, index, heard, labels)

    def _sampled_rows(self) -> list[tuple[list[Any], list[Any], int]]:
        """For each sampled utterance: the rows of its cells and of their scores, and its place in them."""
        found, tables = (
            [],
            [records(each) if self._sampled else [] for each in (self._results.cells, self._results.scores)],
        )
        for *place, utterance in self._sampled:
            cells, scores = (
                [row for row in rows if [row.test_set, row.condition] == place] for rows in tables
            )
            if cells and utterance in cells[0].members.utterances:
                found.append((cells, scores, cells[0].members.utterances.index(utterance)))
                for row in scores:
                    self._results.explainer.transcripts.want(row, found[-1][-1])
        return found

    def _sample(self, cells: Sequence[Any], scores: Sequence[Any], index: int) -> UtteranceCard:
        results, heard = self._results, {row.system: list[Hypothesis]() for row in cells}
        for row in scores:
            reading = results.explainer.transcripts.reading(row, index)
            heard[row.system].append(
                _hypothesis(row, index, results.recognizers[row.recognizer].label, reading, None)
            )
        rows = results.scores if scores else results.cells
        labels = Selection(results, rows[rows.place == cells[0].place]).labels()
        return self._card("", 0, cells[0], index, heard, labels)

    def _card(
        self,
        effect: str,
        rank: int,
        row: Any,
        index: int,
        heard: Mapping[str, list[Hypothesis]],
        labels: Mapping[str, str],
    ) -> UtteranceCard:
        name, speaker, results = row.members.utterances[index], row.members.speakers[index], self._results
        files = self._files.get((row.test_set, row.condition, name), {})
        unprocessed = {system for system in heard if results.systems[system].kind == IDENTITY}
        versions = [Version("Clean speech", files[_CLEAN])] if _CLEAN in files else []
        if _MIXTURE in files and not unprocessed:
            versions.append(Version("Noisy speech" if row.noisy else "Clean speech", files[_MIXTURE]))
        versions += [
            Version(labels[system], files.get(_MIXTURE if system in unprocessed else system), own)
            for system, own in heard.items()
        ]
        for version in (each for each in versions if each.path in self._remade):
            version.label += " (audio from a second call)"
        context = [f"Utterance {name}", *[f"speaker {speaker}"] * (speaker != name), str(row.condition)]
        context += [f"test set {row.test_set}"] * (len(results.test_sets) > 1)
        readings = (each.reading for own in heard.values() for each in own)
        reference = next((each.reference for each in readings if each), "")
        return UtteranceCard(effect, rank, "; ".join(context), reference, versions)


def _hypothesis(
    row: Any, index: int, label: str, reading: Reading | None, other: Reading | None
) -> Hypothesis:
    steps = (
        None if not reading or reading.steps is None else shown_steps(reading.steps, other and other.steps)
    )
    return Hypothesis(label, row.kinds[:, index].tolist(), reading, steps)


def _lacks(explanation: Explanation, utterances: Sequence[UtteranceCard], results: Results) -> Iterator[str]:
    if explanation.unaligned is None:
        yield "An archive keeps no words and no audio, so there are no alignments, confusions or clips."
        return
    if explanation.positions.empty:
        yield (
            f"The words that went wrong are not known. An alignment needs at most {MOST_ALIGNED_TOKENS:,} of "
            "them, and an earlier evalkit did not keep those of its own rules."
        )
    if silent := sum(not all(each.path for each in card.versions) for card in utterances):
        is_own = any(
            run.examples_wanted and run.baseline == results.systems[explanation.against].name
            for run in results.runs.values()
        )
        yield f"The run has not kept all the audio of {silent} of these utterances. " + (
            "An enhancer of features has none, a run keeps at most 30 minutes in clips of up to two, "
            "and evalkit add makes none for the systems that were there."
            if is_own
            else "To get it: evalkit run recipe=RUN/config.yaml baseline=NAME examples=3."
        )
