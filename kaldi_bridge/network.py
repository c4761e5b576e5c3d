"""Kaldi's nnet1 files, and their forward pass in NumPy."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kaldi_bridge.folders import cached_by_file
from kaldi_bridge.tables import ALL_ROWS, Matrix, array_bytes, read_array
from kaldi_bridge.transforms import splice


@dataclass(frozen=True)
class Component:
    kind: str
    inputs: int
    outputs: int
    arrays: tuple[Matrix, ...] = ()
    options: bytes = b""
    """What the file holds between the sizes and the arrays."""


def affine(weights: Matrix, bias: Matrix, bias_rate: float = 1.0) -> Component:
    options = b"<BiasLearnRateCoef> " + struct.pack("<bf", 4, bias_rate)
    arrays = (weights.astype(np.float32), bias.astype(np.float32))
    return Component("AffineTransform", weights.shape[1], len(weights), arrays, options)


def rectifier(units: int) -> Component:
    """Slopes of 1 above zero and 0 below it, which Kaldi does not train."""
    slopes = np.ones(units, np.float32), np.zeros(units, np.float32)
    return Component("ParametricRelu", units, units, slopes)


def input_transform(context: int, mean: Matrix, deviation: Matrix) -> list[Component]:
    """Splice frames and standardise them."""
    offsets = range(-context, context + 1)
    size = len(offsets) * len(mean)
    shift, scale = (np.tile(values, len(offsets)).astype(np.float32) for values in (-mean, 1 / deviation))
    return [
        Component(
            "Splice", len(mean), size, options=struct.pack(f"<bi{len(offsets)}i", 4, len(offsets), *offsets)
        ),
        Component("AddShift", size, size, (shift,)),
        Component("Rescale", size, size, (scale,)),
    ]


def sigmoid(values: Matrix) -> Matrix:
    result = np.tanh(values * 0.5)
    result += 1
    result *= 0.5
    return result


def softmax(values: Matrix) -> Matrix:
    result = np.exp(values - values.max(axis=1, keepdims=True))
    result /= result.sum(axis=1, keepdims=True)
    return result


def forward(network: Sequence[Component], values: Matrix, rows: slice = ALL_ROWS) -> Matrix:
    """As `nnet-forward --no-softmax=true`. A network that starts by splicing can give only some `rows`."""
    for component in network:
        match component.kind:
            case "Splice":
                values = splice(values, np.frombuffer(component.options, "<i4", offset=5).tolist(), rows)
            case "AddShift":
                values = values + component.arrays[0]
            case "Rescale":
                values = values * component.arrays[0]
            case "AffineTransform":
                values = values @ component.arrays[0].T
                values += component.arrays[1]
            case "Sigmoid":
                values = sigmoid(values)
            case "ParametricRelu":
                values = np.maximum(values, 0)
    return values


def write_network(path: Path, network: Sequence[Component]) -> None:
    with path.open("wb") as file:
        file.write(b"\0B<Nnet> ")
        for part in network:
            file.write(f"<{part.kind}> ".encode() + struct.pack("<bibi", 4, part.outputs, 4, part.inputs))
            file.writelines([part.options, *map(array_bytes, part.arrays), b"<!EndOfComponent> "])
        file.write(b"</Nnet> ")


_ARRAY_COUNTS = {"AddShift": 1, "Rescale": 1, "AffineTransform": 2, "ParametricRelu": 2} | dict.fromkeys(
    ("Splice", "Sigmoid", "Softmax"), 0
)


@cached_by_file
def read_network(path: Path) -> list[Component]:
    """A binary network made of the components that `forward` knows."""
    data = path.read_bytes()
    position = data.index(b"\0B<Nnet> ") + len(b"\0B<Nnet> ")
    network = []
    while not data.startswith(b"</Nnet>", position):
        end = data.index(b"> ", position)
        kind = data[position + 1 : end].decode()
        if kind not in _ARRAY_COUNTS:
            raise ValueError(f"unknown component {kind}")
        outputs, inputs = struct.unpack_from("<xixi", data, end + 2)
        start = position = end + 12
        if _ARRAY_COUNTS[kind]:
            while data.startswith(b"<", position):
                position = data.index(b"> ", position) + 7
        else:
            position = data.index(b"<!EndOfComponent> ", position)
        options, arrays = data[start:position], []
        for _ in range(_ARRAY_COUNTS[kind]):
            array, position = read_array(data, position)
            arrays.append(array.copy())  # BLAS needs aligned memory.
        position = data.index(b"<!EndOfComponent> ", position) + len(b"<!EndOfComponent> ")
        network.append(Component(kind, inputs, outputs, tuple(arrays), options))
    return network
