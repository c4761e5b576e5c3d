"""The `models` config: sizes, schedules and decoder weights of the recognisers that evalkit trains."""

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from kaldi_bridge.settings import AdaptSettings, GmmSettings, NetworkSettings, SearchSettings, SmbrSettings
from kaldi_bridge.whole_word import WholeWordSettings


@dataclass(frozen=True)
class Decoding(SearchSettings):
    insertion_penalty: float = 0.0


@dataclass(frozen=True)
class Decoders:
    gmm: Decoding
    dnn: Decoding
    smbr: Decoding


@dataclass(frozen=True)
class Ngram:
    order: Annotated[int, Field(ge=1, le=6)] = 3
    most_ngrams: Annotated[int, Field(ge=1)] | None = None


@dataclass(frozen=True)
class Models:
    gmm: GmmSettings
    dnn: NetworkSettings
    smbr: SmbrSettings
    autoencoder: NetworkSettings
    adapt: AdaptSettings
    decode: Decoders
    ngram: Ngram = Ngram()
    rescore_ngram: Ngram = Ngram(order=4)
    sized: bool = False
    """Whether the sizes that are not given follow the amount of training speech."""
    guess_pronunciations: bool = True
    whole_word: WholeWordSettings = field(default_factory=WholeWordSettings)
