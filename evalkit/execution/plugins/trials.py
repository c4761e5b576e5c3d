"""Two clips that show whether a user's code remembers what it has heard."""

import numpy as np

from evalkit.audio.resample import resample
from evalkit.execution.plugins.messages import Reply, Request
from evalkit.samples import INT16_SCALE

_DITHER = 2 / INT16_SCALE
"""Outputs that differ by no more than this, as a root mean square, count as the same."""


def trial_clips(like: Request) -> tuple[Request, Request]:
    """Noisy speech in the form of `like`. The two differ in voice, words, length, level, SNR and seed."""
    from evalkit.corpora.demo.reader import read_demo

    utterances = read_demo().test_sets[0].utterances

    def clip(index: int, level: float, noise_level: float) -> Request:
        speech = resample(utterances[index].audio.load(8000), 8000, like.rate)
        noise = np.random.default_rng(index).normal(0, noise_level, len(speech)).astype(like.samples.dtype)
        samples = (speech * (level / speech.std()) + noise).astype(like.samples.dtype)
        return Request(samples, like.rate, None if like.noise is None else noise, seed=index)

    return clip(0, 0.08, 0.003), clip(len(utterances) - 1, 0.02, 0.008)


def agree(one: Reply, other: Reply) -> bool:
    a, b = one.output, other.output
    if isinstance(a, str):
        return a.split() == b.split()
    if a.shape != b.shape:
        return False
    with np.errstate(all="ignore"):
        return np.array_equal(a, b, equal_nan=True) or bool(np.mean(abs(1.0 * a - b) ** 2) <= _DITHER**2)
