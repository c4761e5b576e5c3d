"""The measures of enhancement papers, against other programs."""

import warnings

import numpy as np
import pystoi
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import resample_poly

from evalkit.audio.resample import resample
from evalkit.errors import EvalkitError
from evalkit.extras import missing_modules
from evalkit.measures.signal_quality import FAMILIES, measure

needs_pesq = pytest.mark.skipif(bool(missing_modules("pesq")), reason="needs the pesq extra")
needs_dnsmos = pytest.mark.skipif(bool(missing_modules("dnsmos")), reason="needs the dnsmos extra")


@pytest.fixture(scope="module")
def pair(vectors):
    """Gives a degraded signal and its reference at a rate."""
    speech = np.load(vectors / "fant.npz")["speech"] / 32768

    def at(rate):
        clean = resample_poly(speech, rate // 8000, 1)
        clean += np.random.default_rng(1).normal(0, 1e-3, len(clean))
        hiss = np.random.default_rng(2).normal(0, 3e-3, len(clean))
        return np.convolve(clean, [0.7, 0.2])[: len(clean)] + hiss, clean

    return at


@settings(max_examples=8)
@given(rate=st.sampled_from([8000, 16000, 48000]), drive=st.floats(1, 100), cut=st.integers(0, 3000))
def test_estoi_is_pystois(pair, rate, drive, cut):
    other, clean = (each[cut:] for each in pair(rate))
    other = np.tanh(drive * other)
    expected = pystoi.stoi(clean, other, rate, extended=True)
    assert measure(["estoi"], other, clean, None, rate)["estoi"] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("rate", [8000, 16000])
def test_sdr_is_bss_evals(pair, rate):
    separation = pytest.importorskip("mir_eval.separation")
    other, clean = pair(rate)
    with warnings.catch_warnings(action="ignore"):
        (expected,), *_ = separation.bss_eval_sources(clean[None], other[None])
    assert measure(["sdr"], other, clean, None, rate)["sdr"] == pytest.approx(expected, abs=1e-3)


@needs_pesq
def test_a_narrowband_run_is_refused_wideband_pesq(run):
    with pytest.raises(EvalkitError, match=r"pesq_wb needs wideband audio.*Take pesq"):
        run(rate=8000, measures=["pesq_wb"])


@needs_pesq
def test_each_band_of_pesq_gets_its_rate(pair):
    from pesq import pesq

    other, clean = pair(48000)
    wide = [resample(each, 48000, 16000) for each in (clean, other)]
    scores = {band: pesq(16000, *wide, band) for band in ("wb", "nb")}
    expected = {"pesq": scores["wb"], "pesq_wb": scores["wb"], "pesq_nb": scores["nb"]}
    assert measure(list(expected), other, clean, None, 48000) == expected


@needs_pesq
@pytest.mark.parametrize(
    ("rate", "expected"), [(8000, [4.6715, 2.9203, 3.9605]), (16000, [3.9374, 2.5007, 3.0948])]
)
def test_the_composite_ratings_are_pysepms(pair, rate, expected):
    """The figures are from pysepm-evo 0.1.1, a port of Loizou's code, with the `pesq` package's scores."""
    assert [*measure(["composite"], *pair(rate), None, rate).values()] == pytest.approx(expected, abs=1e-3)


@needs_pesq
def test_the_composite_ratings_survive_digital_silence(pair):
    other, clean = (np.pad(each, (8000, 0)) for each in pair(16000))
    gated = np.where(abs(other) > 0.02, other, 0)
    assert all(1 <= each <= 5 for each in measure(["composite"], gated, clean, None, 16000).values())
    assert [*measure(["composite"], clean, clean, None, 16000).values()] == [5, 5, 5]
    assert [*measure(["composite"], 0 * clean, clean, None, 16000).values()] == [0, 0, 0]


@needs_dnsmos
@pytest.mark.slow
@pytest.mark.parametrize("seconds", [0.8, 9.2, 17.3])
def test_dnsmos_is_microsofts(pair, seconds):
    """The longest has a window that the script's rounding skips."""
    pytest.importorskip("librosa")
    from speechmos import dnsmos

    samples = np.resize(pair(16000)[0], round(16000 * seconds)) * np.linspace(0.2, 1, round(16000 * seconds))
    theirs = dnsmos.run(samples, 16000)
    expected = {name: theirs[f"{name.removeprefix('dnsmos_')}_mos"] for name in FAMILIES["dnsmos"]}
    assert measure(["dnsmos"], samples, None, None, 16000) == pytest.approx(expected, abs=1e-5)


@needs_dnsmos
def test_without_a_reference_only_dnsmos_is_defined_and_silence_gains_nothing():
    values = measure(["dnsmos", "stoi"], np.zeros(16000), None, None, 16000)
    assert values == dict.fromkeys(FAMILIES["dnsmos"], 0) | {"stoi": None}
