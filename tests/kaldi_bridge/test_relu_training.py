import dataclasses
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kaldi_bridge import KaldiError
from kaldi_bridge.adam import adam_step
from kaldi_bridge.relu_training import backpropagate, layers_in
from kaldi_bridge.settings import NetworkSettings
from tests.kaldi_bridge.toy_speech import RELU


@given(st.lists(st.integers(2, 5), min_size=2, max_size=4), st.booleans(), st.sampled_from([0, 0.3]))
def test_the_gradient_is_that_of_the_loss(sizes, classifies, dropout):
    random, settings = np.random.default_rng(sizes), dataclasses.replace(RELU, dropout=dropout)
    count = sum((inputs + 1) * outputs for inputs, outputs in itertools.pairwise(sizes))
    weights, direction = random.normal(size=(2, count))
    inputs, gradient = random.normal(size=(7, sizes[0])), np.zeros(count)
    targets = random.integers(sizes[-1], size=7) if classifies else random.normal(size=(7, sizes[-1]))

    def loss(values):
        layers = layers_in(values, sizes), layers_in(gradient, sizes)
        return backpropagate(*layers, inputs, targets, settings, np.random.default_rng(0))

    slope = (loss(weights + 1e-6 * direction) - loss(weights - 1e-6 * direction)) / 2e-6
    loss(weights)
    assert gradient @ direction * settings.minibatch == pytest.approx(slope, rel=1e-4, abs=1e-6)


@pytest.mark.slow
def test_adam_is_pytorchs():
    torch = pytest.importorskip("torch")
    random = np.random.default_rng(0)
    weights, mean, square = random.standard_normal(50, np.float32), *np.zeros((2, 50), np.float32)
    theirs = torch.tensor(weights, requires_grad=True)
    optimizer = torch.optim.AdamW([theirs], lr=0.01, betas=(0.9, 0.99), weight_decay=0.1)
    for step in range(1, 30):
        gradient = random.standard_normal(50, np.float32)
        theirs.grad = torch.tensor(gradient)
        optimizer.step()
        adam_step(weights, gradient, mean, square, 0.01, 0.1, step)
    np.testing.assert_allclose(weights, theirs.detach().numpy(), atol=1e-5)


@pytest.mark.parametrize("settings", [{"dropout": 0.2}, {"activation": "relu", "pretrain_epochs": 2}])
def test_a_setting_of_the_other_recipe_is_refused(settings):
    with pytest.raises(KaldiError, match="is for activation="):
        NetworkSettings(**settings)
