import dataclasses
import math

import numpy as np
import pytest
from evalkit.report.prediction import predictions, spearman
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evalkit.report.results import load_results
from tests.report.made_up_runs import GMM, conditions, make_run


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=3, max_size=20))
def test_spearman_matches_scipy_with_ties(pairs):
    x, y = np.array(pairs, dtype=float).T
    expected = stats.spearmanr(x, y).statistic if np.ptp(x) and np.ptp(y) else math.nan
    assert spearman(x, y) == pytest.approx(expected, nan_ok=True, abs=1e-12)


def test_a_measure_that_only_follows_snr_is_exposed_within_conditions(tmp_path):
    def edit(cell):
        misleading = cell.condition.snr_db + cell.enhancer.parameters["factor"]
        return dataclasses.replace(cell, measures={"si_sdr": [misleading] * 60})

    run = make_run(tmp_path, grid=conditions(snrs=(15, 7, 0), clean=False), edit=edit)
    distortion, si_sdr = predictions(load_results([run]), GMM)
    assert si_sdr.overall > 0.4
    assert (si_sdr.within, si_sdr.agreement) == (-1, 0)
    assert (distortion.within, distortion.agreement, distortion.conditions) == (1, 100, 6)
