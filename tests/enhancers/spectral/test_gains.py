import itertools
import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special

from evalkit.enhancers.spectral.curves import Curve
from evalkit.enhancers.spectral.estimator import Controls, Estimator, NoPrior, new_state
from evalkit.enhancers.spectral.gains.beta_order import beta_order
from evalkit.enhancers.spectral.gains.laplacian import Laplacian
from evalkit.enhancers.spectral.plain_gains import gain_modules, plain_gain
from evalkit.enhancers.spectral.rules.cep import KnownSpeech
from evalkit.enhancers.spectral.stft import IMAG, REAL
from evalkit.kernels.lanes import WIDE
from tests.enhancers.spectral import equations


def row(value):
    return np.full((1, WIDE), value, np.float32)


def estimate(gain, noisy, xi):
    """The speech in one bin whose noise has unit power."""
    spectra = np.array([row(np.real(noisy)), row(np.imag(noisy)), row(abs(noisy) ** 2)])
    estimator = Estimator(Controls.fixed(-100), Curve.constant(1), iterations=0)
    estimator(spectra, row(1), KnownSpeech(row(xi)), NoPrior(), gain, new_state(WIDE))
    return complex(spectra[REAL, 0, 0], spectra[IMAG, 0, 0])


def gain_of(gain, xi, gamma):
    return estimate(gain, gamma**0.5, xi).real / gamma**0.5


def expectation(function, density, *limits):
    def integral(integrand):
        pieces = itertools.pairwise(limits)
        return sum(integrate.quad(integrand, *piece, epsabs=0, epsrel=1e-10)[0] for piece in pieces)

    return integral(lambda s: function(s) * density(s)) / integral(density)


@pytest.mark.parametrize("beta", [0.001, 0.5, 1, 2.7, 4, 8])
def test_beta_order_gain_is_the_integrated_posterior_moment(beta):
    for xi, gamma in itertools.product([0.003, 1, 1e4], [0.01, 2, 30, 1e4, 1e8]):
        variance = xi / (1 + xi)
        mean = variance * gamma**0.5

        def rice(a, mean=mean, variance=variance):
            return a * np.exp(-((a - mean) ** 2) / variance) * special.i0e(2 * a * mean / variance)

        reach = 10 * variance**0.5
        moment = expectation(lambda a: a**beta, rice, max(mean - reach, 0), mean, mean + reach)
        expected = moment ** (1 / beta) / gamma**0.5
        assert gain_of(beta_order(row(beta)), xi, gamma) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("xi", [0.003, 0.1, 1, 10, 1e4])
def test_laplacian_estimate_is_the_integrated_posterior_mean(xi):
    for t in [0.1, 0.5, 1, 3, 18, 40, 1e4]:
        mode = max(t - xi**-0.5, 0)

        def posterior(s, t=t, mode=mode):
            return np.exp((mode - t) ** 2 - (s - t) ** 2 - 2 * (abs(s) - mode) / xi**0.5)

        limits = sorted({mode - 10, mode, mode + 10} | ({0} if mode < 10 else set()))
        expected = expectation(lambda s: s, posterior, *limits)
        actual = estimate(Laplacian(), complex(t, -t), xi)
        assert actual == pytest.approx(complex(expected, -expected), rel=1e-5, abs=1e-7)


def decades(least, most):
    return st.floats(least, most).map(lambda exponent: 10**exponent)


@given(xi=decades(-10, 30), gamma=decades(-12, 30), beta=st.floats(0.001, 8))
def test_gains_hold_over_the_whole_range(xi, gamma, beta):
    assert gain_of(plain_gain("wiener"), xi, gamma) == pytest.approx(xi / (1 + xi), rel=1e-6)
    assert gain_of(plain_gain("lsa"), xi, gamma) == pytest.approx(equations.lsa_gain(xi, gamma), rel=2e-6)
    expected = equations.beta_gain(xi, gamma, beta)
    assert gain_of(beta_order(row(beta)), xi, gamma) == pytest.approx(expected, rel=1e-5)


@given(xi=decades(-4, 30), t=decades(-6, 15))
def test_laplacian_estimate_holds_over_the_whole_range(xi, t):
    expected = equations.laplacian_mean(t, xi)
    assert estimate(Laplacian(), t, xi) == pytest.approx(expected, rel=1e-5, abs=1e-6)


def test_lsa_gain_is_accurate_at_every_v():
    gammas = np.geomspace(1e-4, 200, 400)
    actual = [gain_of(plain_gain("lsa"), 1, gamma) for gamma in gammas]
    np.testing.assert_allclose(actual, equations.lsa_gain(1, gammas), rtol=1e-6)


def test_a_gain_may_be_any_plain_function(monkeypatch):
    def gain(xi, gamma):
        return math.sqrt(1 - 1 / gamma) if gamma > 2 else math.exp(-1 / xi)

    monkeypatch.setitem(gain_modules(), "subtraction", SimpleNamespace(gain=gain))
    for xi, gamma in ((0.5, 1.5), (3, 8)):
        assert gain_of(plain_gain("subtraction"), xi, gamma) == pytest.approx(gain(xi, gamma), rel=1e-6)
