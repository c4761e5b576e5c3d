"""The confusions, deletions and insertions that rose most."""

import heapq
from collections.abc import Sequence

import numpy as np
import pandas as pd

from evalkit.measures.aligning import NO_WORD
from evalkit.results.why.transcripts import Mistakes, Transcripts, split_confusion

COLUMNS = ["kind", "said", "heard", "count", "against_count", "change"]
_MOST_OF_A_KIND = 100


def risen_words(
    ours: Sequence[Mistakes], theirs: Sequence[Mistakes], transcripts: Transcripts
) -> pd.DataFrame:
    if not ours:
        return pd.DataFrame(columns=COLUMNS)
    both = [*ours, *theirs]
    confusions, places = np.unique(np.concatenate([each.confusions for each in both]), return_inverse=True)
    counts, split = np.concatenate([each.counts for each in both]), sum(len(each.counts) for each in ours)
    now, before = (
        np.bincount(places[part], counts[part], len(confusions)).astype(int)
        for part in (np.s_[:split], np.s_[split:])
    )
    (said, heard), change, rows = split_confusion(confusions), now - before, []
    for kind, is_kind in {
        "substitution": (said != NO_WORD) & (heard != NO_WORD),
        "deletion": heard == NO_WORD,
        "insertion": said == NO_WORD,
    }.items():
        least = np.sort(change[is_kind])[-_MOST_OF_A_KIND:].min(initial=2**31)
        risen = np.flatnonzero(is_kind & (change >= max(1, least)))
        found = (
            (kind, *transcripts.spell(confusion), a, b, a - b)
            for confusion, a, b in zip(
                *(each[risen].tolist() for each in (confusions, now, before)), strict=True
            )
        )
        rows += heapq.nsmallest(_MOST_OF_A_KIND, found, key=lambda row: (-row[-1], row[1:3]))
    return pd.DataFrame(rows, columns=COLUMNS)
