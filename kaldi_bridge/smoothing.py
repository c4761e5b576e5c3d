"""Draw each Gaussian's variances towards those of its state. From a few frames they come out too narrow."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from kaldi_bridge.mixtures import parse_mixtures, stored_arrays
from kaldi_bridge.tables import read_integers
from kaldi_bridge.transitions import parse_transitions


def smooth_variances(model: Path, alignments: Iterable[Path], prior_frames: float) -> None:
    """In place, as if each had also seen `prior_frames` with the mean variances of its state."""
    stored = model.read_bytes()
    data, mixtures, pdfs = bytearray(stored), parse_mixtures(stored), parse_transitions(stored).pdfs
    frames = np.zeros(len(mixtures.starts) - 1)
    for path in alignments:
        for transitions in read_integers(path.read_bytes()).values():
            frames += np.bincount(pdfs[transitions], minlength=len(frames))
    by_pdf = (np.split(each, mixtures.starts[1:-1]) for each in mixtures.parameters())
    for views, count, shares, means, variances in zip(stored_arrays(data), frames, *by_pdf, strict=True):
        own = count * shares[:, None]
        smoothed = (own * variances + prior_frames * shares @ variances) / (own + prior_frames)
        constants, scaled_means, precisions = views
        constants += 0.5 * (np.log(variances / smoothed) + means**2 * (1 / variances - 1 / smoothed)).sum(
            axis=1
        )
        scaled_means[:], precisions[:] = means / smoothed, 1 / smoothed
    model.write_bytes(data)
