import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit.config.compose import compose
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


def test_a_typed_size_stands():
    sat = sized_models(compose({"models": "auto", "models.gmm.sat.leaves": 77}).models, 100).gmm.sat
    assert (sat.leaves, sat.gaussians) == (77, sized_models(AUTO, 100).gmm.sat.gaussians)
