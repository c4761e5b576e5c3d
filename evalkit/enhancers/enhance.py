"""Enhance one signal."""

import functools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from evalkit.config.presets import Spec, preset_files
from evalkit.enhancers.protocol import Enhancer
from evalkit.enhancers.resolve import System, resolve_enhancer
from evalkit.errors import EvalkitError
from evalkit.samples import Samples, check_samples


def enhance(
    samples: ArrayLike, rate: int, enhancer: Spec, *, noise: ArrayLike | None = None, **parameters: Any
) -> Samples:
    """Enhanced audio, as long as `samples` and aligned with it.

    Parameters
    ----------
    samples
        One channel of floats, full scale ±1.
    rate
        Their sample rate in Hz.
    enhancer
        A name from `evalkit list`, `file.py:name`, `module:name`, a config, or a function.
    noise
        The true noise in `samples`, for the oracle estimate. A system without a tracker stays blind.
    **parameters
        Changes to the enhancer's parameters, such as `alpha=0.9` or `tracker="minstat"`.
    """
    return apply_system(_system(enhancer, parameters), samples, rate, noise)


def apply_system(system: System, samples: ArrayLike, rate: int, noise: ArrayLike | None = None) -> Samples:
    samples = check_samples(samples)
    if noise is not None:
        noise = check_samples(noise, "noise")
        if len(noise) != len(samples):
            raise EvalkitError(f"noise has {len(noise)} samples, but the mixture has {len(samples)}.")
    if system.options.kind == "autoencoder":
        raise EvalkitError(
            f"{system.name} acts on a recogniser's features and gives no audio. Use it in a run."
        )
    if system.options.noise_estimate == "oracle" and noise is None:
        raise EvalkitError(f"{system.name} asks for the oracle estimate, so it needs the true noise.")
    heard = noise if system.enhancer.hears_noise and system.options.noise_estimate != "blind" else None
    try:
        return _with_observation(system)(samples, rate, heard)
    except EvalkitError as error:
        raise EvalkitError(f"enhancer {system.name}: {error}") from None


def _system(enhancer: Spec, parameters: dict[str, Any]) -> System:
    plain = all(isinstance(value, str | int | float) for value in parameters.values())
    if plain and isinstance(enhancer, str) and enhancer in preset_files("enhancer"):
        return _packaged_system(enhancer, **parameters)
    system = resolve_enhancer(
        {**(enhancer if isinstance(enhancer, Mapping) else {"name": enhancer}), **parameters}
    )
    if system.options.kind != "external":
        return system
    # It is loaded for this one call, so there is nothing for it to forget.
    return replace(system, enhancer=replace(system.enhancer, keeps_state=False))  # type: ignore[type-var]


@functools.lru_cache(maxsize=64, typed=True)
def _packaged_system(name: str, /, **parameters: Any) -> System:
    # Reading and checking a config takes longer than enhancing a short clip. Users' files are read each time.
    return resolve_enhancer({"name": name, **parameters})


def _with_observation(system: System) -> Enhancer:
    if not system.options.observation:
        return system.enhancer
    from evalkit.enhancers.observation import ObservationAdding

    return ObservationAdding(system.enhancer, system.options.observation)
