"""Trained models. Each is only the path of a folder, laid out as Kaldi's own experiments are."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kaldi_bridge.folders import cached_by_file, read_json, require_files
from kaldi_bridge.install import SUMMARY
from kaldi_bridge.network import Component, forward, read_network
from kaldi_bridge.tables import ALL_ROWS, Matrix, checked_features, read_array, write_lines
from kaldi_bridge.transforms import normalize_speaker, splice, transform

PRIORS = "prior_counts"


@dataclass(frozen=True)
class _Trained:
    folder: Path

    @property
    def summary(self) -> dict[str, Any]:
        """What training reported: sizes, skipped utterances, and figures for each epoch."""
        return read_json(self.folder / SUMMARY)


@dataclass(frozen=True)
class GmmModel(_Trained):
    """A speaker-adaptive GMM on LDA+MLLT features."""

    def __post_init__(self) -> None:
        require_files(
            self.folder, "GMM", ("final.mdl", "final.alimdl", "final.mat", "splice_opts", "cmvn_opts")
        )

    @property
    def lang(self) -> Path:
        return self.folder / "language"

    @property
    def adapted(self) -> Path:
        """The training set's adapted features and alignments. Only network training reads them."""
        require_files(self.folder, "GMM for training networks", ("adapted",))
        return self.folder / "adapted"

    @property
    def dimension(self) -> int:
        """Of adapted features."""
        return len(_read_matrix(self.folder / "final.mat"))

    def project(self, utterances: Mapping[str, Matrix]) -> list[Matrix]:
        """One speaker's raw features, normalised, spliced and projected."""
        left, right = map(int, re.findall(r"\d+", (self.folder / "splice_opts").read_text()))
        offsets = range(-left, right + 1)
        matrix = _read_matrix(self.folder / "final.mat")
        raw = [checked_features(*item, matrix.shape[1] // len(offsets)) for item in utterances.items()]
        variance = "--norm-vars=true" in (self.folder / "cmvn_opts").read_text()
        return [transform(splice(features, offsets), matrix) for features in normalize_speaker(raw, variance)]

    def log_likelihoods(self, adapted: Matrix, rows: slice = ALL_ROWS) -> Matrix:
        from kaldi_bridge.mixtures import read_mixtures  # Numba is slow to import.

        return read_mixtures(self.folder / "final.mdl").log_likelihoods(adapted, rows)


@dataclass(frozen=True)
class _Network(_Trained):
    @property
    def dimension(self) -> int:
        return self.components[0].inputs

    @property
    def units(self) -> int:
        """Of its last hidden layer."""
        return [each for each in self.components if each.kind == "AffineTransform"][-1].inputs

    @property
    def components(self) -> Sequence[Component]:
        return read_network(self.folder / "final.feature_transform") + read_network(
            self.folder / "final.nnet"
        )


@dataclass(frozen=True)
class DnnModel(_Network):
    """An nnet1 acoustic model on a GMM's adapted features, after cross-entropy or sMBR training."""

    def __post_init__(self) -> None:
        require_files(self.folder, "DNN", ("final.nnet", "final.feature_transform", "final.mdl", PRIORS))

    def log_likelihoods(self, adapted: Matrix, rows: slice = ALL_ROWS) -> Matrix:
        return forward(self.components, adapted, rows) - _read_log_priors(self.folder / PRIORS)


def write_priors(folder: Path, counts: Matrix) -> None:
    # Half a frame more, so that a state that was never seen is rare rather than forbidden.
    write_lines(folder / PRIORS, [f"[ {' '.join(map(str, counts + 0.5))} ]"])


def forward_command(model: str, features: str) -> str:
    """Kaldi's program for `DnnModel.log_likelihoods`, where `model` is a link to the folder."""
    return (
        f"nnet-forward --use-gpu=no --no-softmax=true --feature-transform={model}/final.feature_transform "
        f"--class-frame-counts={model}/{PRIORS} {model}/final.nnet {features} ark:-"
    )


@dataclass(frozen=True)
class Autoencoder(_Network):
    """Maps adapted features of noisy speech to those of clean speech."""

    def __post_init__(self) -> None:
        require_files(self.folder, "autoencoder", ("final.nnet", "final.feature_transform"))

    def __call__(self, features: Mapping[str, Matrix]) -> dict[str, Matrix]:
        network = self.components
        checked = {name: checked_features(name, x, network[0].inputs) for name, x in features.items()}
        return {name: forward(network, x) if len(x) else x for name, x in checked.items()}


@cached_by_file
def _read_matrix(path: Path) -> Matrix:
    return read_array(path.read_bytes(), len(b"\0B"))[0].copy()


@cached_by_file
def _read_log_priors(path: Path) -> Matrix:
    counts = np.array(path.read_text().split()[1:-1], np.float64)
    return np.log(counts / counts.sum()).astype(np.float32)
