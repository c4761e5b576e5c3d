"""RNNoise (Valin, 2018), by Xiph's library."""

import ctypes
from dataclasses import dataclass
from importlib.metadata import version

import numpy as np

from evalkit.enhancers.rivals.fixed_rate import FixedRateStage
from evalkit.samples import INT16_SCALE, Samples
from evalkit.storage.digests import digest

_FRAME = 480
_DELAY = 2 * _FRAME


@dataclass(frozen=True)
class RnNoise(FixedRateStage):
    RATE = 48000
    LIBRARY = "pyrnnoise"

    @property
    def fingerprint(self) -> str:
        return digest(version(self.LIBRARY))

    def denoise(self, samples: Samples) -> Samples:
        from pyrnnoise import rnnoise

        # The library takes floats, but its wrapper would round them to 16 bits and wrap them around.
        signal = np.pad(samples * np.float32(INT16_SCALE), (0, _DELAY + -len(samples) % _FRAME))
        state = rnnoise.create()
        try:
            for frame in signal.reshape(-1, _FRAME):
                place = frame.ctypes.data_as(ctypes.POINTER(ctypes.c_float))
                rnnoise.lib.rnnoise_process_frame(state, place, place)
        finally:
            rnnoise.destroy(state)
        return signal[_DELAY : _DELAY + len(samples)] / INT16_SCALE
