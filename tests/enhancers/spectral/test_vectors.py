"""Agreement with public reference programs; see tests/vectors/README.md."""

import dataclasses
import math

import numba
import numpy as np
import pytest

from evalkit.enhancers.spectral.gains.masking import critical_bands, masking_threshold
from evalkit.enhancers.spectral.rules.cep import Cep, CepstralSmoother
from evalkit.enhancers.spectral.stft import POWER_FLOOR, make_framing
from evalkit.enhancers.spectral.trackers.hendriks import updated_noise
from evalkit.enhancers.spectral.trackers.mcra2 import Mcra2
from evalkit.enhancers.spectral.trackers.minstat import MinimumStatistics
from evalkit.enhancers.spectral.trackers.spp import Spp
from evalkit.kernels.lanes import LANES, load, store

FRAMING = make_framing(8000)
HANN = dataclasses.replace(FRAMING, window=FRAMING.window**2)


def in_lanes(spectra):
    filling = [(0, 0), (0, FRAMING.width - FRAMING.bins)]
    return np.pad(spectra, filling, constant_values=POWER_FLOOR).astype(np.float32)


@pytest.fixture(scope="module")
def trackers(vectors):
    return dict(np.load(vectors / "trackers.npz"))


@pytest.mark.parametrize(
    ("key", "tracker", "framing"),
    [
        ("spp", Spp(), FRAMING),
        ("minstat", MinimumStatistics(), FRAMING),
        ("minstat_hop10ms", MinimumStatistics(), make_framing(8000, 20)),
        ("mcra2", Mcra2(), FRAMING),
    ],
)
def test_tracker(trackers, key, tracker, framing):
    blocks = np.split(in_lanes(trackers["periodogram"]), [7, 100])
    noise = np.concatenate(list(tracker.follow(blocks, framing, "first")))
    np.testing.assert_allclose(noise[:, trackers["bins"]], trackers[key], rtol=1e-4)


def test_spp_with_the_start_and_factors_of_voicebox(trackers):
    power = in_lanes(trackers["periodogram"])
    tracker = Spp(smoothing=math.exp(-0.016 / 0.0717), presence_smoothing=math.exp(-0.016 / 0.152))
    noise = np.empty_like(power)
    tracker.start(power / 2, FRAMING)(power, noise)
    np.testing.assert_allclose(noise[:, trackers["bins"]], trackers["spp_voicebox"], rtol=1e-4)


def test_hendriks_update(vectors):
    @numba.njit
    def update(power, noise, xi):
        for k in range(0, len(power), LANES):
            store(noise, k, updated_noise(load(power, k), load(noise, k), load(xi, k), 0.8))

    cases = np.load(vectors / "hendriks_step.npz")
    power, noise, xi = (cases[key].astype(np.float32) for key in ("periodogram", "noise_prev", "xi_dd"))
    update(power, noise, xi)
    np.testing.assert_allclose(noise, cases["noise_new"], rtol=1e-6)


def test_cepstral_smoothing(vectors, trackers):
    expected, power = np.load(vectors / "cep.npz"), in_lanes(trackers["periodogram"])
    noise = in_lanes(
        expected["noise_levels"][(np.arange(len(power)) >= expected["switch_frame"]).astype(int)]
    )
    fixed = CepstralSmoother(Cep(), HANN)(power, noise)
    np.testing.assert_array_equal(fixed.pitch, expected["pitch_q"])
    np.testing.assert_allclose(
        (fixed.speech / noise)[:, trackers["bins"]], expected["xi_fixed_bias"], rtol=1e-4
    )

    adaptive = CepstralSmoother(Cep(bias="adaptive"), HANN)(power, noise)
    bias = (adaptive.speech / fixed.speech)[:, trackers["bins"]] * math.exp(0.2886)
    np.testing.assert_allclose(bias / expected["adaptive_bias"][:, None], 1, rtol=1e-3)


def test_masking_threshold(vectors):
    expected, bands = np.load(vectors / "masking.npz"), critical_bands(FRAMING, "symmetric")
    threshold = masking_threshold(expected["power"].astype(np.float32), bands)
    np.testing.assert_allclose(threshold[:, bands.of_bin[: FRAMING.bins]], expected["threshold"], rtol=1e-6)
