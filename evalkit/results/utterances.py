"""The rows of each utterance, read from the runs' folders when they are asked for."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from evalkit.results.columns import COUNTS
from evalkit.results.records import Run
from evalkit.results.rows import Row
from evalkit.results.store import read_all_cells, require_unchanged


@dataclass(frozen=True)
class UtteranceBlocks:
    """The columns of `Results.utterances`, as lists or single values, for a cell and recogniser at a time."""

    runs: Mapping[Path, Run]
    shared: Mapping[tuple[object, ...], Row]
    """The single values, by entry, test set, condition and recogniser."""

    def __iter__(self) -> Iterator[Row]:
        numbers = {folder: number for number, folder in enumerate(self.runs)}
        for folder, run in self.runs.items():
            require_unchanged(folder, run)
        for folder, _, cell in read_all_cells(self.runs):
            entry = numbers[folder], cell.enhancer.name, cell.enhancer.noise_estimate
            for name in cell.recognitions or [None]:
                # A row that several runs share comes from one of them.
                if shared := self.shared.get((entry, cell.test_set, cell.condition, name)):
                    block = shared | {
                        "utterance": cell.utterances,
                        "speaker": cell.speakers,
                        "reference": cell.references,
                    }
                    if name:
                        found = cell.recognitions[name]
                        block |= {count: getattr(found, count) for count in COUNTS}
                        block |= {
                            "hypothesis": found.hypotheses,
                            "missing": [text is None for text in found.hypotheses],
                        }
                    yield cell.measures | {f"by_{key}": own for key, own in cell.groups.items()} | block
