"""What a user may say about an experiment. None means: as the directory or Kaldi's script has it."""

from dataclasses import dataclass
from pathlib import Path

from kaldi_bridge.errors import KaldiError

_POSITIVE = (
    *("lm_weight", "acoustic_scale", "beam", "lattice_beam", "max_active"),
    *("first_beam", "transforms_beam", "frames_per_chunk", "ivector_period"),
)
_NOT_NEGATIVE = ("extra_left_context", "extra_right_context", "ivector_max_count")


@dataclass(frozen=True)
class ExperimentSettings:
    directory: Path
    """The model's folder, such as `exp/tri4` or a Vosk model."""
    graph: Path | None = None
    mfcc_config: Path | None = None
    fbank_config: Path | None = None
    network: Path | None = None
    """A file in `directory` to use for the final network, such as `2.nnet`."""
    transforms: Path | None = None
    """The speaker-adaptive GMM whose fMLLR features the model takes."""
    transforms_graph: Path | None = None
    """That GMM's graph, if `graph` is not."""
    ivector_extractor: Path | None = None

    lm_weight: float | None = None
    """LMWT of Kaldi's scoring. For chain models it applies after the usual factor of 10."""
    insertion_penalty: float = 0.0
    acoustic_scale: float | None = None
    """For pruning and adaptation; `lm_weight` picks the words."""
    beam: float | None = None
    lattice_beam: float | None = None
    max_active: int | None = None
    first_beam: float = 10.0
    """Of the speaker-independent pass before fMLLR."""
    transforms_beam: float = 13.0
    """Of the adapted pass of the GMM in `transforms`."""

    frames_per_chunk: int = 50
    extra_left_context: int | None = None
    """Recurrent networks need it."""
    extra_right_context: int = 0
    extra_left_context_initial: int = -1
    extra_right_context_final: int = -1
    ivector_period: int | None = None
    ivector_max_count: float | None = None

    def check(self) -> None:
        if self.mfcc_config and self.fbank_config:
            raise KaldiError("Give mfcc_config or fbank_config, not both.")
        for name in (*_POSITIVE, *_NOT_NEGATIVE):
            value = getattr(self, name)
            if value is not None and not (value > 0 or (value == 0 and name in _NOT_NEGATIVE)):
                bound = "above 0" if name in _POSITIVE else "0 or more"
                raise KaldiError(f"{name} must be {bound}, not {value}.")
