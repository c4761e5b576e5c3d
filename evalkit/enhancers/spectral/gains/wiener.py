"""The Wiener gain."""

from evalkit.kernels.compiling import inlined

XI_FLOOR_DB = -5.0


@inlined
def gain(xi: float, gamma: float) -> float:
    """ξ/(1 + ξ): You and Ma's (3)."""
    return xi / (1.0 + xi)
