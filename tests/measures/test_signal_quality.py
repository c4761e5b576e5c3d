import math
import sys
import warnings

import numpy as np
import pystoi
import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

from evalkit import EvalkitError, mix, samples
from evalkit.audio.resample import resample
from evalkit.measures.means import mean_of
from evalkit.measures.signal_quality import MEASURES, built_in, measure

BUILT_IN = [name for name, each in MEASURES.items() if not name.startswith("cdr") and not each.extra]
SAR = MEASURES["sar"].info
NOISE = np.random.default_rng(0).normal(0, 0.1, 50000)


@pytest.fixture(scope="module")
def mixture(vectors):
    return mix(np.load(vectors / "fant.npz")["speech"] / 32768, NOISE, 5, 8000)


def test_segmental_snr_averages_the_active_frames():
    reference = np.repeat([1, 0.1, 10 ** (-44 / 20), 10 ** (-46 / 20), 0], 256)
    error = reference * np.repeat([0.1, 0.01, 10, 1, 1], 256) + (reference == 0)
    assert measure(["segsnr"], reference + error, reference, None, 8000)["segsnr"] == pytest.approx(40 / 3)


def test_si_sdr_follows_from_the_correlation(mixture):
    estimate, speech = mixture.samples, mixture.speech
    cosine = estimate @ speech / np.linalg.norm(estimate) / np.linalg.norm(speech)
    value = measure(["si_sdr"], 0.2 * estimate, speech, None, 8000)["si_sdr"]
    assert value == pytest.approx(10 * np.log10(cosine**2 / (1 - cosine**2)))


def test_the_split_matches_least_squares(mixture):
    speech, noise = mixture.speech[5000:8000], mixture.noise[5000:8000]
    estimate = np.tanh(8 * (speech + np.convolve(noise, [0.2, 0.1, 0.1])[:3000]))
    padded = np.pad(estimate, (0, 255))

    def projection(*sources):
        copies = np.array([np.pad(source, (lag, 255 - lag)) for source in sources for lag in range(256)]).T
        return copies @ np.linalg.lstsq(copies, padded)[0]

    target, both = projection(speech), projection(speech, noise)
    expected = {
        "snr_out": 20 * np.log10(np.linalg.norm(target) / np.linalg.norm(both - target)),
        "sar": 20 * np.log10(np.linalg.norm(both) / np.linalg.norm(padded - both)),
    }
    assert measure(list(expected), estimate, speech, noise, 8000) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("channel", ["none", "mirs", "telephone"])
@pytest.mark.parametrize("rate", [8000, 16000])
def test_an_unprocessed_mixture_has_no_artifacts(mixture, channel, rate):
    mixed = mix(resample(mixture.speech, 8000, rate).astype(np.float32), NOISE, 5, rate, channel=channel)
    values = measure(["snr_out", "sar"], mixed.samples, mixed.reference, mixed.noise, rate)
    assert values == {"snr_out": pytest.approx(5, abs=0.3), "sar": math.inf}


def test_without_noise_all_error_is_artifacts(mixture):
    values = measure(["snr_out", "sar"], mixture.samples, mixture.speech, np.zeros_like(mixture.noise), 8000)
    assert values == {"snr_out": None, "sar": pytest.approx(5, abs=0.3)}


@given(st.integers(0, 99), st.sampled_from([8000, 10000, 16000, 44100]), st.floats(0.3, 2), st.floats(0, 3))
def test_stoi_is_pystois(seed, rate, seconds, noise):
    random = np.random.default_rng(seed)
    times = np.arange(round(rate * seconds)) / rate
    speech = 0.1 * random.normal(size=len(times)) * np.sin(random.uniform(3, 20) * times) ** 4
    noisy = speech + 0.03 * noise * random.normal(size=len(times))
    with warnings.catch_warnings(action="ignore"):
        expected = pystoi.stoi(speech, noisy, rate)
    found = measure(["stoi"], noisy, speech, None, rate)["stoi"]
    assert found == (None if expected == 1e-5 else pytest.approx(expected, abs=1e-6))


