import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evalkit
from evalkit.corpora.demo.reader import read_demo
from evalkit.enhancers.resolve import resolve_enhancer
from evalkit.enhancers.spectral.network.inputs import BANDS, mel_bands, network_inputs
from evalkit.enhancers.spectral.network.layers import REACH, backward, forward, initial_weights
from evalkit.enhancers.spectral.network.loss import cepstral_loss
from evalkit.enhancers.spectral.stft import make_framing
from evalkit.errors import EvalkitError
from evalkit.measures.distortion import DistortionSums, cepstral_distortion
from evalkit.mixing.generated import generate_noise
from evalkit.results.store import read_run

pytestmark = pytest.mark.slow

FRAMING = make_framing(8000)


def train(folder, speech, seed=1, **sizes):
    resolve_enhancer({"name": "best", "network": sizes}).waveform.train(speech, 8000, seed, folder)
    return str(folder)


@given(st.integers(0, 2**32))
def test_gradients_are_the_slope_of_the_loss(seed):
    random = np.random.default_rng(seed)
    weights = [each.astype(float) for each in initial_weights(5, 6, BANDS, random)]
    direction = [random.normal(size=each.shape) for each in weights]
    inputs = random.normal(size=(2 * REACH + 7, 5))
    noisy, clean = random.exponential(size=(2, 7, FRAMING.width))

    def loss(step, tape=None):
        moved = [each + step * along for each, along in zip(weights, direction, strict=True)]
        return cepstral_loss(forward(moved, inputs, tape), noisy, clean, mel_bands(FRAMING))

    tape = []
    gradients = backward(weights, tape, loss(0, tape)[1])
    slope = sum((each * along).sum() for each, along in zip(gradients, direction, strict=True))
    assert slope == pytest.approx((loss(1e-8)[0] - loss(-1e-8)[0]) / 2e-8, rel=1e-4, abs=1e-4)


@given(st.integers(1, 1500), st.data())
def test_inputs_do_not_depend_on_how_frames_are_cut_into_blocks(frames, data):
    bands = np.random.default_rng(frames).exponential(size=(frames, BANDS)).astype(np.float32)
    first = data.draw(st.integers(0, frames - 1))
    last = data.draw(st.integers(first + 1, frames))
    whole = network_inputs(bands, FRAMING)
    np.testing.assert_array_equal(network_inputs(bands, FRAMING, first, last), whole[first:last])


def test_long_audio_agrees_with_a_plain_reading(prior, noisy):
    samples = np.tile(noisy(8000)[0], 6)
    window, hop = np.sin(np.pi * np.arange(256) / 256), 128
    padded = np.pad(samples, (hop, 256))
    starts = np.arange(0, len(samples) + hop, hop)
    spectra = np.fft.rfft(padded[starts[:, None] + np.arange(256)] * window)
    means, spread = mel_bands(FRAMING)
    inputs = network_inputs(np.abs(spectra) ** 2 @ means[:129], FRAMING)
    with np.load(prior(8000) / "network.npz") as stored:
        weights = [stored[f"layer{index}"].astype(float) for index in range(6)]
    xi = np.maximum(
        np.exp(forward(weights, np.pad(inputs, ((REACH, REACH), (0, 0)))) @ spread[:, :129]), 1e-3
    )
    expected = np.zeros(len(padded))
    for start, frame in zip(starts, np.fft.irfft(spectra * xi / (1 + xi)) * window, strict=True):
        expected[start : start + 256] += frame
    expected = expected[hop:][: len(samples)]
    for level in (1, 1e-3):
        error = evalkit.enhance(samples * level, 8000, "best", model=str(prior(8000))) / level - expected
        assert np.square(error).sum() < 1e-7 * np.square(expected).sum()


def test_it_learns_to_beat_lsa_pro_for_unheard_voices_in_unheard_noise(tmp_path):
    demo, noise = read_demo(), generate_noise("white", 8000)
    model = train(
        tmp_path, [u.audio.load(8000) for u in demo.load_training().utterances], units=48, steps=400
    )
    mixtures = [evalkit.mix(u.audio.load(8000), noise, 5, 8000) for u in demo.test_sets[0].utterances[::5]]

    def distortion(name, **parameters):
        pairs = ((evalkit.enhance(m.samples, 8000, name, **parameters), m.reference) for m in mixtures)
        return sum((cepstral_distortion(*pair, 8000) for pair in pairs), DistortionSums()).ratio

    assert distortion("best", model=model) < 0.9 * distortion("lsa_pro")


def test_training_repeats_from_its_seed(tmp_path, speech):
    files = [
        train(tmp_path / str(n), [speech(8000)], seed, units=8, steps=3) for n, seed in enumerate((1, 1, 2))
    ]
    first, same, other = (np.load(f"{each}/network.npz")["layer1"] for each in files)
    assert np.array_equal(first, same)
    assert not np.array_equal(first, other)


def test_a_run_trains_it_blind_and_marks_the_noises_that_it_heard(run, cache):
    small = {"name": "best", "network": {"units": 8, "steps": 3}}
    result = run(enhancers=[small], noises=["white", "car"], noise_estimate="oracle")
    assert list(result.distortion.heard_noise) == [False, True]
    assert read_run(result.out).enhancers[0].noise_estimate == "blind"

    model = next(
        path.parent
        for path in cache.glob("models/*/network.npz")
        if "car" in (path.parent / "heard.json").read_text()
    )
    stored = {"name": "best", "model": str(model)}
    assert list(run(enhancers=[stored], noises=["white", "car"]).distortion.heard_noise) == [False, True]
    with pytest.raises(EvalkitError, match="trained or tuned on speakers that this run tests"):
        run(enhancers=[stored], split=1)


def test_a_missing_or_wrong_model_is_explained(prior, tmp_path):
    samples = np.zeros(8000)
    (tmp_path / "network.npz").write_bytes((prior(8000) / "prior.npz").read_bytes())
    for parameters, cause in [
        ({}, "evalkit train"),
        ({"model": str(tmp_path / "none")}, "Cannot read an SNR network"),
        ({"model": str(tmp_path)}, "is not an SNR network"),
        ({"model": str(prior(16000))}, "trained at 16000 Hz"),
    ]:
        with pytest.raises(EvalkitError, match=cause):
            evalkit.enhance(samples, 8000, "best", **parameters)
    with pytest.raises(EvalkitError, match="no speech to train on"):
        train(tmp_path, [samples])
