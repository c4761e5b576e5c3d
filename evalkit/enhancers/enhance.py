"""Enhance one signal."""

import functools
from typing import Any, Literal

from numpy.typing import ArrayLike

from evalkit.config.presets import Spec, as_mapping, preset_files
from evalkit.enhancers.enhancer import Enhancer
from evalkit.enhancers.resolve import resolve_enhancer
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
    estimate: Literal["blind", "oracle"] = "blind" if noise is None else "oracle"
    plain = all(isinstance(value, str | int | float) for value in parameters.values())
    if plain and isinstance(enhancer, str) and enhancer in preset_files("enhancer"):
        resolved = _packaged(enhancer, estimate, **parameters)
    else:
        resolved = resolve_enhancer(as_mapping(enhancer) | parameters, (), estimate, once=True)
    return enhance_with(resolved, samples, rate, noise)


def enhance_with(
    enhancer: Enhancer, samples: ArrayLike, rate: int, noise: ArrayLike | None = None
) -> Samples:
    """As `enhance`, for an enhancer that is resolved already."""
    samples = check_samples(samples)
    if noise is not None:
        noise = check_samples(noise, "noise")
        if len(noise) != len(samples):
            raise EvalkitError(f"noise has {len(noise)} samples, but the mixture has {len(samples)}.")
    if not enhancer.gives_audio:
        raise EvalkitError(
            f"{enhancer.info.name} acts on a recogniser's features and gives no audio. Use it in a run."
        )
    return enhancer(samples, rate, noise).samples


@functools.lru_cache(maxsize=64, typed=True)
def _packaged(name: str, estimate: Literal["blind", "oracle"], /, **parameters: Any) -> Enhancer:
    # Reading and checking a config takes longer than enhancing a short clip. Users' files are read each time.
    return resolve_enhancer({"name": name, **parameters}, (), estimate)
