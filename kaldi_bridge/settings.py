"""Sizes, schedules and beams. The defaults suit about an hour of speech."""

from dataclasses import dataclass, field
from typing import Literal

from kaldi_bridge.errors import KaldiError
from kaldi_bridge.recording import ADDED


def _require_positive(settings: object, *names: str, or_zero: bool = False) -> None:
    for name in names:
        value = getattr(settings, name)
        if value is not None and not (value > 0 or (or_zero and value == 0)):
            bound = "0 or more" if or_zero else "above 0"
            raise KaldiError(f"{type(settings).__name__}.{name} must be {bound}, not {value}.")


@dataclass(frozen=True)
class LangSettings:
    silence_probability: float = 0.5
    """Of the optional silence before and after each word."""
    states: int = 3
    silence_states: int = 5
    map_unknown_words: bool = False
    """Train words that the lexicon lacks as its unknown word, rather than refuse them."""

    def __post_init__(self) -> None:
        _require_positive(self, "states", "silence_states")
        if not 0 <= self.silence_probability < 1:
            raise KaldiError(
                f"silence_probability must be from 0 to below 1, not {self.silence_probability}."
            )


@dataclass(frozen=True)
class StageSettings:
    """One round of GMM training."""

    gaussians: int
    leaves: int | None = None
    """The most tied states. Monophones have no tree, and None."""
    iterations: int = 12
    utterances: int | None = None
    """Train on a sample of this many. The SAT stage may not."""

    def __post_init__(self) -> None:
        _require_positive(self, "gaussians", "leaves", "iterations", "utterances")


@dataclass(frozen=True)
class GmmSettings:
    mono: StageSettings = StageSettings(1000, iterations=40)
    deltas: tuple[StageSettings, ...] = (StageSettings(2000, 400, iterations=35),)
    lda: StageSettings = StageSettings(3000, 400, iterations=35)
    sat: StageSettings = StageSettings(3000, 400, iterations=35)
    lang: LangSettings = LangSettings()
    splice: int = 3
    """Frames on each side that LDA sees."""
    dimension: int = 40
    normalize_variance: bool = False
    """Each speaker's mean is always subtracted."""
    boost_silence: float = 1.0
    max_repeats: int | None = None
    """The most utterances with one transcript."""
    max_skipped: float = 0.1
    """The share of utterances that may fail to align."""
    learn_lexicon: bool = field(default=False, metadata=ADDED)
    """Give graphs the training speech's probabilities of each pronunciation, and of pauses around it."""
    variance_prior: float = field(default=0.0, metadata=ADDED)
    """In the end, draw each Gaussian's variances towards its state's, with the weight of so many frames."""

    def __post_init__(self) -> None:
        _require_positive(self, "dimension", "boost_silence", "max_repeats")
        _require_positive(self, "splice", "max_skipped", "variance_prior", or_zero=True)
        if any(stage.leaves is None for stage in (*self.deltas, self.lda, self.sat)):
            raise KaldiError("The deltas, lda and sat stages each need a number of leaves.")
        if self.sat.utterances:
            raise KaldiError("The sat stage trains on all utterances, and cannot take a sample.")


@dataclass(frozen=True)
class SearchSettings:
    lm_weight: float = 15.0
    """The inverse of Kaldi's acoustic scale."""
    beam: float = 13.0
    max_active: int = 7000
    min_active: int = 20

    def __post_init__(self) -> None:
        _require_positive(self, "lm_weight", "beam", "min_active")
        if self.max_active <= self.min_active:
            raise KaldiError(f"max_active must be above min_active, which is {self.min_active}.")

    @property
    def options(self) -> str:
        return (
            f"--acoustic-scale={1 / self.lm_weight} --beam={self.beam} "
            f"--max-active={self.max_active} --min-active={self.min_active}"
        )


