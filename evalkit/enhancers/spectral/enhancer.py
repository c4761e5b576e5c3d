"""A spectral enhancer: its parameters, and the parts that they choose."""

import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Protocol, Self

import numpy as np
from pydantic import Field

from evalkit.enhancers.protocol import WaveformStage
from evalkit.enhancers.spectral.curves import P1, P2, Curve, Gmem
from evalkit.enhancers.spectral.estimator import Controls, Estimator, Gain, NoPrior, Prior, SnrRule, new_state
from evalkit.enhancers.spectral.gains.beta_order import MaskingBeta
from evalkit.enhancers.spectral.gains.laplacian import Laplacian
from evalkit.enhancers.spectral.gains.masking import critical_bands
from evalkit.enhancers.spectral.model_files import FORMAT
from evalkit.enhancers.spectral.network.rule import NetworkRule, read_network
from evalkit.enhancers.spectral.network.training import NetworkTraining, train_network
from evalkit.enhancers.spectral.plain_gains import gain_modules, plain_gain
from evalkit.enhancers.spectral.prior.model import Training, train_prior
from evalkit.enhancers.spectral.prior.reestimation import gmm_prior
from evalkit.enhancers.spectral.ranges import Decibels, Smoothing
from evalkit.enhancers.spectral.rules.cep import Cep, CepstralSmoother, KnownSpeech
from evalkit.enhancers.spectral.rules.decision_directed import DecisionDirected
from evalkit.enhancers.spectral.stft import Framing, Spectrogram, make_framing
from evalkit.enhancers.spectral.trackers.base import Start
from evalkit.enhancers.spectral.trackers.hendriks import Hendriks
from evalkit.enhancers.spectral.trackers.mcra2 import Mcra2
from evalkit.enhancers.spectral.trackers.minstat import MinimumStatistics
from evalkit.enhancers.spectral.trackers.opening import leading_silence
from evalkit.enhancers.spectral.trackers.pauses import Pauses
from evalkit.enhancers.spectral.trackers.spp import Spp
from evalkit.errors import EvalkitError, unknown_name
from evalkit.kernels.fft import Floats
from evalkit.samples import Samples


class Tracker(Protocol):
    def follow(self, periodograms: Iterable[Floats], framing: Framing, start: Start) -> Iterator[Floats]:
        """The noise power for each block. To hear the whole utterance first, iterate over it twice."""


_TRACKERS: dict[str, Tracker] = {
    "spp": Spp(),
    "minstat": MinimumStatistics(),
    "hendriks": Hendriks(),
    "mcra2": Mcra2(),
    "pauses": Pauses(),
}
_ALPHAS = {"dd": 0.98, "dd_previous": 0.92, "p1": 0.7, "gmem": 0.7}
_XI_FLOORS_DB = {"mbeta": -10.0, "lg": -5.0}
"""Of the gains that are no plain function. All were chosen on development speakers: see docs/enhancers.md."""
_USUAL_XI_FLOOR_DB = -15.0
_READING_SECONDS_AN_HOUR = 4
_LOWER_FOR_CEP_DB = 5.0
_PRIOR_THRESHOLD_DB = 8.0
_MASKING_BETA, _LAPLACIAN, _NO_PRIOR = MaskingBeta(), Laplacian(), NoPrior()

# Each optional parameter, with the choice and its values under which it has an effect.
_USED_WITH: dict[str, tuple[str, tuple[object, ...]]] = {
    "alpha": ("rule", tuple(_ALPHAS)),
    "xi_floor_db": ("rule", ("dd", "dd_previous", "cep", "network")),
    "p2": ("oversuppress", (True,)),
    "mbeta": ("gain", ("mbeta",)),
    **{name: ("rule", (name,)) for name in ("p1", "gmem", "cep", "network")},
    **{name: ("tracker", (name,)) for name in _TRACKERS},
    **dict.fromkeys(("prior_threshold_db", "training"), ("prior", ("gmm", "gmm_level"))),
}


