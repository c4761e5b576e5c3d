"""Layers of small neural networks, on channels × rows × columns. Columns are in whole lanes."""

from evalkit.kernels.compiling import inlined, kernel
from evalkit.kernels.fft import Floats
from evalkit.kernels.lanes import LANES, Lanes, exp_minus, fma, lanes, load, maximum, minimum, store


@inlined
def _sigmoid(x: Lanes) -> Lanes:
    return lanes(1) / (exp_minus(maximum(x, -30.0)) + 1.0)


@inlined
def _leaky(x: Lanes, slope: float) -> Lanes:
    return fma(minimum(x, 0.0), slope, maximum(x, 0.0))


@kernel
def activate(values: Floats, bias: Floats, slope: float) -> None:
    """Add each channel's bias and apply a PReLU, in place."""
    channels, rows, columns = values.shape
    for channel in range(channels):
        for row in range(rows):
            for column in range(0, columns, LANES):
                at = channel, row, column
                store(values, at, _leaky(load(values, at) + bias[channel], slope))


@kernel
def convolve_depthwise(given: Floats, weights: Floats, bias: Floats, slope: float, result: Floats) -> None:
    """With channels × 3 columns × 3 rows of weights, and a PReLU. `given` has earlier columns in front."""
    channels, rows, columns = result.shape
    dilation = (given.shape[2] - columns) // 2
    for channel in range(channels):
        for row in range(rows):
            for column in range(0, columns, LANES):
                total = lanes(bias[channel])
                for source in range(max(row - 1, 0), min(row + 2, rows)):
                    for tap in range(3):
                        weight = weights[channel, tap, source - row + 1]
                        total = fma(load(given, (channel, source, column + tap * dilation)), weight, total)
                store(result, (channel, row, column), _leaky(total, slope))


@kernel
def run_gru(
    gates: Floats, weights: Floats, biases: Floats, state: Floats, backwards: bool, result: Floats
) -> None:
    """A GRU along the rows, as PyTorch's, with ONNX's order of gates. `state` is units × columns.

    `gates` has the inputs' part without its bias, and `biases` those of the inputs and of the state.
    """
    units, rows, columns = result.shape
    for step in range(rows):
        row = rows - 1 - step if backwards else step
        for column in range(0, columns, LANES):
            for unit in range(units):
                keep, reset, new = unit, units + unit, 2 * units + unit
                z, r, n = lanes(biases[1, keep]), lanes(biases[1, reset]), lanes(biases[1, new])
                for other in range(units):
                    before = load(state, (other, column))
                    z, r = fma(before, weights[keep, other], z), fma(before, weights[reset, other], r)
                    n = fma(before, weights[new, other], n)
                z = _sigmoid(z + load(gates, (keep, row, column)) + biases[0, keep])
                r = _sigmoid(r + load(gates, (reset, row, column)) + biases[0, reset])
                n = fma(r, n, load(gates, (new, row, column)) + biases[0, new])
                n = _sigmoid(n * 2.0) * 2.0 - 1.0
                after = fma(z, load(state, (unit, column)) - n, n)
                store(result, (unit, row, column), after)
            for unit in range(units):
                store(state, (unit, column), load(result, (unit, row, column)))
