"""The built-in measures of an enhanced waveform.

What the output leaves undefined, as silence does, is minus infinity here, and so the measure's worst value.
Libraries load on first use, so that a report can read `MEASURES` without paying for them.
"""

import functools
import math
import pkgutil
from collections.abc import Callable, Sequence

import numpy as np

from evalkit.errors import unknown_name
from evalkit.extras import require_extra
from evalkit.measures.protocol import LIMIT_DB, ROUNDING, Measure, MeasureInfo, Signals
from evalkit.measures.sums import DistortionSums
from evalkit.samples import Samples, energy, in_blocks

CDR = "cdr"
FAMILIES = {"dnsmos": ("dnsmos_sig", "dnsmos_bak", "dnsmos_ovrl"), "composite": ("csig", "cbak", "covl")}
"""Names that stand for several measures."""
_FRAME_SECONDS = 0.032
_ACTIVE_RANGE_DB = 45
_SDR_TAPS = 512
"""BSS Eval's, at any rate."""
_BOTH_BANDS, _WIDEBAND = (8000, 16000), (16000,)


def measure(
    names: Sequence[str], estimate: Samples, reference: Samples | None, noise: Samples | None, rate: int
) -> dict[str, float | None]:
    """The named measures of one utterance, whose signals are aligned floats at `rate`.

    `reference` is the clean speech and `noise` what was added to it. Where the noise is not known, pass None:
    `segsnr_gain`, `snr_out` and `sar` are then undefined. Without a reference, all but `dnsmos` are.
    A ratio with no error to divide by is infinite.
    """
    measures = [built_in(member) for name in names for member in FAMILIES.get(name, [name])]
    signals = Signals(estimate, reference, noise, rate)
    return {each.name: each.value(each(signals)) for each in measures}


def built_in(name: str) -> Measure:
    """Refuses a measure that is unknown or not installed."""
    if name not in MEASURES:
        raise unknown_name("measure", name, [*MEASURES, *FAMILIES])
    if extra := MEASURES[name].extra:
        require_extra(extra, f"The measure '{name}'")
    return MEASURES[name]


def _distortion(variance: bool, signals: Signals) -> list[float]:
    from evalkit.measures.distortion import cepstral_distortion

    return cepstral_distortion(signals.output, signals.reference, signals.rate, variance).flat()


def _segsnr_gain(signals: Signals) -> float | None:
    if signals.noise is None:
        return None
    after = _segmental_snr(signals)
    before = _segmental_snr(signals, of_mixture=True)
    return None if after is None or before is None or math.isinf(before) else after - before


def _decibels(wanted: float, unwanted: float) -> float:
    if wanted <= max(0, ROUNDING * unwanted):
        return -math.inf
    return 10 * math.log10(wanted / unwanted) if unwanted > ROUNDING * wanted else math.inf


def _segmental_snr(signals: Signals, of_mixture: bool = False) -> float | None:
    length = round(_FRAME_SECONDS * signals.rate)
    whole = len(signals.reference) - len(signals.reference) % length
    other = signals.noise if of_mixture and signals.noise is not None else signals.estimate
    frames = [np.zeros((2, 0))]
    for clean, rest in in_blocks(signals.reference[:whole], other[:whole], multiple=length):
        squares = np.square([clean, rest if of_mixture else clean - rest])
        frames.append(squares.reshape(2, -1, length).sum(axis=2))
    speech, error = np.hstack(frames)
    if not speech.any():
        return None
    active = speech >= speech.max() * 10 ** (-_ACTIVE_RANGE_DB / 10)
    speech, error = speech[active], error[active]
    if not (of_mixture or other.any()):
        return -math.inf  # The formula gives 0 dB, which beats most real outputs in loud noise.
    if math.isinf(overall := _decibels(speech.sum(), error.sum())):
        return overall
    return float(np.mean(10 * np.log10(speech / np.maximum(error, ROUNDING * speech))))