@dataclass(frozen=True)
class SpectralEnhancer(WaveformStage):
    """Noise tracker × SNR rule × gain. None stands for the chosen part's default; see docs/enhancers.md."""

    tracker: Literal["spp", "minstat", "hendriks", "mcra2", "pauses"] = "spp"
    tracker_start: Start = "quietest"
    rule: Literal["dd", "dd_previous", "p1", "gmem", "cep", "network"] = "dd"
    gain: str = "lsa"
    """`mbeta`, `lg`, or a module of `gains/`, such as `wiener` and `lsa`."""
    alpha: Smoothing | None = None
    xi_floor_db: Decibels | None = None
    oversuppress: bool = False
    """P2."""
    iterations: Annotated[int, Field(ge=0, le=1000)] = 0
    """Of P3."""
    prior: Literal["none", "gmm", "gmm_level"] = "none"
    prior_threshold_db: Decibels | None = None
    model: Path | None = None
    frame_ms: Annotated[float, Field(ge=8, le=128)] = 32.0
    hops_per_frame: Annotated[int, Field(ge=2, le=8)] = 2

    spp: Spp | None = None
    minstat: MinimumStatistics | None = None
    hendriks: Hendriks | None = None
    mcra2: Mcra2 | None = None
    pauses: Pauses | None = None
    p1: P1 | None = None
    gmem: Gmem | None = None
    cep: Cep | None = None
    network: NetworkTraining | None = None
    p2: P2 | None = None
    mbeta: MaskingBeta | None = None
    training: Training | None = None

    def __post_init__(self) -> None:
        if self.gain not in (gains := [*gain_modules(), *_XI_FLOORS_DB]):
            raise unknown_name("gain", self.gain, gains)
        for name, (choice, values) in _USED_WITH.items():
            if getattr(self, name) is not None and getattr(self, choice) not in values:
                needed = " or ".join(str(value).lower() for value in values)
                chosen = str(getattr(self, choice)).lower()
                raise EvalkitError(
                    f"'{name}' has no effect with {choice}={chosen}. It needs {choice}={needed}."
                )
        if self.model is not None and not self._parts_to_train:
            raise EvalkitError(
                "'model' has no effect here. It needs prior=gmm or gmm_level, or rule=network."
            )
        for name in ("training", "network") if self.model is not None else ():
            if getattr(self, name) is not None:
                raise EvalkitError(
                    f"'{name}' has no effect on a model that is already trained. Drop one of them."
                )

    @property
    def hears_noise(self) -> bool:
        return self.rule != "network"

    def check_rate(self, rate: int) -> None:
        framing = self._framing(rate)
        if self.gain == "mbeta":
            critical_bands(framing, (self.mbeta or _MASKING_BETA).spreading)
        if self.model is not None:
            self._prior(framing)
            if self.rule == "network":
                read_network(self.model, framing)

    def __call__(self, samples: Samples, rate: int, noise: Samples | None = None) -> Samples:
        framing = self._framing(rate)
        if noise is not None and len(noise) != len(samples):
            raise EvalkitError(
                f"the true noise must have the mixture's {len(samples)} samples, not {len(noise)}."
            )
        # A tracker that started in digital silence would take seconds to find the noise after it.
        onset = leading_silence(samples, framing) if self.tracker_start == "quietest" else 0
        mixture = Spectrogram(samples[onset:], framing)
        heard = mixture if noise is None else Spectrogram(noise[onset:], framing)
        tracker: Tracker = getattr(self, self.tracker) or _TRACKERS[self.tracker]
        rule, prior = self._rule(mixture, framing), self._prior(framing)
        state = new_state(framing.width)
        output = np.empty(len(samples), samples.dtype)
        output[:onset] = 0
        noise_powers = tracker.follow(heard, framing, self.tracker_start)
        for start, noise_power in zip(mixture.starts, noise_powers, strict=True):
            power = mixture.read(start)
            gain = self._gain(power, noise_power, framing)
            self._estimator(mixture.spectra, noise_power, rule(power, noise_power), prior, gain, state)
            mixture.overlap_add(output[onset:])
        return output

    @property
    def training_settings(self) -> object | None:
        if self.model is not None or not self._parts_to_train:
            return None
        return FORMAT, self.frame_ms, self.hops_per_frame, self._parts_to_train

    @property
    def trains_in_noise(self) -> bool:
        return self.rule == "network"

    def training_seconds(self, hours: float) -> float:
        return sum(part.seconds + _READING_SECONDS_AN_HOUR * hours for part in self._parts_to_train)

    def train(
        self, speech: Iterable[Samples], rate: int, seed: int, folder: Path, noises: Sequence[Samples] = ()
    ) -> None:
        for part in self._parts_to_train:
            if isinstance(part, NetworkTraining):
                train_network(speech, noises, self._framing(rate), part, seed, folder)
            else:
                train_prior(speech, self._framing(rate), part, seed, folder)

    def with_model(self, folder: Path) -> Self:
        return dataclasses.replace(self, model=folder, training=None, network=None)

    @property
    def _parts_to_train(self) -> list[Training | NetworkTraining]:
        parts: list[Training | NetworkTraining] = (
            [] if self.prior == "none" else [self.training or Training()]
        )
        return [*parts, self.network or NetworkTraining()] if self.rule == "network" else parts

    @property
    def _trained(self) -> Path:
        if self.model is None:
            raise EvalkitError(
                "it needs a model trained on clean speech. Run `evalkit train corpus=... enhancers=[NAME] "
                "recognizers=[]`, and pass the path that it prints as model=."
            )
        return self.model

    def _framing(self, rate: int) -> Framing:
        return make_framing(rate, self.frame_ms, self.hops_per_frame)

    @functools.cached_property
    def _estimator(self) -> Estimator:
        if self.rule in ("p1", "gmem"):
            curves = (self.p1 or P1()) if self.rule == "p1" else (self.gmem or Gmem())
            controls = Controls.adaptive(curves.rho, curves.varsigma)
        else:
            usual = _XI_FLOORS_DB.get(self.gain) or getattr(
                gain_modules()[self.gain], "XI_FLOOR_DB", _USUAL_XI_FLOOR_DB
            )
            usual -= _LOWER_FOR_CEP_DB if self.rule == "cep" else 0
            controls = Controls.fixed(usual if self.xi_floor_db is None else self.xi_floor_db)
        omega = (self.p2 or P2()).omega if self.oversuppress else Curve.constant(1.0)
        return Estimator(controls, omega, self.iterations)

    def _rule(self, mixture: Spectrogram, framing: Framing) -> Callable[[Floats, Floats], SnrRule]:
        """Given each block's periodograms and noise powers in turn."""
        if self.rule == "network":
            return NetworkRule(self._trained, mixture, framing)
        if self.rule == "cep":
            smooth = CepstralSmoother(self.cep or Cep(), framing)
            return lambda power, noise: KnownSpeech(smooth(power, noise).speech)
        alpha = _ALPHAS[self.rule] if self.alpha is None else float(self.alpha)
        return lambda power, noise: DecisionDirected(alpha, self.rule == "dd_previous")

    def _gain(self, power: Floats, noise: Floats, framing: Framing) -> Gain:
        if self.gain == "mbeta":
            return (self.mbeta or _MASKING_BETA).gain(power, noise, framing)
        return _LAPLACIAN if self.gain == "lg" else plain_gain(self.gain)

    def _prior(self, framing: Framing) -> Prior:
        if self.prior == "none":
            return _NO_PRIOR
        threshold_db = _PRIOR_THRESHOLD_DB if self.prior_threshold_db is None else self.prior_threshold_db
        return gmm_prior(self._trained, framing, threshold_db, keep_level=self.prior == "gmm_level")
