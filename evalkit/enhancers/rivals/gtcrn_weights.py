"""The weights of GTCRN's layers, in their order, from the authors' file for streaming."""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from evalkit.errors import EvalkitError
from evalkit.kernels.fft import Floats

_WEIGHTED = ("MatMul", "Conv", "ConvTranspose", "BatchNormalization", "PRelu", "GRU", "Add", "Mul")


class Layer(NamedTuple):
    kind: str
    """The name of its operator in ONNX."""
    arrays: list[Floats]


def read_layers(path: Path) -> list[Layer]:
    """Convolutions come as outputs × inputs × frames × bands, with any normalisation folded in."""
    path = path.expanduser()
    try:
        return _layers(path, path.stat().st_mtime_ns, path.stat().st_size)
    except Exception as error:  # Protobuf's errors have no common class with the others.
        raise not_gtcrn(path, error) from None


def not_gtcrn(path: Path, cause: object) -> EvalkitError:
    return EvalkitError(f"{path} is not GTCRN's streaming model, as gtcrn_simple.onnx is: {cause}")


@functools.lru_cache(4)
def _layers(path: Path, *_version: int) -> list[Layer]:
    import onnx

    graph = onnx.load_model_from_string(path.read_bytes()).graph
    stored = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    layers: list[Layer] = []
    for node in (each for each in graph.node if each.op_type in _WEIGHTED):
        arrays = [stored[name].copy() for name in node.input if name in stored and stored[name].ndim]
        settings = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
        if node.op_type == "BatchNormalization":
            (scale, offset, mean, variance), (weights, bias) = arrays, layers[-1].arrays
            scale = scale / np.sqrt(variance + np.float32(settings["epsilon"]))
            layers[-1].arrays[:] = weights * scale[:, None, None, None], (bias - mean) * scale + offset
        elif node.op_type.startswith("Conv"):
            layers.append(
                Layer(node.op_type, [_ungrouped(arrays[0], settings["group"], node.op_type), arrays[1]])
            )
        elif arrays:
            layers.append(Layer(node.op_type, arrays))
    return layers


def _ungrouped(weights: Floats, groups: int, kind: str) -> Floats:
    """A depthwise one stays as it is. A transposed one is flipped, and so becomes a plain one."""
    parts = np.split(weights, groups)
    if kind == "ConvTranspose":
        parts = [each.swapaxes(0, 1)[..., ::-1, ::-1] for each in parts]
    if parts[0].shape[1] == 1:
        return np.concatenate(parts)
    blocks = [
        np.concatenate([each * (own == other) for other in range(groups)], axis=1)
        for own, each in enumerate(parts)
    ]
    return np.concatenate(blocks)
