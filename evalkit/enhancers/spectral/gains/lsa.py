"""Ephraim and Malah's log-spectral amplitude gain."""

from evalkit.kernels.compiling import inlined
from evalkit.kernels.lanes import Lanes, fma, minimum, sqrt

XI_FLOOR_DB = -20.0

# A minimax fit to (v·exp(E1(v)) − v)^(−1/4). It gives the LSA gain to 1.3e-7 for every v.
_EXCESS = (1.15523522, 0.225576958, 0.0379445652, 0.00198053282, 0.000174194849, 1.41854559e-05)
_NO_EXCESS_BEYOND = 32.0


@inlined
def squared_gain(xi: Lanes, gamma: Lanes) -> Lanes:
    wiener = xi / (1.0 + xi)
    v, c = minimum(wiener * gamma, _NO_EXCESS_BEYOND), _EXCESS
    # Estrin's scheme: this is the hottest loop, and the CPU waits on each step of Horner's.
    root = fma(fma(fma(v, c[5], c[4]), v * v, fma(v, c[3], c[2])), v * v, fma(v, c[1], c[0]))
    square = root * root
    return fma(wiener, wiener, wiener / (square * gamma * square))


@inlined
def gain(xi: float, gamma: float) -> float:
    """ξ/(1 + ξ) · exp(E₁(v)/2), with v = γξ/(1 + ξ): You and Ma's (4)."""
    return sqrt(squared_gain(xi, gamma))
