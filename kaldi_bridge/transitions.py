"""What the numbers in an alignment mean: pdfs, HMM states, phones and word times."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kaldi_bridge.folders import cached_by_file
from kaldi_bridge.runner import Runner
from kaldi_bridge.tables import Integers, integer_table, key_of, read_integers

FRAME_SECONDS = 0.01


@dataclass(frozen=True)
class Word:
    text: str
    start: float | None = None
    """Seconds from the start of the utterance, at 100 frames a second."""
    duration: float | None = None


@dataclass(frozen=True)
class Transitions:
    """Each array is indexed by transition id."""

    phones: Integers
    states: Integers
    pdfs: Integers


@cached_by_file
def read_transitions(path: Path) -> Transitions:
    return parse_transitions(path.read_bytes())


def parse_transitions(data: bytes) -> Transitions:
    """From a binary model. Ids count through its (phone, state, pdf) triples and each state's arcs."""
    position = data.index(b"<Topology> ") + len(b"<Topology> ")

    def integers(count: int, stride: int = 5) -> Integers:
        nonlocal position
        values: Integers = np.ndarray(count, "<i4", data, position + stride - 4, (stride,))
        position += count * stride
        return values

    integers(integers(1)[0], stride=4)
    entry_of_phone = integers(integers(1)[0], stride=4)
    arcs: list[list[int]] = []
    for _ in range(integers(1)[0]):
        arcs.append([])
        for _ in range(integers(1)[0]):
            arcs[-1].append(int(integers(2)[1]))
            integers(2 * arcs[-1][-1])
    position = data.index(b"<Triples> ", position) + len(b"<Triples> ")
    triples = integers(3 * integers(1)[0]).reshape(-1, 3)
    entries = entry_of_phone.tolist()
    counts = [arcs[entries[phone]][state] for phone, state, _ in triples.tolist()]
    return Transitions(*np.vstack([[0, 0, 0], np.repeat(triples, counts, axis=0)]).T)


def transition_count(runner: Runner) -> int:
    """Of the model that is linked as `model`, of any kind."""
    sizes = runner.run("sizes", "am-info model/final.mdl").decode()
    return int(re.findall(r"transition-ids (\d+)", sizes)[0])


def time_words(
    runner: Runner,
    boundaries: Path,
    words: Mapping[str, Sequence[str]],
    alignments: Mapping[str, Integers],
    frame_seconds: float = FRAME_SECONDS,
) -> dict[str, tuple[Word, ...]]:
    """Times for the words of each path, from a `word_boundary.int` and the model linked as `model`."""
    kinds = {int(phone): kind for phone, kind in map(str.split, boundaries.read_text().splitlines())}
    command = "ali-to-phones --write-lengths model/final.mdl ark:- ark,t:-"
    timed = {}
    names = list(alignments)
    table = integer_table({key_of(number): alignments[name] for number, name in enumerate(names)})
    for key, row in read_integers(runner.run("phones", command, stdin=table, may_skip_all=True)).items():
        name = names[int(key)]
        spans: list[list[int]] = []
        frame = 0
        for phone, length in row.reshape(-1, 2).tolist():
            if kinds[phone] in ("begin", "singleton"):
                spans.append([frame, 0])
            if kinds[phone] != "nonword":
                spans[-1][1] += length
            frame += length
        # A path that ends short of a final state may name a word whose phones have not begun.
        spans += [[frame, 0]] * (len(words[name]) - len(spans))
        timed[name] = tuple(
            Word(text, round(start * frame_seconds, 4), round(length * frame_seconds, 4))
            for text, (start, length) in zip(words[name], spans, strict=False)
        )
    return timed
