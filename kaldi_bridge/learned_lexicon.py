"""Probabilities of pronunciations, and of pauses around them, from the training alignments.

This is the method of Chen, Xu, Wu, Povey and Khudanpur, "Pronunciation and silence probability modeling for
ASR" (Interspeech 2015), with the smoothing of Kaldi's recipes.
"""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kaldi_bridge.lang import ENTRIES, write_decoding_lexicon
from kaldi_bridge.runner import Runner
from kaldi_bridge.tables import read_integers

_SMOOTHING = 2
_LEAST_CHANCE = 0.01
_SILENCE = 1


class Said(NamedTuple):
    """A word's number, and the phones that it was said with."""

    word: int
    phones: tuple[int, ...]


START, END = Said(-1, ()), Said(-2, ())
type Junction = tuple[Said, bool, Said]
"""Two words in a row, and whether there was a pause between them."""


@dataclass(frozen=True)
class Pauses:
    overall: float
    after: Mapping[Said, float]
    """The probability of a pause after each word that was seen."""
    before: Mapping[tuple[bool, Said], float]
    """How much likelier a pause, or none, is before a word than its predecessors alone suggest."""

    @classmethod
    def estimate(cls, counts: Mapping[Junction, int]) -> Pauses:
        following: Counter[tuple[Said, bool]] = Counter()
        for (first, paused, _), count in counts.items():
            following[first, paused] += count
        overall = _bounded(sum(n for (_, paused), n in following.items() if paused) / following.total())
        after = {
            word: _bounded(
                (following[word, True] + _SMOOTHING * overall)
                / (following[word, True] + following[word, False] + _SMOOTHING)
            )
            for word, _ in following
        }
        seen: dict[tuple[bool, Said], float] = defaultdict(lambda: _SMOOTHING)
        expected = seen.copy()
        for (first, paused, second), count in counts.items():
            seen[paused, second] += count
            expected[True, second] += count * after[first]
            expected[False, second] += count * (1 - after[first])
        return cls(overall, after, {key: seen[key] / expected[key] for key in expected})


def learn_lexicon(runner: Runner, shards: Sequence[int]) -> None:
    """Rewrite `language/L_disambig.fst` from `final.mdl` and the alignments in `adapted`."""
    lang, counts = runner.folder / "language", Counter[Junction]()
    places = dict(map(str.split, (lang / "phones/word_boundary.int").read_text().splitlines()))
    last_phones = {int(phone) for phone, place in places.items() if place in ("end", "singleton")}
    for shard in shards:
        texts = read_integers((runner.folder / f"adapted/{shard}.text").read_bytes())
        phones = runner.run("phones", f"ali-to-phones final.mdl ark:adapted/{shard}.ali ark,t:-")
        for key, row in read_integers(phones).items():
            counts.update(junctions(texts[key].tolist(), row.tolist(), last_phones))
    marks = list(map(int, (lang / "phones/disambig.int").read_text().split()))
    entries = [
        (Said(int(word), tuple(map(int, phones))), math.exp(-float(cost)))
        for cost, word, *phones in map(str.split, (lang / ENTRIES).read_text().splitlines())
    ]
    write_decoding_lexicon(runner, "language", _arcs(entries, counts, marks))


def junctions(words: Sequence[int], phones: Iterable[int], last_phones: set[int]) -> Iterator[Junction]:
    """Of one utterance, from its start to its end."""
    previous, paused, remaining = START, False, iter(words)
    pending: list[int] = []
    for phone in phones:
        if phone == _SILENCE:
            paused = True
            continue
        pending.append(phone)
        if phone in last_phones:
            said = Said(next(remaining), tuple(pending))
            yield previous, paused, said
            previous, paused, pending = said, False, []
    yield previous, paused, END


def _arcs(
    entries: Sequence[tuple[Said, float]], counts: Mapping[Junction, int], marks: Sequence[int]
) -> Iterator[str]:
    """`entries` have their prior weights, and homophones end in one of the disambiguation `marks`."""
    pauses, uses = Pauses.estimate(counts), Counter[Said]()
    for (_, _, said), count in counts.items():
        uses[said] += count
    plain = [Said(word, tuple(each for each in way if each < marks[0])) for (word, way), _ in entries]
    weights = [uses[said] + prior for said, (_, prior) in zip(plain, entries, strict=True)]
    likeliest: dict[int, float] = defaultdict(float)
    for said, weight in zip(plain, weights, strict=True):
        likeliest[said.word] = max(likeliest[said.word], weight)
    state_after, fresh = {False: 1, True: 2}, itertools.count(3)

    def exits(source: int, said: Said) -> Iterator[str]:
        chance = pauses.after.get(said, pauses.overall)
        yield f"{source} {state_after[False]} {marks[-1]} 0 {-math.log1p(-chance)}"
        yield f"{source} {state_after[True]} {_SILENCE} 0 {-math.log(chance)}"

    yield from exits(0, START)
    for ((word, way), _), said, weight in zip(entries, plain, weights, strict=True):
        states = [next(fresh) for _ in way]
        for paused, source in state_after.items():
            factor = weight / likeliest[word] * pauses.before.get((paused, said), 1)
            yield f"{source} {states[0]} {way[0]} {word} {-math.log(factor)}"
        yield from (f"{states[n - 1]} {states[n]} {way[n]} 0" for n in range(1, len(way)))
        yield from exits(states[-1], said)
    for paused, state in state_after.items():
        yield f"{state} {-math.log(pauses.before.get((paused, END), 1))}"


def _bounded(chance: float) -> float:
    return min(max(chance, _LEAST_CHANCE), 1 - _LEAST_CHANCE)
