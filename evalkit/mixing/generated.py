"""Synthetic noises and rooms, the same on every call."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from evalkit.errors import EvalkitError, unknown_name
from evalkit.samples import Samples, mean_square
from evalkit.storage.digests import generator

_SECONDS = 60
_RMS = 0.05
_LOWEST_HZ = 20
_LONGEST_RT60 = 10


def _shaped(rng: Generator, rate: int, gain: Callable[[Samples], Samples]) -> Samples:
    """Gaussian noise of unit power, with the amplitude spectrum `gain(hertz)`."""
    length = _SECONDS * rate
    hertz = np.fft.rfftfreq(length, 1 / rate)
    spectrum = rng.standard_normal(2 * len(hertz)).view(np.complex128)
    spectrum *= gain(np.maximum(hertz, _LOWEST_HZ)) * (hertz >= _LOWEST_HZ)
    noise = np.fft.irfft(spectrum, length)
    return noise / np.sqrt(mean_square(noise))


def _resonance(hertz: Samples, centre: float, width: float) -> Samples:
    return 1 / np.hypot(1, 2 * (hertz - centre) / width)


def _times(rate: int) -> Samples:
    return np.arange(_SECONDS * rate) / rate


def _drift(rng: Generator, rate: int, per_second: int) -> Samples:
    """A random curve of about unit size that turns `per_second` times a second."""
    turns = np.arange(_SECONDS * per_second) / per_second
    return np.interp(_times(rate), turns, rng.standard_normal(len(turns)), period=_SECONDS)


def _white(rng: Generator, rate: int) -> Samples:
    return rng.standard_normal(_SECONDS * rate)


def _pink(rng: Generator, rate: int) -> Samples:
    return _shaped(rng, rate, lambda hertz: hertz**-0.5)


def _car(rng: Generator, rate: int) -> Samples:
    """Road rumble that falls by 6 dB an octave above 120 Hz, with an engine's boom."""
    rumble = _shaped(rng, rate, lambda hertz: _resonance(hertz, 0, 240) + 2 * _resonance(hertz, 90, 8))
    return rumble * np.exp(0.1 * _drift(rng, rate, 1))


def _machine(rng: Generator, rate: int) -> Samples:
    """A resonant clatter, struck three times a second, over a steady floor."""
    clatter = _shaped(rng, rate, lambda hertz: _resonance(hertz, 700, 500) + _resonance(hertz, 2200, 700))
    return clatter * (0.4 + np.exp(-5 * (3 * _times(rate) % 1))) + 0.4 * _pink(rng, rate)


def _fan(rng: Generator, rate: int) -> Samples:
    """Rushing air with the harmonics of its blades."""

    def gain(hertz: Samples) -> Samples:
        from_harmonic = (hertz + 85) % 170 - 85
        return _resonance(hertz, 300, 1400) * (1 + 8 * _resonance(from_harmonic, 0, 3))

    return _shaped(rng, rate, gain)


def _hiss(rng: Generator, rate: int) -> Samples:
    return _shaped(rng, rate, lambda hertz: _resonance(hertz, 3000, 2000))


def _wind(rng: Generator, rate: int) -> Samples:
    return _shaped(rng, rate, lambda hertz: _resonance(hertz, 250, 400)) * np.exp(0.5 * _drift(rng, rate, 2))


def _murmur(rng: Generator, rate: int) -> Samples:
    """Three formant-like bands that swell independently at the pace of syllables."""

    def formant(centre: float) -> Samples:
        band = _shaped(rng, rate, lambda hertz: _resonance(hertz, centre, 700) ** 2)
        return band * np.exp(0.4 * _drift(rng, rate, 6))

    return formant(450) + 0.4 * formant(1400) + 0.2 * formant(2600)


_RECIPES = {
    "white": _white,
    "pink": _pink,
    "car": _car,
    "machine": _machine,
    "fan": _fan,
    "hiss": _hiss,
    "wind": _wind,
    "murmur": _murmur,
}
GENERATED_NOISES = tuple(_RECIPES)


def generate_noise(name: str, rate: int) -> Samples:
    """60 s of a noise that `evalkit list` names, in float32, at −26 dB of full scale."""
    if name not in _RECIPES:
        raise unknown_name("generated noise", name, GENERATED_NOISES)
    noise = _RECIPES[name](generator("generated noise", name), rate)
    return (noise * (_RMS / np.sqrt(mean_square(noise)))).astype(np.float32)


def generate_room(rt60: float, rate: int) -> Samples:
    """An impulse response: a direct path, then Gaussian noise that falls by 60 dB in `rt60` seconds.

    As at a fixed place in one room, the tail's energy grows with `rt60`. At 0.5 s it is the direct path's.
    """
    if not 0.01 <= rt60 <= _LONGEST_RT60:
        raise EvalkitError(f"A room's RT60 must be from 0.01 to {_LONGEST_RT60} seconds, not {rt60}.")
    times = np.arange(round(rt60 * rate)) / rate
    response = generator("generated room").standard_normal(len(times)) * 10 ** (-3 * times / rt60)
    response[times < 0.003] = 0
    response *= np.sqrt(rt60 / 0.5 / np.square(response).sum())
    response[0] = 1
    return response.astype(np.float32)
