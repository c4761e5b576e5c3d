"""Find a part of the speech that holds most of a system's added errors, beyond chance.

A pocket adds errors at least three times as fast as the rest, adds at least as many in all, and passes two
tests over utterances: against the rest, and against no change. See docs/why.md.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from evalkit.measures.aligning import Numbers
from evalkit.measures.significance import ALPHA

type Floats = NDArray[np.floating]

_LEAST_RATIO, _FEWEST_UTTERANCES = 3, 3
_STRICT_ALPHA = 0.01
"""Against the rest, shared among the groups. Several kinds of group are tried for each system."""


class Pocket(NamedTuple):
    groups: list[int]
    added: int
    """Errors, less those removed."""
    added_elsewhere: int
    word_share: float
    strength: float
    """Its distance from the rest, in standard errors."""


def among_groups(added: Floats, words: Floats, groups: Numbers) -> Pocket | None:
    """Of any groups, such as speakers. The arguments have an entry for each utterance."""
    sums = _sums(added, words, groups)
    total = sums.sum(axis=0)
    chosen = np.flatnonzero(_stands_out(sums, total)[0])
    return _pocket(chosen[np.argsort(-sums[chosen, _ADDED], kind="stable")].tolist(), sums)


def at_an_end(added: Floats, words: Floats, groups: Numbers) -> Pocket | None:
    """Of one or two groups at either end of their order, such as the longest utterances."""
    sums = _sums(added, words, groups)
    order = list(range(len(sums)))
    ends = [end for size in (1, 2) if 2 * size <= len(order) for end in (order[:size], order[-size:])]
    if not ends:
        return None
    passes, _ = _stands_out(np.array([sums[end].sum(axis=0) for end in ends]), sums.sum(axis=0))
    return strongest([_pocket(end, sums) for end, passed in zip(ends, passes, strict=True) if passed])


def strongest(pockets: Sequence[Pocket | None]) -> Pocket | None:
    return max(filter(None, pockets), key=lambda each: each.strength, default=None)


_COUNT, _ADDED, _WORDS, _CHANGED, _SQUARES, _PRODUCTS, _WORD_SQUARES = range(7)


def _sums(added: Floats, words: Floats, groups: Numbers) -> Floats:
    terms = (words > 0, added, words, np.abs(added), added * added, added * words, words * words)
    return np.column_stack([np.bincount(groups, term) for term in terms])


def _pocket(groups: list[int], sums: Floats) -> Pocket | None:
    own, total = sums[groups].sum(axis=0), sums.sum(axis=0)
    added, elsewhere = round(own[_ADDED]), round(total[_ADDED] - own[_ADDED])
    if not groups or added < elsewhere or own[_WORDS] >= total[_WORDS]:
        return None
    strength = _stands_out(own[None], total)[1][0]
    return Pocket(groups, added, elsewhere, float(own[_WORDS] / total[_WORDS]), float(strength))


@np.errstate(divide="ignore", invalid="ignore")
def _stands_out(sums: Floats, total: Floats) -> tuple[NDArray[np.bool], Floats]:
    rest = total - sums
    rate, rest_rate = sums[:, _ADDED] / sums[:, _WORDS], rest[:, _ADDED] / rest[:, _WORDS]
    # If the group were like the rest, its utterances would scatter as all do.
    scatter = _scatter(total[None]) / total[_WORDS]
    strength = (rate - rest_rate) / np.sqrt(scatter * (1 / sums[:, _WORDS] + 1 / rest[:, _WORDS]))
    own = sums[:, _ADDED] / np.sqrt(_scatter(sums))
    passes = (
        (sums[:, _COUNT] >= _FEWEST_UTTERANCES)
        & (rate >= _LEAST_RATIO * rest_rate)
        & (special.ndtr(-strength) * len(sums) < _STRICT_ALPHA)
        & (special.stdtr(sums[:, _COUNT] - 1, -own) < ALPHA / 2)
    )
    return passes, strength


def _scatter(sums: Floats) -> Floats:
    """The variance of a group's added errors, from its utterances. It is at least McNemar's."""
    rate, count = sums[:, _ADDED] / sums[:, _WORDS], sums[:, _COUNT]
    residual = sums[:, _SQUARES] - 2 * rate * sums[:, _PRODUCTS] + rate**2 * sums[:, _WORD_SQUARES]
    return np.maximum(residual * count / (count - 1), sums[:, _CHANGED])