def _si_sdr(signals: Signals) -> float:
    pair, power = (signals.estimate, signals.reference), energy(signals.reference)
    gain = sum(float((estimate * reference).sum()) for estimate, reference in in_blocks(*pair)) / power
    error = sum(energy(estimate - gain * reference) for estimate, reference in in_blocks(*pair))
    return _decibels(gain**2 * power, error)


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


def _sdr(signals: Signals) -> float | None:
    from evalkit.measures.projection import explained_energies

    if len(signals.estimate) < 4 * _SDR_TAPS:
        return None
    target, _ = explained_energies(signals.estimate, [signals.reference], _SDR_TAPS)
    return _decibels(target, energy(signals.estimate) - target)


def _from(module: str, function: str, place: int | None = None) -> Callable[[Signals], float | None]:
    return functools.partial(_shared_result, module, function, place)


def _shared_result(module: str, function: str, place: int | None, signals: Signals) -> float | None:
    """A function of this package, or one of the values that it gives together."""
    result = signals.shared(pkgutil.resolve_name(f"{__package__}.{module}:{function}"))
    return result if result is None or place is None else result[place]


def _opinion(label: str, rates: tuple[int, ...], worst: float) -> MeasureInfo:
    return MeasureInfo(label, worst=worst, rates=rates, is_opinion_score=True)


def _in_decibels(label: str) -> MeasureInfo:
    return MeasureInfo(label, "dB", worst=-LIMIT_DB)


def _distortion_ratio(name: str, label: str, variance: bool) -> Measure:
    return Measure(
        name,
        MeasureInfo(label, higher_is_better=False, rates=_BOTH_BANDS),
        functools.partial(_distortion, variance),
        lambda sums: DistortionSums.of(sums).ratio,
        weight=lambda sums: DistortionSums.of(sums).frames,
    )


_MEASURES = (
    _distortion_ratio(CDR, "Distortion ratio", variance=True),
    _distortion_ratio("cdr_cmn", "Distortion ratio (CMN)", variance=False),
    Measure("segsnr", _in_decibels("Segmental SNR"), _segmental_snr),
    Measure("segsnr_gain", _in_decibels("Segmental SNR gain"), _segsnr_gain),
    Measure("si_sdr", _in_decibels("SI-SDR"), _si_sdr),
    Measure("sdr", _in_decibels("SDR"), _sdr),
    Measure("snr_out", _in_decibels("Output SNR"), lambda signals: signals.shared(_split_error)[0]),
    Measure("sar", _in_decibels("SAR"), lambda signals: signals.shared(_split_error)[1]),
    Measure("stoi", MeasureInfo("STOI", worst=0.0), _from("intelligibility", "stoi")),
    Measure("estoi", MeasureInfo("ESTOI", worst=-1.0), _from("intelligibility", "estoi")),
    Measure("pesq", _opinion("PESQ", _BOTH_BANDS, 1.0), _from("p862", "of_own_band"), extra="pesq"),
    Measure(
        "pesq_wb",
        _opinion("PESQ-WB", _WIDEBAND, 1.0),
        _from("p862", "wideband"),
        extra="pesq",
        in_narrowband="pesq",
    ),
    Measure("pesq_nb", _opinion("PESQ-NB", _BOTH_BANDS, 1.0), _from("p862", "narrowband"), extra="pesq"),
    *(
        Measure(
            name, _opinion(name.upper(), _BOTH_BANDS, 0.0), _from("composite", "ratings", n), extra="pesq"
        )
        for n, name in enumerate(FAMILIES["composite"])
    ),
    *(
        Measure(
            name,
            _opinion(name.upper().replace("_", " "), _WIDEBAND, 0.0),
            _from("dnsmos", "ratings", n),
            needs_reference=False,
            extra="dnsmos",
        )
        for n, name in enumerate(FAMILIES["dnsmos"])
    ),
)
MEASURES = {each.name: each for each in _MEASURES}
