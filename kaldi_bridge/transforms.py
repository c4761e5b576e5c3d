"""Kaldi's feature transforms on arrays, so that decoding need not start a program for each."""

from collections.abc import Sequence

import numpy as np

from kaldi_bridge.tables import ALL_ROWS, Matrix


def normalize_speaker(utterances: Sequence[Matrix], variance: bool) -> list[Matrix]:
    """As `apply-cmvn` with one speaker's statistics."""
    frames = np.concatenate(utterances, dtype=np.float64)
    mean = frames.mean(axis=0)
    deviation = np.sqrt(np.maximum(frames.var(axis=0), 1e-20)) if variance else 1.0
    return [((features - mean) / deviation).astype(np.float32) for features in utterances]


def splice(features: Matrix, offsets: Sequence[int], rows: slice = ALL_ROWS) -> Matrix:
    """As `splice-feats`: each frame beside its neighbours, with the first and last repeated."""
    sources = np.clip(np.arange(*rows.indices(len(features)))[:, None] + offsets, 0, len(features) - 1)
    return features[sources].reshape(len(sources), len(offsets) * features.shape[1])


def transform(features: Matrix, matrix: Matrix) -> Matrix:
    """As `transform-feats`: a matrix with one more column than the features is affine."""
    matrix = matrix.astype(np.float32, copy=False)
    if matrix.shape[1] == features.shape[1]:
        return features @ matrix.T
    return features @ matrix[:, :-1].T + matrix[:, -1]