def test_working_in_blocks_changes_no_measure(mixture, monkeypatch):
    signals = 0.5 * mixture.samples + 0.1 * np.roll(mixture.samples, 900), mixture.speech, mixture.noise, 8000
    whole = measure([*BUILT_IN, "cdr"], *signals)
    monkeypatch.setattr(samples, "_BLOCK", 1000)
    assert measure([*BUILT_IN, "cdr"], *signals) == pytest.approx(whole, rel=1e-9)


def test_stoi_takes_its_arguments_in_order(mixture):
    value = measure(["stoi"], mixture.samples, mixture.speech, None, 8000)["stoi"]
    assert value == pytest.approx(pystoi.stoi(mixture.speech, mixture.samples, 8000))


def test_pesq(mixture):
    pesq = pytest.importorskip("pesq").pesq
    samples, speech = mixture.samples, mixture.speech
    assert measure(["pesq"], samples, speech, None, 8000) == {"pesq": pesq(8000, speech, samples, "nb")}
    assert measure(["pesq"], samples[5000:5800], speech[5000:5800], None, 8000) == {"pesq": None}
    assert measure(["pesq"], 0 * samples, speech, None, 8000) == {"pesq": 1}
    assert measure(["pesq"], np.zeros(800), speech[5000:5800], None, 8000) == {"pesq": None}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rate", [8000, 16000])
def test_the_reference_alone_decides_what_is_undefined(mixture, rate):
    speech, noise, silence = mixture.speech, mixture.noise, np.zeros_like(mixture.speech)
    brief = np.pad(speech[5000:5800], (0, len(speech) - 800))
    for reference, added, undefined in [
        (speech, noise, set()),
        (silence, noise, set(BUILT_IN)),
        (speech, silence, {"segsnr_gain", "snr_out"}),
        (speech, None, {"segsnr_gain", "snr_out", "sar"}),
        (brief, noise, {"stoi", "estoi"}),
        (speech[5000:5100], noise[:100], set(BUILT_IN) - {"si_sdr"}),
    ]:
        hiss = NOISE[: len(reference)]
        for output in (0 * hiss, hiss, 1e-12 * hiss, 0 * hiss + 0.1, reference, 2 * reference):
            values = measure(BUILT_IN, output, reference, added, rate)
            assert {name for name, value in values.items() if value is None} == undefined


@pytest.mark.parametrize("gain", [0, 1e-6])
def test_a_muted_output_has_the_worst_of_every_measure(mixture, gain):
    values = measure(BUILT_IN, gain * mixture.samples, mixture.speech, mixture.noise, 8000)
    assert values == dict.fromkeys(BUILT_IN, -90) | {"stoi": 0, "estoi": -1}


def test_one_perfect_frame_does_not_make_segmental_snr_infinite():
    reference = np.ones(512)
    value = measure(["segsnr"], reference + np.repeat([0, 0.1], 256), reference, None, 8000)["segsnr"]
    assert value == pytest.approx((90 + 20) / 2)


@given(st.lists(st.floats(-90, 90) | st.sampled_from([None, math.inf]), min_size=1), st.data())
def test_muting_an_utterance_never_raises_a_mean(values, data):
    index = data.draw(st.integers(0, len(values) - 1))
    muted = [-90.0 if at == index and value is not None else value for at, value in enumerate(values)]
    assert not mean_of(SAR, muted).mean > mean_of(SAR, values).mean + 1e-9


def test_an_untouched_utterance_counts_as_the_highest_of_the_others():
    assert mean_of(SAR, [None, -90.0, 10.0, 20.0, math.inf]) == (-10, 1, 1, 1)
    assert mean_of(SAR, [None, math.inf]).mean == math.inf


def test_values_do_not_depend_on_blas_threads(mixture):
    values = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            values.append(measure(BUILT_IN, np.tanh(mixture.samples), mixture.speech, mixture.noise, 8000))
    assert values[0] == values[1]


def test_bad_requests_are_refused(monkeypatch):
    with pytest.raises(EvalkitError, match="Did you mean 'si_sdr'"):
        built_in("sisdr")
    with pytest.raises(EvalkitError, match="9 samples"):
        measure(["si_sdr"], NOISE[:9], NOISE, None, 8000)
    monkeypatch.setitem(sys.modules, "pesq", None)
    with pytest.raises(EvalkitError, match=r"install '.\[pesq\]"):
        built_in("pesq")
