"""Intervals and tests of means, against SciPy and in simulation."""

from types import SimpleNamespace

import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from evalkit.measures.protocol import MeasureInfo
from evalkit.results.estimates import estimates
from evalkit.results.observations import Members, Observations


def compared(baseline, system, speakers):
    members = Members([f"u{n}" for n in range(len(speakers))], list(map(str, speakers)), {})
    rows = [
        SimpleNamespace(
            system=name,
            place=0,
            members=members,
            mean=values.mean(),
            observations=Observations(np.ones(len(values), np.float32), values),
        )
        for name, values in (("noisy", baseline), ("ours", system))
    ]
    return list(estimates(rows, MeasureInfo("Score"), "noisy"))[1]


@given(seed=st.integers(0, 1000), speakers=st.integers(5, 12), each=st.integers(1, 4))
def test_with_equal_speakers_it_is_the_paired_t_test_of_their_means(seed, speakers, each):
    baseline, system = np.random.default_rng(seed).normal(size=(2, speakers, each))
    found = compared(baseline.ravel(), system.ravel(), np.repeat(range(speakers), each))
    test = scipy.stats.ttest_rel(system.mean(axis=1), baseline.mean(axis=1))
    assert (found.p, found.tested_over) == (pytest.approx(test.pvalue), "speakers")
    assert (found.ci_low, found.ci_high) == pytest.approx(
        scipy.stats.ttest_1samp(system.mean(axis=1), 0).confidence_interval()
    )


def test_speakers_who_differ_in_benefit_and_size_make_few_false_claims():
    random, claims = np.random.default_rng(0), 0
    for _ in range(400):
        speakers = np.repeat(range(10), np.ceil(random.lognormal(2, 0.8, 10)).astype(int))
        benefit = random.normal(size=10)[speakers] + random.normal(size=len(speakers))
        claims += compared(np.zeros(len(speakers)), benefit, speakers).p < 0.05
    assert 8 <= claims <= 30


def test_equal_systems_do_not_differ_and_four_files_are_not_tested():
    values = np.arange(6.0)
    assert compared(values, values, range(6)).p == 1
    assert np.isnan(compared(values[:4], values[:4] ** 2, range(4)).p)
