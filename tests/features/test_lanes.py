import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

from evalkit.kernels.lanes import exp_minus, load, log, store


@njit
def logarithm_and_back(values):
    store(values, 8, log(load(values, 0)))
    store(values, 16, exp_minus(0.0 - load(values, 8)))


@given(st.lists(st.floats(-59, 79), min_size=8, max_size=8))
def test_log_and_exp_are_numpys(exponents):
    values = np.resize(np.exp(exponents).astype(np.float32), 24)
    logarithm_and_back(values)
    np.testing.assert_allclose(values[8:16], np.log(values[:8].astype(float)), rtol=3e-7, atol=1e-7)
    np.testing.assert_allclose(values[16:], np.exp(values[8:16].astype(float)), rtol=1e-6)
