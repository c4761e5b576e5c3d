"""MFCCs or filter banks from Kaldi's programs with a user's config, as `steps/make_mfcc.sh` stores them."""

import io
import math
import wave
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from kaldi_bridge.errors import KaldiError
from kaldi_bridge.experiment.options import Options, read_options
from kaldi_bridge.runner import Runner
from kaldi_bridge.tables import Matrix, key_of, matrix_entry, read_matrices

type Kind = Literal["mfcc", "fbank"]
KINDS: tuple[Kind, ...] = ("mfcc", "fbank")

_SHARED = (
    *("sample-frequency", "frame-length", "frame-shift", "preemphasis-coefficient", "remove-dc-offset"),
    *("dither", "window-type", "blackman-coeff", "round-to-power-of-two", "snip-edges", "allow-downsample"),
    *("allow-upsample", "max-feature-vectors", "use-energy", "energy-floor", "raw-energy", "htk-compat"),
    *("num-mel-bins", "low-freq", "high-freq", "vtln-low", "vtln-high", "vtln-warp", "subtract-mean"),
    "min-duration",
)
_ALLOWED = {
    "mfcc": (*_SHARED, "num-ceps", "cepstral-lifter"),
    "fbank": (*_SHARED, "use-log-fbank", "use-power"),
}
_FULL_SCALE = 32768
# Recipes store features with a lossy compression, which now and then changes a word.
_COMPRESSION = ("copy-feats --compress=true ark:- ark:-", "copy-feats ark:- ark:-")


@dataclass(frozen=True)
class Features:
    options: Options
    kind: Kind = "mfcc"

    @classmethod
    def read(cls, path: Path, kind: Kind = "mfcc") -> Features:
        if not path.is_file():
            raise KaldiError(f"The feature config {path} is missing.")
        return cls(read_options(path, _ALLOWED[kind]), kind)

    @property
    def name(self) -> str:
        return f"{self.dimension} {'MFCC' if self.kind == 'mfcc' else 'filter bank'}"

    @property
    def rate(self) -> int:
        return round(self.options.number("sample-frequency", 16000))

    @property
    def dimension(self) -> int:
        if self.kind == "mfcc":
            return round(self.options.number("num-ceps", 13))
        return round(self.options.number("num-mel-bins", 23)) + self.options.flag("use-energy", False)

    @property
    def frame_seconds(self) -> float:
        return self.options.number("frame-shift", 10) / 1000

    def compute(self, runner: Runner, samples: Mapping[str, Matrix]) -> dict[str, Matrix]:
        """Features of samples with full scale ±1. Audio shorter than a frame gets no rows."""
        names = list(samples)
        gains = {}

        def recordings() -> Iterator[bytes]:
            for number, name in enumerate(names):
                if len(samples[name]):
                    recording, gains[name] = self._recording(name, samples[name])
                    yield f"{key_of(number)} ".encode() + recording

        command = f"compute-{self.kind}-feats {self.options} --dither=0 ark:- ark:-"
        archive = runner.run(self.kind, command, stdin=recordings(), may_skip_all=True)
        # Kaldi cannot read an empty matrix back once it has compressed it.
        entries = [matrix_entry(key, matrix) for key, matrix in read_matrices(archive) if len(matrix)]
        archive = runner.run("compress", *_COMPRESSION, stdin=entries) if entries else b""
        features: dict[str, Matrix] = dict.fromkeys(names, np.empty((0, self.dimension), np.float32))
        for key, matrix in read_matrices(archive):
            name = names[int(key)]
            features[name] = self._louder(matrix, 1 / gains[name])
        return features

    def _recording(self, name: str, samples: Matrix) -> tuple[bytes, float]:
        """A 16-bit WAV file, the only kind that Kaldi reads, and the gain that kept it from clipping."""
        if samples.ndim != 1 or samples.dtype.kind != "f" or not np.isfinite(samples).all():
            raise KaldiError(f"The samples of {name} must be one channel of finite floats.")
        # Kaldi's own dither depends on the place of an utterance in its list.
        dither = np.random.default_rng(list(name.encode())).standard_normal(len(samples))
        scaled = samples * np.float64(_FULL_SCALE) + self.options.number("dither", 1) * dither
        gain = 1 / max(1, scaled.max() / (_FULL_SCALE - 1), -scaled.min() / _FULL_SCALE)
        file = io.BytesIO()
        with wave.open(file, "wb") as writer:
            writer.setparams((1, 2, self.rate, len(samples), "NONE", ""))
            writer.writeframes(np.rint(gain * scaled).astype(np.int16).tobytes())
        return file.getvalue(), gain

    def _louder(self, features: Matrix, gain: float) -> Matrix:
        """The features that the audio would have had with this gain."""
        flag, log_power = self.options.flag, 2 * math.log(gain)
        htk, has_energy = flag("htk-compat", False), flag("use-energy", self.kind == "mfcc")
        shift, scale = np.zeros(self.dimension, np.float32), np.ones(self.dimension, np.float32)
        energy = -1 if htk else 0
        if self.kind == "mfcc":
            shift[energy] = log_power * math.sqrt(self.options.number("num-mel-bins", 23) * (2 if htk else 1))
        elif flag("use-log-fbank", True):
            shift[:] = log_power if flag("use-power", True) else log_power / 2
        else:
            scale[:] = gain**2 if flag("use-power", True) else gain
        if has_energy:
            shift[energy], scale[energy] = log_power, 1
        return features * scale if flag("subtract-mean", False) else features * scale + shift
