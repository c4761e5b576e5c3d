import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit.config.compose import compose
from evalkit.training.estimates import Workload, dnn_estimate, gmm_estimate, smbr_estimate
from evalkit.training.sizes import sized_models

AUTO = compose({"models": "auto"}).models


@given(st.floats(0.001, 5000), st.floats(1, 10))
def test_models_grow_with_the_speech(hours, factor):
    less, more = (sized_models(AUTO, each).gmm.sat for each in (hours, hours * factor))
    assert less.leaves <= more.leaves < more.gaussians >= less.gaussians


@pytest.mark.parametrize(
    ("hours", "leaves", "gaussians"), [(5, 2500, 15e3), (100, 4200, 40e3), (960, 7000, 15e4)]
)
def test_sizes_are_near_those_of_kaldis_librispeech_recipes(hours, leaves, gaussians):
    sat = sized_models(AUTO, hours).gmm.sat
    assert (sat.leaves, sat.gaussians) == (
        pytest.approx(leaves, rel=0.15),
        pytest.approx(gaussians, rel=0.65),
    )


def test_sizes_keep_the_estimated_time_in_proportion_to_the_speech():
    def seconds(hours):
        models, work = sized_models(AUTO, hours), Workload(hours, math.ceil(300 * hours), jobs=2)
        networks = models.dnn, models.gmm, work
        estimates = (
            gmm_estimate(models.gmm, work),
            dnn_estimate(*networks),
            smbr_estimate(models.smbr, *networks),
        )
        return sum(each.seconds for each in estimates)

    assert seconds(10 * 3.5) < 11 * seconds(3.5)


def test_a_typed_size_stands():
    sat = sized_models(compose({"models": "auto", "models.gmm.sat.leaves": 77}).models, 100).gmm.sat
    assert (sat.leaves, sat.gaussians) == (77, sized_models(AUTO, 100).gmm.sat.gaussians)
