"""Model sizes for an amount of training speech."""

from collections.abc import Mapping
from typing import Any

from evalkit.config.models import Models
from evalkit.config.presets import merge
from evalkit.schema import parse
from kaldi_bridge.data import FRAMES_AN_HOUR

_ANCHOR_HOURS = 3.5
_LEAST_FRAMES_A_GAUSSIAN = 70


def sized_models(settings: Mapping[str, Any], hours: float) -> Models:
    """The `models` config. If it is `sized`, each size that it does not state follows from `hours`."""
    return parse(Models, merge(_sizes(hours), settings) if settings.get("sized") else settings, "models")


def _sizes(hours: float) -> dict[str, Any]:
    """Power laws that pass near the sizes of Kaldi's LibriSpeech recipes, from 5 to 960 hours."""
    scale = hours / _ANCHOR_HOURS
    gaussians = max(300, min(18_000 * scale**0.38, hours * FRAMES_AN_HOUR / _LEAST_FRAMES_A_GAUSSIAN))
    leaves = max(120, min(2000 * scale**0.23, gaussians / 5))

    def stage(leaf_share: float, gaussian_share: float, iterations: int) -> dict[str, int]:
        sizes = {"leaves": _rounded(leaves * leaf_share), "gaussians": _rounded(gaussians * gaussian_share)}
        return sizes | {"iterations": iterations}

    return {
        "gmm": {
            "mono": {
                "gaussians": _rounded(min(1000, gaussians / 2)),
                "iterations": 20,
                "utterances": _rounded(max(300, 300 * scale**0.5)),
            },
            "deltas": [stage(0.75, 0.5, 15) | {"utterances": _rounded(max(5000, 2000 * scale**0.5))}],
            "lda": stage(1, 0.75, 24),
            "sat": stage(1, 1, 30),
        },
        "dnn": {
            "layers": 4,
            "units": 64 * round(max(2, 10 * scale ** (0.08 if scale > 1 else 0.3))),
            "max_epochs": round(min(12, max(2, 5 * scale**-0.35))),
        },
        # A sample of a large set, since its lattices are dear.
        "smbr": {"hours": max(5, _rounded(5 * scale**0.5))},
    }


def _rounded(size: float) -> int:
    """To two digits, so that the sizes read well."""
    return int(float(f"{size:.2g}"))
