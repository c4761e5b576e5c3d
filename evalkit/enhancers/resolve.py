"""From a name or config to an enhancer."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from evalkit.config.presets import Spec, as_typed, expand, label_of, parse_plugin, preset_files, take
from evalkit.enhancers.heard import read_heard
from evalkit.enhancers.protocol import Enhancer
from evalkit.samples import Samples
from evalkit.schema import parse

NoiseEstimate = Literal["blind", "oracle"]


@dataclass(frozen=True)
class Identity:
    @property
    def hears_noise(self) -> bool:
        return False

    def __call__(self, samples: Samples, rate: int, noise: Samples | None = None) -> Samples:
        return samples.copy()


@dataclass(frozen=True)
class Options:
    """The keys that any enhancer takes."""

    kind: Literal["identity", "spectral", "etsi", "autoencoder", "external"] = "external"
    label: str | None = None
    noise_estimate: NoiseEstimate | None = None
    """None follows the run."""
    observation: Annotated[float, Field(ge=0, le=1)] = 0.0
    """The share of the noisy signal in the output."""
    heard_noises: tuple[str, ...] = ()
    """Noises that it was trained on, so that tables can mark them."""
    heard_speakers: tuple[str, ...] = ()
    """Speakers that it was trained or tuned on, as CORPUS/SPEAKER, so that it is not tested on them."""


@dataclass(frozen=True)
class System:
    """An entry of `enhancers`."""

    name: str
    label: str
    options: Options
    parameters: dict[str, Any]
    enhancer: Enhancer
    """Its waveform stage, before observation adding. The identity for a system that acts on features."""


def resolve_enhancer(spec: Spec, config_dirs: Sequence[Path] = ()) -> System:
    name = as_typed(spec)
    where = f"enhancer {name}"
    parameters = expand("enhancer", spec, config_dirs)
    if parameters.get("kind") == "spectral" and parameters.get("model"):
        parameters = read_heard(Path(str(parameters["model"]))) | parameters
    options = take(Options, parameters, where)
    if options.kind == "external":
        enhancer = _external(parameters, config_dirs, where)
    else:
        enhancer = _built_in(options.kind, parameters, where)
    return System(name, label_of(spec, options.label), options, parameters, enhancer)


def _built_in(kind: str, parameters: dict[str, Any], where: str) -> Enhancer:
    # Each is imported on use: compiled kernels are slow to load.
    if kind == "spectral":
        from evalkit.enhancers.spectral.enhancer import SpectralEnhancer

        return parse(SpectralEnhancer, parameters, where)
    if kind == "etsi":
        from evalkit.enhancers.etsi.enhancer import EtsiEnhancer

        return parse(EtsiEnhancer, parameters, where)
    return parse(Identity, parameters, where) if kind == "identity" else Identity()


def _external(parameters: dict[str, Any], config_dirs: Sequence[Path], where: str) -> Enhancer:
    from evalkit.enhancers.external.adapter import ExternalEnhancer, entry_points

    settings = dict(parameters)
    installed = entry_points() if ":" not in str(settings.get("name", ":")) else {}
    if settings.get("name") in installed:
        settings["name"] = installed[settings["name"]]
    known = [*preset_files("enhancer", config_dirs), *installed]
    return parse_plugin(ExternalEnhancer, settings, "enhancer", known, where)
