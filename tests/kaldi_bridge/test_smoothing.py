import shutil
import subprocess

import numpy as np
import pytest

from kaldi_bridge.mixtures import parse_mixtures
from kaldi_bridge.smoothing import smooth_variances
from kaldi_bridge.transitions import parse_transitions
from tests.stored.pins import HERE


def test_variances_move_by_their_frames_and_kaldi_finds_the_same_constants(kaldi, tmp_path):
    model = tmp_path / "final.mdl"
    shutil.copyfile(next(HERE.glob("format1/models/gmm-*/final.mdl")), model)
    before, pdfs = parse_mixtures(model.read_bytes()), parse_transitions(model.read_bytes()).pdfs
    seen = int(np.diff(before.starts).argmax())
    (tmp_path / "1.ali").write_text(f"u {f'{1 + np.argmax(pdfs[1:] == seen)} ' * 200}\n")
    smooth_variances(model, [tmp_path / "1.ali"], 25)
    after, own = parse_mixtures(model.read_bytes()), slice(*before.starts[seen : seen + 2])
    (shares, means, variances), found = (
        [each[own] for each in part.parameters()] for part in (before, after)
    )
    kept = (200 * shares / (200 * shares + 25))[:, None]
    expected = kept * variances + (1 - kept) * np.average(variances, axis=0, weights=shares)
    assert not np.allclose(expected, variances, rtol=0.05)
    for ours, theirs in zip(found, (shares, means, expected), strict=True):
        assert ours == pytest.approx(theirs, rel=1e-3)
    copied = subprocess.run([kaldi.program("gmm-copy"), model, "-"], capture_output=True, check=True).stdout
    assert parse_mixtures(copied).weights == pytest.approx(after.weights, rel=1e-4)
