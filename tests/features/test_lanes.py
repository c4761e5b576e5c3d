import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

from evalkit.kernels.lanes import exp_minus, greatest, load, load_wide, log, store, total, where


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


@njit
def chain(x):
    return where(x > 1.0, log(x), exp_minus(x) / (x + 1.0))


@njit
def wide_and_in_halves(values, results):
    store(results, (0, 0), chain(load_wide(values, 0)))
    for half in (0, 8):
        store(results, (1, half), chain(load(values, half)))
    return total(load_wide(values, 0)), greatest(load_wide(values, 0))


@given(st.lists(st.floats(0.001, 1000), min_size=16, max_size=16))
def test_wide_lanes_give_the_bits_of_their_halves(numbers):
    values, results = np.array(numbers, np.float32), np.zeros((2, 16), np.float32)
    np.testing.assert_allclose(wide_and_in_halves(values, results), (values.sum(), values.max()), rtol=1e-6)
    np.testing.assert_array_equal(*results)
