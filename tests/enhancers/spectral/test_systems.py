import numpy as np
import pytest

import evalkit
from evalkit.config.presets import preset_files, read_yaml
from tests.enhancers.spectral import equations

P1 = {"rule": "p1", "alpha": 0.7}
GMEM = {"rule": "gmem", "alpha": 0.7}
P2 = {"oversuppress": True}
P2_P3 = {"oversuppress": True, "iterations": 1}
BM = {"tracker": "pauses", "rule": "dd_previous", "alpha": 0.92}

# The papers' definitions, stated apart from the config files so that a slip in one of those shows.
SYSTEMS = {
    **{gain: {"gain": gain} for gain in ("wiener", "lsa", "mbeta", "lg")},
    **{f"{gain}_cep": {"gain": gain, "rule": "cep"} for gain in ("wiener", "lsa")},
    **{f"{gain}_pro": {"gain": gain, **P1, **P2_P3} for gain in ("wiener", "lsa", "mbeta")},
    **{f"{gain}_no_gmm": {"gain": gain, **BM} for gain in ("lsa", "lg")},
    **{f"{gain}_gmm": {"gain": gain, "prior": "gmm", **BM} for gain in ("lsa", "lg")},
    "lsa_p1": P1,
    "lsa_p1_p2": P1 | P2,
    "lsa_gmem": GMEM,
    "lsa_gmem_p2": GMEM | P2,
    "lsa_gmem_p2_p3": GMEM | P2_P3,
}


def agreement_db(prior, name, samples, rate, noise=None, /, **changes):
    if "prior" in SYSTEMS[name] | changes:
        changes["model"] = str(prior(rate))
    expected = equations.enhance(samples, rate, noise, **SYSTEMS[name] | changes)
    actual = evalkit.enhance(samples, rate, name, noise=noise, **changes)
    return 10 * np.log10(np.sum(expected**2) / np.sum((actual - expected) ** 2))


def test_every_spectral_preset_is_compared():
    """`best` has its plain reading in test_network.py."""
    presets = {name: read_yaml(path) for name, path in preset_files("enhancer").items()}
    assert {name for name, preset in presets.items() if preset["kind"] == "spectral"} == {*SYSTEMS, "best"}


@pytest.mark.parametrize(("rate", "oracle"), [(8000, False), (8000, True), (16000, False)])
@pytest.mark.parametrize("name", SYSTEMS)
def test_system_agrees_with_the_equations(noisy, prior, name, rate, oracle):
    samples, noise = noisy(rate)
    assert agreement_db(prior, name, samples, rate, noise if oracle else None) > 80


@pytest.mark.parametrize("name", ["lsa", "lsa_pro", "mbeta_pro", "lsa_cep", "lg_gmm"])
def test_agreement_on_clean_speech_with_digital_silence(speech, prior, name):
    assert agreement_db(prior, name, speech(8000), 8000) > 60


@pytest.mark.parametrize("rate", [8000, 16000])
@pytest.mark.parametrize("start", ["quietest", "first"])
@pytest.mark.parametrize("tracker", equations.TRACKERS)
def test_every_tracker_agrees(noisy, prior, tracker, start, rate):
    assert agreement_db(prior, "lsa_pro", noisy(rate)[0], rate, tracker=tracker, tracker_start=start) > 80


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("lsa_pro", {"iterations": 3, "alpha": 0.9}),
        ("lsa_pro", {"oversuppress": False}),
        ("lsa_pro", {"gain": "lg", "tracker": "minstat"}),
        ("lsa_pro", {"prior": "gmm"}),
        ("lsa", {"oversuppress": True, "iterations": 2, "xi_floor_db": -15}),
        ("lsa", {"frame_ms": 25}),
        ("lsa", {"frame_ms": 8}),
        ("lsa", {"frame_ms": 128}),
        ("lsa", {"frame_ms": 20, "hops_per_frame": 3}),
        ("mbeta", {"rule": "cep", "tracker": "mcra2", "iterations": 1}),
        ("lsa_gmm", {"prior": "gmm_level"}),
    ],
    ids=str,
)
def test_parts_and_parameters_combine(noisy, prior, name, changes):
    assert agreement_db(prior, name, noisy(8000)[0], 8000, **changes) > 80


@pytest.mark.parametrize("rate", [11025, 44100])
def test_other_rates(noisy, prior, rate):
    assert agreement_db(prior, "lsa_pro", noisy(rate)[0], rate) > 80
