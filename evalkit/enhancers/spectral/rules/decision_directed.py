"""The decision-directed rule, in both papers' forms."""

from typing import NamedTuple

from evalkit.enhancers.spectral.estimator import Bin
from evalkit.kernels.lanes import Lanes, fma, maximum


class DecisionDirected(NamedTuple):
    """You and Ma's (10) and (18), or with `by_previous_noise` Breithaupt and Martin's (3)."""

    alpha: float
    by_previous_noise: bool

    def a_priori_snr(
        self, at: Bin, memory: Lanes, scale: Lanes, previous_scale: Lanes, gamma: Lanes
    ) -> Lanes:
        past = memory * (previous_scale if self.by_previous_noise else scale)
        return fma(past, self.alpha, maximum(gamma - 1.0, 0.0) * (1 - self.alpha))
