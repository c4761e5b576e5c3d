import pytest
from evalkit.sweep.rows import plan_row

from evalkit.config.compose import compose
from evalkit.errors import EvalkitError


def row(spec):
    return plan_row(spec, compose([]))


@pytest.mark.parametrize("name", ["lsa_gmm", "best"])
def test_a_trained_model_names_its_one_rate(prior, name):
    trained = row({"name": name, "model": str(prior(8000))})
    trained.check_rate(8000)
    row(name).check_rate(16000)
    with pytest.raises(EvalkitError, match=rf"enhancer .*{name}.* trained at 8000 Hz.* rate=8000"):
        trained.check_rate(16000)


@pytest.mark.parametrize(
    ("name", "rate", "remedy"),
    [("mbeta", 44100, "rate=16000"), ("etsi", 4000, "from 8000"), ("lsa", 96000, "to 48000")],
)
def test_a_rate_out_of_range_is_refused(name, rate, remedy):
    row(name).check_rate(16000)
    row("noisy").check_rate(rate)
    with pytest.raises(EvalkitError, match=f"enhancer {name}: .*{remedy}"):
        row(name).check_rate(rate)
