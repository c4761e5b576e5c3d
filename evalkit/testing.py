"""A conformance check for the tests of your own enhancer."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from evalkit.audio.resample import resample
from evalkit.corpora.demo.reader import read_demo
from evalkit.enhancers.external import guards
from evalkit.errors import EvalkitError
from evalkit.execution.plugins.messages import Code, Request
from evalkit.execution.plugins.python_code import PythonCode
from evalkit.samples import Samples


def check_enhancer(enhancer: Callable[[Samples, int], object], rates: Iterable[int] = (8000, 16000)) -> None:
    """Raise `AssertionError`, listing every fault, unless `enhancer(samples, rate)` is fit for any audio.

    Its output must be finite floats, on the input's scale, equally long and aligned, and its input untouched.
    It hears noisy speech and awkward signals, as float32 and float64. It runs in this process.
    """
    __tracebackhide__ = True
    code = PythonCode(Code("audio", function=enhancer))
    faults: dict[str, list[str]] = {}
    for rate in rates:
        for case, signal in _signals(rate):
            for dtype in ("float32", "float64"):
                try:
                    _check_case(code, signal.astype(dtype), rate)
                except EvalkitError as error:
                    faults.setdefault(f"{case}: {error}", []).append(f"{rate} Hz {dtype}")
    if faults:
        lines = (f"  - {fault} [{', '.join(where)}]" for fault, where in faults.items())
        raise AssertionError("\n".join(["The enhancer does not conform.", *lines]))


def _check_case(code: PythonCode, samples: Samples, rate: int) -> None:
    reply = code(Request(samples, rate))
    if reply.changed_input:
        raise EvalkitError(guards.CHANGED_INPUT)
    output = guards.check_output(reply.output, samples)
    if len(output) != len(samples):
        raise EvalkitError(f"returned the wrong length: {len(output)} samples for {len(samples)}.")
    guards.check_alignment(output, samples, rate)


def _signals(rate: int) -> Iterator[tuple[str, Samples]]:
    speech = resample(read_demo().test_sets[0].utterances[0].audio.load(8000), 8000, rate)
    speech = 0.05 * speech[: 2 * rate + 1] / speech.std()
    noisy = speech + 0.015 * np.random.default_rng(0).standard_normal(len(speech))
    silence, middle = np.zeros(rate // 2), len(noisy) // 2
    yield "noisy speech", noisy
    yield "clean speech", speech
    yield "digital silence", silence
    yield "digital silence first", np.concatenate([silence, noisy])
    yield "digital silence in the middle", np.insert(noisy, middle, silence)
    yield "digital silence last", np.concatenate([noisy, silence])
    yield "one sample", noisy[middle : middle + 1]
    yield "10 ms", noisy[middle : middle + rate // 100]
    yield "100 ms", noisy[middle : middle + rate // 10]
    yield "very quiet speech", noisy * 1e-5
    yield "clipped speech", np.clip(noisy * 30, -1, 1)
    yield "a constant offset", noisy + 0.3
