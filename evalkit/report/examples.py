"""The example utterances, ready to be heard, seen and read."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from evalkit.audio.io import read_audio
from evalkit.errors import EvalkitError
from evalkit.measures.word_errors import Pair, align, tokenize
from evalkit.mixing.conditions import Condition
from evalkit.report import spectrogram
from evalkit.report.selection import Selection
from evalkit.report.wording import HEARD
from evalkit.results.pooling import records
from evalkit.results.records import IDENTITY
from evalkit.results.results import Results
from evalkit.results.store import inside

_MOST_BYTES = 6_000_000
"""Of audio and pictures together."""
_MOST_TOKENS = 400

_log = logging.getLogger(__name__)


class Hypothesis(NamedTuple):
    recognizer: str
    errors: int
    """As scored. Hub5 rules forgive some of what `pairs` shows."""
    missing: bool
    pairs: list[Pair]


class ShownClip(NamedTuple):
    label: str
    condition: str
    flac: bytes
    jpeg: bytes
    hypotheses: list[Hypothesis]


@dataclass
class ShownExample:
    context: str
    reference: str
    seconds: float = 0.0
    clips: list[ShownClip] = field(default_factory=list)


def shown_examples(results: Results) -> tuple[list[ShownExample], int]:
    """As many clips as the page has room for, and how many are left out."""
    shown, room, left_out, rows = [], _MOST_BYTES, 0, records(results.examples)
    unprocessed = next((system for system, info in results.systems.items() if info.kind == IDENTITY), None)
    for (test_set, utterance), files in _files(results).items():
        own = [row for row in rows if (row.test_set, row.utterance) == (test_set, utterance)]
        context = Selection(results, results.cells, None, test_set).heading("").context
        example, top_db = (
            ShownExample(f"{context}; utterance {utterance}", own[0].reference if own else ""),
            None,
        )
        # Clean speech first, and in a condition the unprocessed first.
        for (condition, system), path in sorted(
            files.items(), key=lambda item: (item[0][0].noisy, bool(item[0][1]))
        ):
            try:
                audio = read_audio(path) if path.is_file() and path.stat().st_size <= room else None
            except EvalkitError as error:
                _log.warning("An example is left out of the page. %s", error)
                audio = None
            if not audio:
                left_out += 1
                continue
            levels = spectrogram.levels(*audio)
            top_db = float(levels.max()) if top_db is None else top_db
            label = "Noisy speech" if condition.noisy else "Clean speech"
            if system:
                label = Selection(results, results.cells[results.cells.condition == condition]).labels()[
                    system
                ]
            scored = [row for row in own if (row.condition, row.system) == (condition, system or unprocessed)]
            picture, hypotheses = spectrogram.picture(levels, top_db), list(_hypotheses(results, scored))
            example.clips.append(ShownClip(label, str(condition), path.read_bytes(), picture, hypotheses))
            room -= path.stat().st_size + len(picture)
            example.seconds = len(audio[0]) / audio[1]
        if example.clips:
            shown.append(example)
    return shown, left_out


def _files(results: Results) -> dict[tuple[str, str], dict[tuple[Condition, str | None], Path]]:
    """By test set and utterance, then by condition and system: the clips of all runs."""
    examples: dict[tuple[str, str], dict[tuple[Condition, str | None], Path]] = defaultdict(dict)
    for number, (folder, run) in enumerate(results.runs.items()):
        for example in run.examples:
            for clip in example.clips:
                info, system = clip.enhancer, None
                if info and info.kind != IDENTITY:
                    system = results.system_of[number, info.name, info.noise_estimate]
                files = examples[example.test_set, example.utterance]
                files.setdefault((clip.condition, system), inside(folder, clip.audio))
    return examples


def _hypotheses(results: Results, rows: list[Any]) -> Iterator[Hypothesis]:
    for row in (each for each in rows if each.recognizer):
        info, missing = results.recognizers[row.recognizer], not isinstance(row.hypothesis, str)
        texts = row.reference, "" if missing else row.hypothesis
        pairs = align(*(tokenize(text, row.unit, row.normalization)[:_MOST_TOKENS] for text in texts))
        yield Hypothesis(
            info.label + (HEARD if row.noise in info.heard_noises else ""), int(row.errors), missing, pairs
        )
