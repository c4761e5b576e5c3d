"""Run a network in ONNX's format."""

import numpy as np
import onnxruntime

from evalkit.samples import Samples


class Network:
    """On one thread, so that its results do not depend on the machine's cores, which workers fill."""

    def __init__(self, model: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self._inputs = self._session.get_inputs()
        self._names = [each.name for each in self._inputs]

    def __call__(self, *inputs: Samples) -> list[Samples]:
        return self._session.run(None, dict(zip(self._names, inputs, strict=True)))

    def zeros(self) -> list[Samples]:
        """For each input, if their shapes are fixed."""
        return [np.zeros(each.shape, np.float32) for each in self._inputs]
