"""The MMSE estimate of Laplacian speech in Gaussian noise (Martin 2005), for real and imaginary parts apart.

With t = |x|/√N and a = 1/√ξ, the posterior is two truncated Gaussians, at z = a + t and a − t, whose masses
go as erfcx(z). Weighing their means avoids the usual formula's overflow and cancellation.
"""

import math
from typing import NamedTuple

from evalkit.enhancers.spectral.estimator import Bin, squared
from evalkit.enhancers.spectral.stft import POWER_FLOOR
from evalkit.kernels.compiling import inlined
from evalkit.kernels.fft import Complex
from evalkit.kernels.lanes import Lanes, absolute, exp_minus, maximum, polynomial, sqrt, where

# (z + 3)(1/(√π erfcx z) − z) in powers of (z − 3)/(z + 3), good to 6e-7 for every z ≥ 0.
_TAIL_MEAN = (
    0.911261067, -0.622552954, 0.245101205, 0.00653375121, -0.0701914973, 0.0294675917,
    0.00996122575, -0.0118979992, 0.000644410156, 0.00216568932, -0.000492256847,
)  # fmt: skip


@inlined
def _tail(z: Lanes) -> tuple[Lanes, Lanes]:
    """For z ≥ 0: erfcx(z), and how far the mean of exp(−s²) over s > z lies beyond z."""
    inverse = 1.0 / (z + 3.0)
    mean = polynomial((z - 3.0) * inverse, _TAIL_MEAN) * inverse
    return (1 / math.sqrt(math.pi)) / (z + mean), mean


@inlined
def _posterior_mean(x: Lanes, a: Lanes) -> Lanes:
    t = absolute(x)
    far_mass, far_mean = _tail(a + t)
    near_mass, near_mean = _tail(absolute(a - t))
    # Past t = a, erfcx(−z) = 2 exp(z²) − erfcx(z), and everything is divided by exp(z²).
    excess = maximum(t - a, 0.0)
    scale = exp_minus(excess * excess)
    moment = (near_mass * near_mean - far_mass * far_mean) * scale + excess * 2.0
    mean = moment / (far_mass * scale + where(t > a, 2.0 - near_mass * scale, near_mass))
    return where(x > 0.0, mean, 0.0 - mean)


class Laplacian(NamedTuple):
    def estimate(self, at: Bin, noisy: Complex, xi: Lanes, gamma: Lanes) -> Complex:
        a = 1.0 / sqrt(xi)
        # This is √N, unless the rule has floored γ.
        unit = sqrt(maximum(squared(noisy), POWER_FLOOR) / gamma)
        return _posterior_mean(noisy[0] / unit, a) * unit, _posterior_mean(noisy[1] / unit, a) * unit
