"""What the autoencoder learns from: the fMLLR features of the same utterances, noisy and clean."""

import functools
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from evalkit.corpora.records import Utterance
from evalkit.recognizers.kaldi import Adaptation
from evalkit.recognizers.protocol import Speech
from evalkit.recognizers.scratch import scratch_folder
from evalkit.samples import Features
from evalkit.training.speech import TrainingSpeech

Pair = tuple[str, Features, Features]
_GROUPS_AT_ONCE = 16


def feature_pairs(adaptation: Adaptation, noisy: TrainingSpeech, jobs: int) -> Iterator[Pair]:
    """Each group is adapted on its own and without transcripts, as a speaker in a test cell is."""
    pairs_of = functools.partial(_pairs, adaptation, noisy)
    with ThreadPoolExecutor(jobs) as pool:
        for pairs in pool.map(pairs_of, noisy.groups, buffersize=_GROUPS_AT_ONCE * jobs):
            yield from pairs


def _pairs(adaptation: Adaptation, noisy: TrainingSpeech, group: Sequence[Utterance]) -> list[Pair]:
    rate, speakers = noisy.mixers[0].rate, {each.id: each.speaker for each in group}
    with scratch_folder() as scratch:
        inputs = adaptation(Speech(rate, {each.id: noisy.samples(each) for each in group}, speakers, scratch))
        targets = adaptation(
            Speech(rate, {each.id: each.audio.load(rate) for each in group}, speakers, scratch)
        )
    return [(each.speaker, inputs[each.id], targets[each.id]) for each in group]
