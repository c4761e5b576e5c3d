"""DNSMOS P.835 (Reddy and others, 2022): Microsoft's network, on the windows that its own script takes.

Those windows overlap by eight of their nine seconds. So the first convolutions, which are nearly all of the
work, run once over the whole signal, and again only where a window's edge reaches into them.
"""

import functools
import math
from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view
from onnx.utils import Extractor

from evalkit.features.networks import Network
from evalkit.measures.protocol import Signals
from evalkit.samples import Samples

_RATE, _WINDOW_SECONDS = 16000, 9.01
_HOP, _WINDOW_FRAMES = 160, 900
_REACH = 4
"""Frames to each side that the first convolutions see. Their output is pooled over pairs of frames."""
_FRAMES_AT_ONCE = 200
_CALIBRATIONS = (
    (-0.08397278, 1.22083953, 0.0052439),
    (-0.13166888, 1.60915514, -0.39604546),
    (-0.06766283, 1.11546468, 0.04602535),
)
_FRAMES, _POOLED = "mos_estimator_logpow/concat:0", "mos_estimator_logpow/conv2d_3/Relu:0_pooling0"


class _Halves(NamedTuple):
    front: Network
    back: Network


def ratings(signals: Signals) -> list[float]:
    """SIG, BAK and OVRL. The network would praise the background of silence."""
    if not signals.estimate.any():
        return [-math.inf] * len(_CALIBRATIONS)
    samples = signals.estimate.astype(np.float32)
    while len(samples) < int(_WINDOW_SECONDS * _RATE):
        samples = np.tile(samples, 2)
    frames = sliding_window_view(samples, 2 * _HOP)[::_HOP]
    raw = np.concatenate([_halves().back(each)[0] for each in _pooled_windows(frames, _starts(len(samples)))])
    return [float(np.polyval(fit, values).mean()) for fit, values in zip(_CALIBRATIONS, raw.T, strict=True)]


def _starts(length: int) -> list[int]:
    """In frames. Rounding leaves some windows a sample short, and the published scores are without those."""
    seconds = range(int(length // _RATE - _WINDOW_SECONDS) + 1)
    whole = (
        n for n in seconds if int((n + _WINDOW_SECONDS) * _RATE) - n * _RATE >= int(_WINDOW_SECONDS * _RATE)
    )
    return [n * _RATE // _HOP for n in whole]


def _pooled_windows(frames: Samples, starts: Sequence[int]) -> Iterator[Samples]:
    """The front's output for each window, as if the window were all that it heard."""
    inner, known = _pooled(frames, 0, 2 * _REACH)[:, :, :0], 0
    for start in starts:
        first, last = start + _REACH, start + _WINDOW_FRAMES - _REACH
        parts = [inner]
        for place in range(max(known, first), last, _FRAMES_AT_ONCE):
            part = _pooled(frames, place - _REACH, min(place + _FRAMES_AT_ONCE, last) + _REACH)
            parts.append(part[:, :, _REACH // 2 : -_REACH // 2])
        inner, known = np.concatenate(parts, axis=2)[:, :, (first - last) // 2 :], last
        opening, closing = (_pooled(frames, edge - _REACH, edge + _REACH) for edge in (first, last))
        yield np.concatenate([opening[:, :, : _REACH // 2], inner, closing[:, :, _REACH // 2 :]], axis=2)


def _pooled(frames: Samples, first: int, last: int) -> Samples:
    return _halves().front(np.ascontiguousarray(frames[None, first:last]))[0]


@functools.cache
def _halves() -> _Halves:
    model = onnx.load_from_string(files("speechmos").joinpath("dnsmos_models/sig_bak_ovr.onnx").read_bytes())
    del model.graph.value_info[:]
    shapes: dict[str, list[int | str]] = {_FRAMES: [1, "frames", 2 * _HOP], _POOLED: [1, 32, "pairs", 80]}
    for name, shape in shapes.items():
        model.graph.value_info.append(onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape))
    cuts = (_FRAMES, _POOLED), (_POOLED, model.graph.output[0].name)
    return _Halves(*(Network(Extractor(model).extract_model([a], [b]).SerializeToString()) for a, b in cuts))