@dataclass(frozen=True)
class AdaptSettings:
    """Unsupervised fMLLR. Each pass decodes a speaker and fits a transform to the result."""

    passes: int = 2
    search: SearchSettings = SearchSettings(lm_weight=12.0, beam=10.0, max_active=2000)
    lattice_beam: float | None = 3.0
    """Fit to the posteriors of a lattice this deep. None takes the best path: faster, but worse in noise."""
    silence_weight: float = 0.01
    least_frames: float = 350
    """With fewer frames of speech from a speaker, a GMM decodes with its unadapted twin, `final.alimdl`."""
    prior_frames: float = 100
    """Frames of the average speaker that steady the transform of one who has said next to nothing."""
    ample_frames: float = 1000
    """Frames of speech at which that help has faded, and the transform is Kaldi's own."""

    def __post_init__(self) -> None:
        _require_positive(self, "lattice_beam", "ample_frames")
        _require_positive(self, "passes", "silence_weight", "least_frames", "prior_frames", or_zero=True)


_ONLY_FOR = {
    "sigmoid": ("pretrain_epochs", "seeded_pretraining", "start_halving", "stop_halving", "held_out"),
    "relu": ("weight_decay", "dropout", "jitter", "offset_jitter"),
}


@dataclass(frozen=True)
class NetworkSettings:
    """A stack of layers that is trained by frames.

    Sigmoid layers follow Kaldi's nnet1 recipe: RBMs, then gradient descent until a held-out loss levels off.
    ReLU layers are trained by AdamW for all `max_epochs`, with a rate that peaks at `learning_rate`.
    """

    layers: int = 3
    units: int = 256
    splice: int = 5
    pretrain_epochs: int = 1
    """For each RBM; the first gets twice as many. 0 starts from random weights."""
    seeded_pretraining: bool = True
    """False uses Kaldi's own RBM trainer, which can use a GPU but takes no seed."""
    learning_rate: float = 0.008
    minibatch: int = 256
    max_epochs: int = 9
    start_halving: float = 0.015
    """The rate halves every epoch once the held-out loss falls by less than this share."""
    stop_halving: float = 0.001
    held_out: float = 0.1
    seed: int = 777
    activation: Literal["sigmoid", "relu"] = field(default="sigmoid", metadata=ADDED)
    weight_decay: float = field(default=0.1, metadata=ADDED)
    dropout: float = field(default=0.05, metadata=ADDED)
    jitter: float = field(default=0.08, metadata=ADDED)
    """The deviation of a random linear map from the identity. It stands for the errors of adaptation."""
    offset_jitter: float = field(default=0.3, metadata=ADDED)
    """The deviation of that map's offset, in deviations of the features."""

    def __post_init__(self) -> None:
        _require_positive(self, "layers", "units", "learning_rate", "minibatch", "max_epochs")
        _require_positive(self, "splice", "pretrain_epochs", "seed", *_ONLY_FOR["relu"], or_zero=True)
        for activation, names in _ONLY_FOR.items():
            for name in names:
                if activation != self.activation and getattr(self, name) != getattr(type(self), name):
                    raise KaldiError(f"{name} is for activation={activation}, not {self.activation}.")
        if self.dropout >= 1:
            raise KaldiError(f"dropout must be below 1, not {self.dropout}.")
        if not 0 < self.held_out < 1:
            raise KaldiError(f"held_out must be between 0 and 1, not {self.held_out}.")


@dataclass(frozen=True)
class SmbrSettings:
    epochs: int = 3
    learning_rate: float = 5e-5
    search: SearchSettings = SearchSettings(lm_weight=15.0, beam=10.0, max_active=5000)
    """For the denominator lattices. Training uses the same weight."""
    lattice_beam: float = 5.0
    max_skipped: float = 0.1
    """The share of utterances that may lack an alignment or a lattice."""
    seed: int = 777
    hours: float | None = field(default=None, metadata=ADDED)
    """Train on a sample of about this much speech."""

    def __post_init__(self) -> None:
        _require_positive(self, "epochs", "learning_rate", "lattice_beam", "hours")
        _require_positive(self, "seed", or_zero=True)
