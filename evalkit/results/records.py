"""The stored results of a run. Every table and figure is derived from these alone."""

from dataclasses import dataclass, field
from typing import Any, Literal

from evalkit.measures.protocol import MeasureInfo
from evalkit.measures.states import StateStatistics
from evalkit.mixing.conditions import Condition

FORMAT_VERSION = 2
IDENTITY = "identity"
"""The kind of enhancer that does nothing."""


@dataclass(frozen=True)
class EnhancerInfo:
    name: str
    """As the user typed it. With `noise_estimate`, it identifies a row."""
    label: str
    """What tables call it."""
    noise_estimate: Literal["blind", "oracle"] = "blind"
    """What it really used."""
    parameters: dict[str, Any] = field(default_factory=dict)
    heard_noises: tuple[str, ...] = ()
    """Test noises that it was trained on."""
    code: str = ""
    """A digest of a user's own source files, which tells one edit of them from another."""
    kind: str = "external"
    """The family that its parameters belong to, such as `spectral`."""
    family: str = field(default="", compare=False)
    """If it is one of the rows that a list of values makes: that entry, as the user typed it."""
    varied: dict[str, Any] = field(default_factory=dict, compare=False)
    """Its values from those lists, by dotted key."""
    rate: int = field(default=0, compare=False)
    """The sample rate at which it worked. 0 for the run's."""
    input_rate: int = field(default=0, compare=False)
    """That of the audio which it was given, before any upsampling. 0 for the run's."""
    heard_speakers: tuple[str, ...] = field(default=(), compare=False)
    """Test speakers that it was trained or tuned on."""

    @property
    def is_approximate(self) -> bool:
        """Whether it has GMEM's rule or the mβ gain."""
        chosen = self.parameters.get("rule"), self.parameters.get("gain")
        return self.kind == "spectral" and not {"gmem", "mbeta"}.isdisjoint(chosen)


@dataclass(frozen=True)
class RecognizerInfo:
    name: str
    label: str
    fingerprint: str
    front_end: str = ""
    training: str = ""
    """clean, multi or enhanced:NAME; empty for a model trained elsewhere."""
    parameters: dict[str, Any] = field(default_factory=dict)
    heard_noises: tuple[str, ...] = ()
    oov_percent: dict[str, float] = field(default_factory=dict)
    """By test set: reference words outside its vocabulary."""
    decoder: str = ""
    """kaldi or fast, for one that searches a graph of Kaldi's."""
    rate: int = 0
    """The sample rate at which it heard the audio. 0 if that is not known."""
    code: str = ""
    """A digest of a user's source files, if the fingerprint holds for one run only."""


@dataclass(frozen=True)
class Recognition:
    """One recogniser's results in a cell. Each list has one entry for each of the cell's utterances."""

    hypotheses: list[str | None]
    """None where the recogniser gave nothing, which is counted as deletions."""
    words: list[int]
    substitutions: list[int]
    deletions: list[int]
    insertions: list[int]
    times: list[str] | None = None
    """Of the hypotheses' words, if the recogniser gives them. See `packing`."""
    alignments: list[str] | None = None
    """Under rules that need more than the two texts to give them. See `packing`."""


@dataclass(frozen=True)
class Cell:
    """One enhancer in one condition on one test set. Its lists have a row for each utterance."""

    # JSON has no number for infinity.
    __pydantic_config__ = {"ser_json_inf_nan": "strings"}  # noqa: RUF012

    test_set: str
    condition: Condition
    enhancer: EnhancerInfo
    scoring: str
    """The name of the scoring rules and text normalisation."""
    mixtures: str
    """A digest of the enhancer's input and the references: cells are comparable only where it is equal."""
    utterances: list[str]
    speakers: list[str]
    references: list[str]
    recognitions: dict[str, Recognition]
    """By recogniser name."""
    measures: dict[str, list[float | None]] = field(default_factory=dict)
    """By measure, for each utterance. None where the reference leaves it undefined; it may be infinite."""
    sums: dict[str, list[float]] = field(default_factory=dict)
    """By pooled measure: its statistics, added over the utterances."""
    weights: dict[str, list[float]] = field(default_factory=dict)
    """By pooled measure: how much each utterance counts in it."""
    symptoms: dict[str, list[float | None]] = field(default_factory=dict)
    """By each of `symptoms.STORED`, where the clean speech is known."""
    seconds: list[float] | None = None
    groups: dict[str, list[str]] = field(default_factory=dict)
    """By key of the run's `by`: each utterance's group."""
    clean: str = ""
    """A digest of the clean speech and the noise that the measures were taken against."""
    outputs: str = ""
    """A digest of the enhancer's audio."""
    states: StateStatistics | None = None
    rescaled: int = 0
    """Mixtures that were scaled down so as not to clip."""
    length_adjusted: int = 0
    """Outputs of the enhancer that were trimmed or padded."""
    unit: Literal["word", "character"] = "word"
    normalization: Literal["no_punctuation", "casefold", "verbatim"] = "no_punctuation"
    """With `unit`, how `scoring` turns text into the tokens that it counts."""


@dataclass(frozen=True)
class Failure:
    test_set: str
    condition: Condition
    enhancer: EnhancerInfo
    message: str
    measure: str = ""
    """If only this measure failed, and the rest of the cell stands."""


@dataclass(frozen=True)
class Clip:
    """One version of an example utterance."""

    condition: Condition
    enhancer: EnhancerInfo | None
    """None for the unprocessed audio: the clean speech, or the mixture."""
    audio: str
    """A FLAC file, relative to the run's folder."""
    is_remade: bool = False
    """Whether a user's code was called again for it, and so may have given other audio than was scored."""


@dataclass(frozen=True)
class Example:
    """An utterance in one condition, kept for listening. Its hypotheses are in the cells."""

    test_set: str
    utterance: str
    clips: list[Clip]
    """Any clean speech comes first."""
    is_sample: bool = True
    """Whether it was chosen without regard to the results, and not as one that a system changed most."""

    @property
    def condition(self) -> Condition:
        return self.clips[-1].condition

    def is_reference(self, clip: Clip) -> bool:
        return clip.condition != self.condition


@dataclass(frozen=True)
class Run:
    corpus: str
    title: str
    synthetic: bool
    rate: int
    enhancers: list[EnhancerInfo]
    recognizers: list[RecognizerInfo]
    measures: dict[str, MeasureInfo] = field(default_factory=dict)
    """Users' own. The built-in ones are known by name."""
    source_rate: int = 0
    """Of the test speech's files, if that is above the run's and above 16 kHz."""
    baseline: str = "noisy"
    """The enhancer that the others are tested against."""
    word_accuracy: bool = False
    """Whether tables also give word accuracy with Aurora-2's averages."""
    layout: str = ""
    """The recipe whose paper's tables and figures the report also has."""
    states: list[str] = field(default_factory=list)
    """The HMM states whose statistics are drawn."""
    notes: list[str] = field(default_factory=list)
    """What a reader of the results should know about the speech and the noises."""
    noise_bands: dict[str, float] = field(default_factory=dict)
    """By noise that is narrower than the run's band: where its own ends, in Hz."""
    versions: dict[str, str] = field(default_factory=dict)
    inputs: dict[str, str] = field(default_factory=dict)
    """Digests of the test speech and the noises."""
    cells: list[str] = field(default_factory=list)
    """The finished cells' files, in the grid's order, relative to the run's folder."""
    failures: list[Failure] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)
    examples_wanted: int = 0
    """For a comparison: how many of the most harmed utterances, and of the most helped."""
    format_version: int = FORMAT_VERSION
