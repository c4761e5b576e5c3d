import numpy as np
import pytest

import evalkit
from evalkit.enhancers.resolve import resolve_enhancer
from evalkit.enhancers.spectral.prior.mixture import fit_mixture
from evalkit.errors import EvalkitError
from evalkit.storage.digests import digest
from tests.enhancers.spectral import equations


def build(name="lsa_gmm", **parameters):
    return resolve_enhancer({"name": name, **parameters}).waveform


def trained(folder, speech, seed=0, **training):
    build(training=training).train(iter(speech), 8000, seed, folder)
    return dict(np.load(folder / "prior.npz"))


def test_em_recovers_a_known_mixture():
    random = np.random.default_rng(0)
    rows = np.vstack(
        [random.normal([0, 5], [1, 0.5], (1000, 2)), random.normal([-6, 0], [0.3, 2], (3000, 2))]
    )
    mixture = fit_mixture(rows, 2, 40, random)
    order = mixture.weights.argsort()
    np.testing.assert_allclose(mixture.weights[order], [0.25, 0.75], atol=0.01)
    np.testing.assert_allclose(mixture.means[order], [[0, 5], [-6, 0]], atol=0.1)
    np.testing.assert_allclose(mixture.variances[order] ** 0.5, [[1, 0.5], [0.3, 2]], rtol=0.06)


def test_it_models_the_log_mel_energies_of_frames_that_are_not_silent(noisy, tmp_path):
    samples = np.r_[np.zeros(4000), noisy(8000)[0]]
    power = abs(equations.analyse(samples, np.sin(np.pi * np.arange(256) / 256), 128)) ** 2
    weights = equations.mel_weights(129, 8000)
    features = np.array([equations.prior_features(frame, weights) for frame in power if frame.any()])
    model = trained(tmp_path, [samples], components=1)
    np.testing.assert_allclose(model["means"][0], features.mean(axis=0), atol=1e-4)
    np.testing.assert_allclose(model["variances"][0], features.var(axis=0), rtol=1e-3)


def test_training_depends_on_the_seed_alone(speech, tmp_path):
    first, again, other = (
        trained(tmp_path, [speech(8000)], seed, components=4)["means"] for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_large_corpus_is_sampled_from_end_to_end(tmp_path):
    noise = np.random.default_rng(0).normal(size=16000)
    corpus = [noise * 1e-3] * 10 + [noise * 1e-1] * 10
    whole = trained(tmp_path, corpus, components=1)["means"]
    sampled = trained(tmp_path, corpus, components=1, most_frames=400)["means"]
    assert 0 < abs(sampled - whole).max() < 1


def test_too_little_speech_is_refused(speech, tmp_path):
    for corpus in ([], [np.zeros(200_000)], [speech(8000)]):
        with pytest.raises(EvalkitError, match="needs 1000 frames"):
            trained(tmp_path, corpus)


def test_only_an_untrained_prior_needs_training(prior, noisy):
    enhancer = build(training={"components": 11})
    assert enhancer.training_settings is not None
    assert digest(build().training_settings) == digest(build("lg_gmm", alpha=0.9).training_settings)
    others = (build(), enhancer, build(frame_ms=20))
    assert len({digest(other.training_settings) for other in others}) == 3
    assert build("lsa").training_settings is None

    ready, samples = enhancer.with_model(prior(8000)), noisy(8000)[0]
    assert ready.training_settings is None
    by_file = evalkit.enhance(samples, 8000, "lsa_gmm", model=prior(8000) / "prior.npz")
    np.testing.assert_array_equal(ready(samples, 8000), by_file)


@pytest.mark.parametrize("form", ["gmm", "gmm_level"])
def test_the_prior_acts_only_below_its_threshold(prior, noisy, form):
    samples, parameters = noisy(8000)[0], {"model": prior(8000), "prior": form}
    without = evalkit.enhance(samples, 8000, "lsa_no_gmm")
    assert abs(evalkit.enhance(samples, 8000, "lsa_gmm", **parameters) - without).max() > 1e-3
    never = evalkit.enhance(samples, 8000, "lsa_gmm", prior_threshold_db=-100, **parameters)
    np.testing.assert_array_equal(never, without)


def test_a_retrained_model_is_read_again(noisy, speech, tmp_path):
    outputs = []
    for components in (2, 3):
        trained(tmp_path, [speech(8000)], components=components)
        outputs.append(evalkit.enhance(noisy(8000)[0], 8000, "lsa_gmm", model=str(tmp_path)))
    assert not np.array_equal(*outputs)


def test_a_missing_or_unfit_model_is_refused(prior, tmp_path):
    def refused(message, rate=8000, **parameters):
        with pytest.raises(EvalkitError, match=message):
            evalkit.enhance(np.zeros(100), rate, "lsa_gmm", **parameters)

    refused(r"evalkit train corpus=\.\.\. enhancers=\[NAME\] recognizers=\[\]")
    refused("Cannot read a speech prior", model=tmp_path)
    refused("trained at 8000 Hz, but the audio is at 16000 Hz", 16000, model=prior(8000))
    refused("frames of 256 samples, not 200", model=prior(8000), frame_ms=25)

    good, path = prior(8000) / "prior.npz", tmp_path / "prior.npz"
    for content in (b"", b"text", good.read_bytes()[:-200]):
        path.write_bytes(content)
        refused("is damaged", model=path)
    model = dict(np.load(good))
    np.savez(path, **model | {"means": model["means"][:, :5]})
    refused("is damaged", model=path)
    np.savez(path, **model | {"format": 2})
    refused("has format 2", model=path)
