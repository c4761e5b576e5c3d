import dataclasses
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evalkit.report.results import load_results
from evalkit.results.prediction import spearman
from tests.report.made_up_runs import conditions, make_run


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=3, max_size=20))
def test_spearman_matches_scipy_with_ties(pairs):
    x, y = np.array(pairs, dtype=float).T
    expected = stats.spearmanr(x, y).statistic if np.ptp(x) and np.ptp(y) else math.nan
    assert spearman(x, y)[0] == pytest.approx(expected, nan_ok=True, abs=1e-12)


def test_a_measure_that_only_follows_snr_is_exposed_within_conditions(tmp_path):
    def edit(cell):
        misleading = cell.condition.snr_db + cell.enhancer.parameters["factor"]
        return dataclasses.replace(cell, measures={"si_sdr": [misleading] * 60})

    run = make_run(tmp_path, grid=conditions(snrs=(15, 7, 0), clean=False), edit=edit)
    distortion, si_sdr = load_results([run]).prediction.itertuples()
    assert si_sdr.spearman_overall > 0.4
    assert (si_sdr.spearman_within, si_sdr.pairs_agreeing_percent) == (-1, 0)
    assert (distortion.spearman_within, distortion.pairs_agreeing_percent) == (1, 100)
    assert distortion.conditions == 6
