"""The colour, marker and dash of each series. Marker and dash repeat what colour says."""

import math
from typing import Any

# Okabe and Ito's palette without its yellow, and Tol's indigo.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288")
_DASHES = (None, (4.4, 1.7), (1.1, 1.3))


def _polygon(corners: int, degrees: float, *radii: float) -> list[tuple[float, float]]:
    """With its first corner that far from the top. Several radii take turns."""
    angles = [math.radians(degrees + 360 * index / corners) for index in range(corners)]
    return [
        (
            round(radii[index % len(radii)] * math.sin(angle), 3),
            round(-radii[index % len(radii)] * math.cos(angle), 3),
        )
        for index, angle in enumerate(angles)
    ]


_CIRCLE = _polygon(24, 0, 1)
_MARKERS = (
    _polygon(4, 45, 1.3),
    _polygon(3, 0, 1.35),
    _polygon(4, 0, 1.35),
    _polygon(3, 180, 1.35),
    _polygon(3, 270, 1.35),
    _polygon(12, -15, 1.35, 1.35, 0.55),
    _polygon(3, 90, 1.35),
    _polygon(12, 30, 1.35, 1.35, 0.55),
    _polygon(5, 0, 1.15),
    _polygon(6, 0, 1.1),
    _polygon(10, 0, 1.5, 0.6),
)


def look_of(style: int) -> dict[str, Any]:
    """Lengths are in points, and a marker's in its radius."""
    if style < 0:
        return {"colour": "#b0b0b0", "fill": "#b0b0b0", "marker": [], "dash": None, "width": 3}
    if style == 0:
        return {"colour": "#000000", "fill": "#000000", "marker": _CIRCLE, "dash": None, "width": 1.6}
    lap, position = divmod(style - 1, len(_COLOURS))
    return {
        "colour": _COLOURS[position],
        "fill": "#ffffff" if lap % 2 else _COLOURS[position],
        "marker": _MARKERS[(style - 1) % len(_MARKERS)],
        "dash": _DASHES[lap % len(_DASHES)],
        "width": 1.1,
    }
