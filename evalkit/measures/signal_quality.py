"""Measures of an enhanced waveform against the clean speech.

A value is None only where the reference or the mixture leaves it undefined, and then it is for every
enhancer. What the output leaves undefined, as silence does, is the measure's worst value. Libraries load
on first use, so that a report can read `MEASURES` without paying for them.
"""

import functools
import importlib.util
import math
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from threadpoolctl import ThreadpoolController

from evalkit.errors import EvalkitError, unknown_name
from evalkit.samples import Samples, check_samples

LIMIT_DB = 90.0
"""Beyond it, the smaller of two energies is rounding error."""


@dataclass(frozen=True)
class Measure:
    label: str
    unit: str
    worst: float = -LIMIT_DB
    """The end of its scale, so that no enhancer gains by muting what it finds hard."""
    higher_is_better: bool = True


MEASURES: Mapping[str, Measure] = {
    "segsnr": Measure("Segmental SNR", "dB"),
    "segsnr_gain": Measure("Segmental SNR gain", "dB"),
    "si_sdr": Measure("SI-SDR", "dB"),
    "snr_out": Measure("Output SNR", "dB"),
    "sar": Measure("SAR", "dB"),
    "stoi": Measure("STOI", "", worst=0.0),
    "pesq": Measure("PESQ", "", worst=1.0),
}

_FRAME_SECONDS = 0.032
_ACTIVE_RANGE_DB = 45
_ROUNDING = 10 ** (-LIMIT_DB / 10)
_STOI_SHORTEST_SECONDS = 0.4
_STOI_TOO_SHORT = 1e-5
_PESQ_LONGEST_SECONDS = 40
"""ITU's code overruns its table of 50 speech bursts in long recordings."""


def require_measures(names: Iterable[str]) -> None:
    """Refuse a measure that is unknown or not installed."""
    for name in names:
        if name not in MEASURES:
            raise unknown_name("measure", name, MEASURES)
        if name == "pesq" and importlib.util.find_spec("pesq") is None:
            raise EvalkitError(
                "The measure 'pesq' needs an extra. In evalkit's folder: pip install '.[pesq]'"
            )


def measure(
    names: Sequence[str], estimate: Samples, reference: Samples, noise: Samples | None, rate: int
) -> dict[str, float | None]:
    """The named measures of one utterance.

    `reference` is the clean speech and `noise` what was added to it. Where the noise is not known, pass None:
    `segsnr_gain`, `snr_out` and `sar` are then undefined. A ratio with no error to divide by is infinite.
    """
    require_measures(names)
    reference = check_samples(reference, "reference").astype(np.float64)
    estimate = _aligned(estimate, "estimate", len(reference))
    values: dict[str, float | None] = {}
    if reference.any():
        if _energy(estimate) <= _ROUNDING * _energy(reference):
            estimate = np.zeros_like(estimate)
        if noise is not None and {"snr_out", "sar"} & set(names):
            noise = _aligned(noise, "noise", len(reference))
            values["snr_out"], values["sar"] = _split_error(estimate, reference, noise, rate)
        if noise is not None and "segsnr_gain" in names:
            noisy = reference + _aligned(noise, "noise", len(reference))
            after, before = (_segmental_snr(signal, reference, rate) for signal in (estimate, noisy))
            if after is not None and before is not None and math.isfinite(before):
                values["segsnr_gain"] = after - before
        direct = {"segsnr": _segmental_snr, "si_sdr": _si_sdr, "stoi": _stoi, "pesq": _pesq}
        values |= {name: direct[name](estimate, reference, rate) for name in names if name in direct}
    bounded = {name: max(value, MEASURES[name].worst) for name, value in values.items() if value is not None}
    return {name: bounded.get(name) for name in names}


def _aligned(samples: Samples, name: str, length: int) -> Samples:
    checked = check_samples(samples, name)
    if len(checked) != length:
        raise EvalkitError(f"The {name} has {len(checked)} samples, but the reference has {length}.")
    return checked.astype(np.float64)


def _energy(samples: Samples) -> float:
    return float(np.square(samples).sum())


def _decibels(wanted: float, unwanted: float) -> float:
    if wanted <= max(0, _ROUNDING * unwanted):
        return -math.inf
    return 10 * math.log10(wanted / unwanted) if unwanted > _ROUNDING * wanted else math.inf


def _segmental_snr(estimate: Samples, reference: Samples, rate: int) -> float | None:
    length = round(_FRAME_SECONDS * rate)
    whole = len(reference) - len(reference) % length
    speech, error = (
        np.square(signal[:whole]).reshape(-1, length).sum(axis=1)
        for signal in (reference, reference - estimate)
    )
    if not speech.any():
        return None
    active = speech >= speech.max() * 10 ** (-_ACTIVE_RANGE_DB / 10)
    speech, error = speech[active], error[active]
    if not estimate.any():  # The formula gives 0 dB, which beats most real outputs in loud noise.
        return -math.inf
    if math.isinf(overall := _decibels(speech.sum(), error.sum())):
        return overall
    return float(np.mean(10 * np.log10(speech / np.maximum(error, _ROUNDING * speech))))


def _si_sdr(estimate: Samples, reference: Samples, rate: int) -> float:
    target = reference * ((estimate * reference).sum() / (reference * reference).sum())
    return _decibels(_energy(target), _energy(estimate - target))


def _split_error(
    estimate: Samples, speech: Samples, noise: Samples, rate: int
) -> tuple[float | None, float | None]:
    """Project the estimate on delayed copies of the speech, then of the noise. What is left is artifacts."""
    from evalkit.measures.projection import explained_energies

    taps = round(_FRAME_SECONDS * rate)
    if len(estimate) < 4 * taps:  # The copies would explain much of any signal.
        return None, None
    target, residual = explained_energies(estimate, [speech, noise] if _energy(noise) else [speech], taps)
    artifacts = _energy(estimate) - target - residual
    return _decibels(target, residual) if _energy(noise) else None, _decibels(target + residual, artifacts)


def _stoi(estimate: Samples, reference: Samples, rate: int) -> float | None:
    from pystoi import stoi

    if len(reference) < _STOI_SHORTEST_SECONDS * rate:
        return None
    with warnings.catch_warnings(), _blas().limit(limits=1):
        warnings.filterwarnings("ignore", "Not enough STFT frames")
        value = float(stoi(reference, estimate, rate))
    if value == _STOI_TOO_SHORT:  # The reference alone decides which frames are speech.
        return None
    return value if math.isfinite(value) else -math.inf


def _pesq(estimate: Samples, reference: Samples, rate: int) -> float | None:
    from pesq import PesqError, pesq

    from evalkit.audio.resample import resample

    if len(reference) > _PESQ_LONGEST_SECONDS * rate:
        return None
    band_rate, mode = (8000, "nb") if rate < 16000 else (16000, "wb")
    reference, estimate = (resample(signal, rate, band_rate) for signal in (reference, estimate))

    def score(signal: Samples) -> float:
        """Errors are negative codes, and silence gives NaN."""
        return float(pesq(band_rate, reference, signal, mode, on_error=PesqError.RETURN_VALUES))

    if (value := score(estimate)) > 0:
        return value
    return -math.inf if score(reference) > 0 else None


@functools.cache
def _blas() -> ThreadpoolController:
    """Control over BLAS's threads, whose number could change the last digits of a result."""
    return ThreadpoolController()
