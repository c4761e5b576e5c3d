"""A residual network of dilated convolutions over time, with its gradient."""

from collections.abc import Sequence

import numpy as np

from evalkit.kernels.fft import Floats

_DILATIONS = (1, 2, 4, 8)
REACH = sum(_DILATIONS)
"""The frames on each side that an output depends on. `forward` gives that many fewer at each end."""

Weights = Sequence[Floats]
"""One matrix a layer, whose last row is the bias."""


def shapes(inputs: int, units: int, outputs: int) -> list[tuple[int, int]]:
    return [(inputs + 1, units), *[(3 * units + 1, units)] * len(_DILATIONS), (units + inputs + 1, outputs)]


def initial_weights(inputs: int, units: int, outputs: int, random: np.random.Generator) -> list[Floats]:
    weights = [random.normal(0, shape[0] ** -0.5, shape) for shape in shapes(inputs, units, outputs)]
    weights[-1] *= 0.1
    return [matrix.astype(np.float32) for matrix in weights]


def forward(
    weights: Weights, inputs: Floats, activations: list[tuple[Floats, Floats]] | None = None
) -> Floats:
    """`activations` is given each layer's input and output, for `backward`."""

    def layer(matrix: Floats, values: Floats, least: float) -> Floats:
        result = values @ matrix[:-1]
        result += matrix[-1]
        np.maximum(result, least, out=result)
        if activations is not None:
            activations.append((values, result))
        return result

    hidden = layer(weights[0], inputs, 0)
    for matrix, step in zip(weights[1:-1], _DILATIONS, strict=True):
        middle = hidden[step:-step]
        hidden = middle + layer(matrix, np.hstack([hidden[: -2 * step], middle, hidden[2 * step :]]), 0)
    # The last layer sees the inputs too, so that it can cancel the noise's own ripple.
    return layer(weights[-1], np.hstack([hidden, inputs[REACH:-REACH]]), -np.inf)


def backward(
    weights: Weights, activations: Sequence[tuple[Floats, Floats]], gradient: Floats
) -> list[Floats]:
    """The gradient of a loss by the weights, from its gradient by the outputs."""

    def by_matrix(index: int, gradient: Floats) -> Floats:
        return np.vstack([activations[index][0].T @ gradient, gradient.sum(axis=0)])

    gradients = [by_matrix(-1, gradient)]
    gradient = gradient @ weights[-1][: weights[0].shape[1]].T
    for index, step in reversed(list(enumerate(_DILATIONS, 1))):
        active = gradient * (activations[index][1] > 0)
        gradients.append(by_matrix(index, active))
        before, middle, after = np.hsplit(active @ weights[index][:-1].T, 3)
        gradient = np.pad(gradient + middle, ((step, step), (0, 0)))
        gradient[: -2 * step] += before
        gradient[2 * step :] += after
    gradients.append(by_matrix(0, gradient * (activations[0][1] > 0)))
    return gradients[::-1]
