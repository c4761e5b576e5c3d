"""From a name or config to an enhancer. Each kind is imported on use, since kernels are slow to load."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from evalkit.config.presets import Spec, as_plain, as_typed, expand, label_of, parse_plugin, take
from evalkit.enhancers.enhancer import Enhancer
from evalkit.enhancers.protocol import FeatureStage, WaveformStage
from evalkit.enhancers.seen_in_training import read_heard
from evalkit.errors import naming
from evalkit.results.records import EnhancerInfo
from evalkit.samples import Samples
from evalkit.schema import parse
from evalkit.storage.digests import digest, file_digest


@dataclass(frozen=True)
class Identity(WaveformStage):
    def __call__(self, samples: Samples, rate: int, noise: Samples | None = None) -> Samples:
        return samples.copy()


@dataclass(frozen=True)
class _Options:
    """The keys that any enhancer takes."""

    kind: Literal["identity", "spectral", "etsi", "autoencoder", "external"] = "external"
    label: str | None = None
    noise_estimate: Literal["blind", "oracle"] | None = None
    """None follows the run."""
    observation: Annotated[float, Field(ge=0, le=1)] = 0.0
    heard_noises: tuple[str, ...] = ()
    """Noises that it was trained on, so that tables can mark them."""
    heard_speakers: tuple[str, ...] = ()
    """Speakers that it was trained or tuned on, as CORPUS/SPEAKER, so that it is not tested on them."""


def resolve_enhancer(
    spec: Spec,
    config_dirs: Sequence[Path] = (),
    noise_estimate: Literal["blind", "oracle"] = "blind",
    once: bool = False,
) -> Enhancer:
    """Users' code is loaded here, so that a mistake in it is refused before any work.

    `noise_estimate` holds unless the spec has its own. With `once`, it is for a single call: a user's
    function then runs in this process, and code that is loaded has nothing to forget.
    """
    parameters = expand("enhancer", spec, config_dirs, _installed)
    if parameters.get("kind") == "spectral" and parameters.get("model"):
        parameters = read_heard(Path(str(parameters["model"]))) | parameters
    with naming(f"enhancer {as_typed(spec)}"):
        options = take(_Options, parameters)
        waveform, features = _stages(options.kind, parameters, once)
    info = EnhancerInfo(
        as_typed(spec),
        label_of(spec, options.label),
        (options.noise_estimate or noise_estimate) if waveform.hears_noise else "blind",
        as_plain(parameters | ({"observation": options.observation} if options.observation else {})),
        options.heard_noises,
        code=digest(list(map(file_digest, files))) if (files := waveform.source_files) else "",
        kind=options.kind,
    )
    return Enhancer(info, waveform, features, options.observation, options.heard_speakers)


def _stages(kind: str, parameters: dict[str, Any], once: bool) -> tuple[WaveformStage, FeatureStage | None]:
    match kind:
        case "spectral":
            from evalkit.enhancers.spectral.enhancer import SpectralEnhancer

            return parse(SpectralEnhancer, parameters), None
        case "etsi":
            from evalkit.enhancers.etsi.enhancer import EtsiEnhancer

            return parse(EtsiEnhancer, parameters), None
        case "autoencoder":
            from evalkit.enhancers.autoencoder import AutoencoderStage

            return Identity(), AutoencoderStage(parameters)
        case "external":
            from evalkit.enhancers.external.adapter import ExternalEnhancer, SingleCall

            stage = parse_plugin(SingleCall if once else ExternalEnhancer, parameters)
            stage.check()
            return stage, None
    return parse(Identity, parameters), None


def _installed() -> Mapping[str, str]:
    from evalkit.enhancers.external.adapter import entry_points

    return entry_points()
