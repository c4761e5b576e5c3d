"""The built-in measures of an enhanced waveform against the clean speech.

What the output leaves undefined, as silence does, is minus infinity here, and so the measure's worst value.
Libraries load on first use, so that a report can read `MEASURES` without paying for them.
"""

import functools
import importlib.util
import math
import warnings
from collections.abc import Sequence

import numpy as np
from threadpoolctl import ThreadpoolController

from evalkit.errors import EvalkitError, unknown_name
from evalkit.measures.protocol import LIMIT_DB, ROUNDING, Measure, MeasureInfo, Signals, energy
from evalkit.measures.sums import DistortionSums
from evalkit.samples import Samples

CDR = "cdr"
_FRAME_SECONDS = 0.032
_ACTIVE_RANGE_DB = 45
_STOI_SHORTEST_SECONDS = 0.4
_STOI_TOO_SHORT = 1e-5
_PESQ_LONGEST_SECONDS = 40
"""ITU's code overruns its table of 50 speech bursts in long recordings."""


def measure(
    names: Sequence[str], estimate: Samples, reference: Samples, noise: Samples | None, rate: int
) -> dict[str, float | None]:
    """The named measures of one utterance, whose signals are aligned floats at `rate`.

    `reference` is the clean speech and `noise` what was added to it. Where the noise is not known, pass None:
    `segsnr_gain`, `snr_out` and `sar` are then undefined. A ratio with no error to divide by is infinite.
    """
    measures, signals = [built_in(name) for name in names], Signals(estimate, reference, noise, rate)
    return {each.name: each.value(each(signals)) for each in measures}


def built_in(name: str) -> Measure:
    """Refuses a measure that is unknown or not installed."""
    if name not in MEASURES:
        raise unknown_name("measure", name, MEASURES)
    if name == "pesq" and importlib.util.find_spec("pesq") is None:
        raise EvalkitError("The measure 'pesq' needs an extra. In evalkit's folder: pip install '.[pesq]'")
    return MEASURES[name]


def _distortion(signals: Signals) -> list[float]:
    from evalkit.measures.distortion import cepstral_distortion

    return cepstral_distortion(signals.output, signals.reference, signals.rate).flat()


def _segsnr_gain(signals: Signals) -> float | None:
    if signals.noise is None:
        return None
    after, before = (
        _segmental_snr(each, signals.reference, signals.rate)
        for each in (signals.estimate, signals.reference + signals.noise)
    )
    return None if after is None or before is None or math.isinf(before) else after - before


def _decibels(wanted: float, unwanted: float) -> float:
    if wanted <= max(0, ROUNDING * unwanted):
        return -math.inf
    return 10 * math.log10(wanted / unwanted) if unwanted > ROUNDING * wanted else math.inf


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
    return float(np.mean(10 * np.log10(speech / np.maximum(error, ROUNDING * speech))))


def _si_sdr(signals: Signals) -> float:
    estimate, reference = signals.estimate, signals.reference
    target = reference * ((estimate * reference).sum() / (reference * reference).sum())
    return _decibels(energy(target), energy(estimate - target))


def _split_error(signals: Signals) -> tuple[float | None, float | None]:
    """Project the estimate on delayed copies of the speech, then of the noise. What is left is artifacts."""
    from evalkit.measures.projection import explained_energies

    estimate, speech, noise = signals.estimate, signals.reference, signals.noise
    taps = round(_FRAME_SECONDS * signals.rate)
    if noise is None or len(estimate) < 4 * taps:  # The copies would explain much of any signal.
        return None, None
    target, residual = explained_energies(estimate, [speech, noise] if energy(noise) else [speech], taps)
    artifacts = energy(estimate) - target - residual
    return _decibels(target, residual) if energy(noise) else None, _decibels(target + residual, artifacts)


def _stoi(signals: Signals) -> float | None:
    from pystoi import stoi

    estimate, reference, rate = signals.estimate, signals.reference, signals.rate
    if len(reference) < _STOI_SHORTEST_SECONDS * rate:
        return None
    with warnings.catch_warnings(), _blas().limit(limits=1):
        warnings.filterwarnings("ignore", "Not enough STFT frames")
        value = float(stoi(reference, estimate, rate))
    if value == _STOI_TOO_SHORT:  # The reference alone decides which frames are speech.
        return None
    return value if math.isfinite(value) else -math.inf


def _pesq(signals: Signals) -> float | None:
    from pesq import PesqError, pesq

    from evalkit.audio.resample import resample

    rate = signals.rate
    if len(signals.reference) > _PESQ_LONGEST_SECONDS * rate:
        return None
    band_rate, mode = (8000, "nb") if rate < 16000 else (16000, "wb")
    reference, estimate = (
        resample(signal, rate, band_rate) for signal in (signals.reference, signals.estimate)
    )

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


def _in_decibels(label: str) -> MeasureInfo:
    return MeasureInfo(label, "dB", worst=-LIMIT_DB)


_MEASURES = (
    Measure(
        CDR,
        MeasureInfo("Distortion ratio", higher_is_better=False),
        _distortion,
        lambda sums: DistortionSums.of(sums).ratio,
    ),
    Measure(
        "segsnr", _in_decibels("Segmental SNR"), lambda s: _segmental_snr(s.estimate, s.reference, s.rate)
    ),
    Measure("segsnr_gain", _in_decibels("Segmental SNR gain"), _segsnr_gain),
    Measure("si_sdr", _in_decibels("SI-SDR"), _si_sdr),
    Measure("snr_out", _in_decibels("Output SNR"), lambda signals: signals.shared(_split_error)[0]),
    Measure("sar", _in_decibels("SAR"), lambda signals: signals.shared(_split_error)[1]),
    Measure("stoi", MeasureInfo("STOI", worst=0.0), _stoi),
    Measure("pesq", MeasureInfo("PESQ", worst=1.0), _pesq),
)
MEASURES = {each.name: each for each in _MEASURES}
