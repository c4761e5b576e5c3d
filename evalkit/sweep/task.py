"""A worker's task, and its result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from evalkit.enhancers.enhancer import Enhancer
from evalkit.measures.protocol import Measure, Statistics
from evalkit.measures.states import StateSums, Stay
from evalkit.measures.transcript import Transcript
from evalkit.recognizers.protocol import Recognizer
from evalkit.storage.stored_work import StoredWork
from evalkit.sweep.grid import MixedSet
from evalkit.sweep.holding import Holding


@dataclass(frozen=True)
class Task:
    speech: MixedSet
    """Whole units."""
    enhancers: Mapping[int, Enhancer]
    """By the number of their cell."""
    recognizers: Mapping[str, Recognizer]
    measures: Sequence[Measure]
    alignments: Mapping[str, Sequence[Stay]]
    """Of the clean speech, by utterance, if state statistics are wanted."""
    holding: Holding | None
    store: StoredWork
    units: Mapping[str, str]
    """By utterance id: the group whose results are stored together."""
    stamps: Mapping[str, str]
    """By unit: a digest of all that decides its mixtures, found without reading them. It may lack some."""


@dataclass
class Row:
    """One utterance of a cell. The parts of a cell add by joining their rows."""

    mixture: str
    """A digest of the enhancer's input, as `reference` and `output` are of those signals."""
    rescaled: bool
    reference: str | None
    output: str
    length_adjusted: bool
    seconds: float
    statistics: dict[str, Statistics] = field(default_factory=dict)
    """By measure, less those that lack the clean reference which they need."""
    faults: dict[str, str] = field(default_factory=dict)
    """By measure: why it failed."""
    state_sums: StateSums = field(default_factory=dict)
    hypotheses: dict[str, Transcript] = field(default_factory=dict)
    """By recogniser, unless that gave nothing."""
    decoded: bool = False
    """Whether the cache lacked a hypothesis."""


class Part(NamedTuple):
    """A task's share of one cell."""

    rows: dict[str, Row] | Exception
    """By utterance id."""
    messages: Sequence[tuple[int, str]] = ()
    """What was logged, with its level."""
