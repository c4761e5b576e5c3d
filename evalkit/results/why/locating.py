"""The speakers or lengths with which a change lies."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evalkit.results.why import pockets
from evalkit.results.why.pairing import Pairing
from evalkit.results.why.pockets import Pocket


class Where(NamedTuple):
    """A part of the speech that holds most of the added errors."""

    by: Literal["speaker", "length"]
    pocket: Pocket
    cases: NDArray[np.bool]


class Locator:
    def __init__(self, pairing: Pairing) -> None:
        self._pairing, seconds = pairing, pairing.seconds
        sizes = pairing.words[1] if seconds is None else seconds.astype(float).round(1)
        self._unit = f"{pairing.pairs[0].ours.unit}s" if seconds is None else "s"
        cuts = np.quantile(sizes, [0.25, 0.5, 0.75], method="lower")
        found, quarters = np.unique(np.searchsorted(cuts, sizes), return_inverse=True)
        self.quarters = quarters.astype(np.int8)
        """Of each case, by its length. Equal lengths may leave fewer than four."""
        self._edges = [
            (sizes[quarters == each].min(), sizes[quarters == each].max()) for each in range(len(found))
        ]

    def length_range(self, quarters: Sequence[int]) -> str:
        low, high = self._edges[min(quarters)][0], self._edges[max(quarters)][1]
        return f"{low:g}–{high:g} {self._unit}" if low < high else f"{low:g} {self._unit}"

    def find(self, added: NDArray[Any], sizes: NDArray[Any]) -> Where | None:
        """For each case's change and size: speakers or lengths, whichever stand out more."""
        pairing, found = self._pairing, {}
        sums = pairing.by_utterance(added), pairing.by_utterance(sizes)
        kinds: dict[Any, Any] = {"length": (pockets.at_an_end, self.quarters)}
        if pairing.speakers:
            kinds["speaker"] = pockets.among_groups, pairing.speakers.numbers
        for by, (find, groups) in kinds.items():
            of_utterances = np.zeros(len(sums[0]), int)
            of_utterances[pairing.utterances.numbers] = groups
            if pocket := find(*sums, of_utterances):
                found[pocket.strength] = Where(by, pocket, np.isin(groups, pocket.groups))
        return found[max(found)] if found else None
