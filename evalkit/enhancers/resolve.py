"""From a name or config to an enhancer. Each kind is imported on use, since kernels are slow to load."""

import pkgutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from evalkit.config.presets import Spec, as_plain, expand, label_of, parse_plugin, take
from evalkit.config.spelling import as_typed
from evalkit.enhancers.enhancer import Enhancer
from evalkit.enhancers.protocol import FeatureStage, WaveformStage
from evalkit.enhancers.seen_in_training import read_heard
from evalkit.errors import naming
from evalkit.results.records import EnhancerInfo
from evalkit.samples import Samples
from evalkit.schema import parse, takes_list
from evalkit.storage.digests import digest, file_digest

_SCHEMAS = {
    "identity": f"{__name__}:Identity",
    "spectral": "evalkit.enhancers.spectral.enhancer:SpectralEnhancer",
    "etsi": "evalkit.enhancers.etsi.enhancer:EtsiEnhancer",
    "rnnoise": "evalkit.enhancers.rivals.rnnoise:RnNoise",
    "gtcrn": "evalkit.enhancers.rivals.gtcrn:Gtcrn",
    "autoencoder": "evalkit.config.settings:Training",
    "external": "evalkit.enhancers.external.adapter:ExternalEnhancer",
}
"""By kind: the dataclass of its parameters."""


@dataclass(frozen=True)
class Identity(WaveformStage):
    def __call__(self, samples: Samples, rate: int, noise: Samples | None = None) -> Samples:
        return samples.copy()


@dataclass(frozen=True)
class _Options:
    """The keys that any enhancer takes."""

    kind: Literal["identity", "spectral", "etsi", "rnnoise", "gtcrn", "autoencoder", "external"] = "external"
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
    loaded: WaveformStage | None = None,
) -> Enhancer:
    """Users' code is loaded here, so that a mistake in it is refused before any work.

    `noise_estimate` holds unless the spec has its own. With `once`, it is for a single call: a user's
    function then runs in this process, and code that is loaded has nothing to forget. `loaded` is an
    equal stage, which spares loading the code again.
    """
    parameters = expand("enhancer", spec, config_dirs, _installed)
    if parameters.get("kind") == "spectral" and parameters.get("model"):
        parameters = read_heard(Path(str(parameters["model"]))) | parameters
    with naming(f"enhancer {as_typed(spec)}"):
        options = take(_Options, parameters)
        waveform, features = (
            (loaded, None)
            if loaded and options.kind == "external"
            else _stages(options.kind, parameters, once)
        )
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


def wants_list(spec: Spec, path: Sequence[str], config_dirs: Sequence[Path] = ()) -> bool:
    """Whether one value of this key is a list. That is unknown for a parameter of a user's code."""
    kind = str(expand("enhancer", spec, config_dirs, _installed).get("kind", "external"))
    schemas = [_Options, *([pkgutil.resolve_name(_SCHEMAS[kind])] if kind in _SCHEMAS else [])]
    return any(takes_list(schema, path) for schema in schemas)


def _stages(kind: str, parameters: dict[str, Any], once: bool) -> tuple[WaveformStage, FeatureStage | None]:
    match kind:
        case "autoencoder":
            from evalkit.enhancers.autoencoder import AutoencoderStage

            return Identity(), AutoencoderStage(parameters)
        case "external":
            from evalkit.enhancers.external.adapter import ExternalEnhancer, SingleCall

            stage = parse_plugin(SingleCall if once else ExternalEnhancer, parameters)
            stage.check()
            return stage, None
    return parse(pkgutil.resolve_name(_SCHEMAS[kind]), parameters), None


def _installed() -> Mapping[str, str]:
    from evalkit.enhancers.external.adapter import entry_points

    return entry_points()
