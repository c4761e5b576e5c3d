from types import SimpleNamespace

import pytest

from evalkit.enhancers.resolve import resolve_enhancer
from evalkit.errors import EvalkitError


def check(spec, rate):
    config = SimpleNamespace(data=None, cache_folder=None)
    resolve_enhancer(spec).check(SimpleNamespace(rate=rate, enhancer_noises={}, config=config), rate)


@pytest.mark.parametrize("name", ["lsa_gmm", "best"])
def test_a_trained_model_names_its_one_rate(prior, name):
    trained = {"name": name, "model": str(prior(8000))}
    check(trained, 8000)
    check(name, 16000)
    with pytest.raises(EvalkitError, match=rf"enhancer .*{name}.* trained at 8000 Hz.* rate=8000"):
        check(trained, 16000)


@pytest.mark.parametrize(
    ("name", "rate", "remedy"),
    [("mbeta", 44100, "rate=16000"), ("etsi", 4000, "from 8000"), ("lsa", 96000, "to 48000")],
)
def test_a_rate_out_of_range_is_refused(name, rate, remedy):
    check(name, 16000)
    check("noisy", rate)
    with pytest.raises(EvalkitError, match=f"enhancer {name}: .*{remedy}"):
        check(name, rate)
