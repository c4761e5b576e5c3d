"""The settings of a run, as dataclasses that are checked before any work starts."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from evalkit.measures.scoring import ScoringSettings
from evalkit.mixing.channels import Channel
from evalkit.mixing.conditions import CLEAN
from evalkit.schema import Count, OneOrMore
from evalkit.storage.cache import default_cache

_LARGEST_SNR_DB = 100


def _snr(value: object) -> object:
    text = str(value).strip().lower()
    if text == CLEAN:
        return CLEAN
    try:
        snr = float(text.removesuffix("db"))
    except ValueError:
        raise ValueError("an SNR is a number of decibels, or clean") from None
    if not abs(snr) <= _LARGEST_SNR_DB:
        raise ValueError(f"an SNR must lie within ±{_LARGEST_SNR_DB} dB")
    return snr + 0.0  # -0.0 would name a second condition.


def _folder(path: Path) -> Path:
    return path.expanduser().absolute()


Snr = Annotated[float | Literal["clean"], BeforeValidator(_snr)]
Folder = Annotated[Path, AfterValidator(_folder)]
DecoderName = Literal["kaldi", "fast"]
NoiseEstimate = Literal["blind", "oracle"]


@dataclass(frozen=True)
class Training:
    """The speech that a model is trained on."""

    condition: Literal["clean", "multi"] = "clean"
    enhancer: Any = None
    noises: OneOrMore[str] | None = None
    snrs: OneOrMore[Snr] = (CLEAN, 20.0, 15.0, 10.0, 5.0)  # type: ignore[assignment]
    channel: Channel = "none"
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 1


@dataclass(frozen=True)
class SetConditions:
    """The test speech in noises and channels of its own, as in Aurora-2's sets. None follows the run."""

    noises: OneOrMore[str] | None = None
    channels: OneOrMore[Channel] | None = None


@dataclass(frozen=True)
class Tuning:
    objective: Literal["cdr", "wer"] = "cdr"
    trials: Annotated[int, Field(ge=1, le=100_000)] = 50


@dataclass(frozen=True, kw_only=True)
class Config:
    """conf/config.yaml holds the defaults. The open mappings are checked by the stage that reads them."""

    corpus: dict[str, Any]
    train_corpus: dict[str, Any] | None = None
    data: Folder | None
    test_sets: OneOrMore[str] | None
    speakers: OneOrMore[str] | None
    split: Literal["test", "dev", "cv"] | Count
    folds: Annotated[int, Field(ge=2)]
    limit: Count | None
    rate: Annotated[Literal[8000, 16000, 44100, 48000], BeforeValidator(int)] | None
    seed: Annotated[int, Field(ge=0)]

    noise: dict[str, Any] | None = None
    noises: OneOrMore[str] | None
    snrs: OneOrMore[Snr] | None
    channels: OneOrMore[Channel]
    rooms: OneOrMore[str]
    draws: Annotated[int, Field(ge=1, le=100)]
    level: Literal["rms", "p56"]
    sets: dict[str, SetConditions] | None

    enhancers: OneOrMore[Any]
    noise_estimate: NoiseEstimate
    baseline: str
    choose: str | None

    recognizers: OneOrMore[Any]
    only: dict[str, OneOrMore[str]] | None
    decoder: DecoderName
    models: dict[str, Any]
    training: Training
    kaldi: Folder | None

    measures: OneOrMore[Any]
    by: OneOrMore[str]
    scoring: ScoringSettings
    states: OneOrMore[str] | None
    layout: str | None
    ctm: bool
    report: bool
    examples: Annotated[int, Field(ge=0, le=20)]

    tune: Tuning
    search: dict[str, Any] | None

    executor: dict[str, Any]
    jobs: Annotated[int, Field(ge=1, le=1024)] | None
    out: Folder | None
    cache: Folder | None
    config_dirs: tuple[Folder, ...] = field(default=())

    @property
    def cache_folder(self) -> Path:
        return self.cache or default_cache()
