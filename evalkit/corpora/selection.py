"""Choose what to test on: a sample, some speakers, a development set or folds."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial

from evalkit.corpora.language import transcripts
from evalkit.corpora.records import Corpus, TestSet, TrainingSet, Utterance
from evalkit.errors import EvalkitError, abridge
from evalkit.storage.digests import digest

_LENT_SHARE = 0.1
_MOST_LENT = 40
_SECONDS_TO_ADAPT = 60.0


def sample(test_set: TestSet, limit: int | None, seed: int) -> TestSet:
    """`limit` utterances, spread evenly over speakers. A larger limit keeps those of a smaller one.

    Ready mixes keep the sampled clean utterances, and get at least one each where they divide the clean
    speech among them, as Aurora-2's noises do. A mix without clean versions keeps `limit` of its own.
    """
    if limit is None:
        return test_set
    if limit < 1:
        raise EvalkitError(f"limit must be at least 1, not {limit}.")
    first_mix = {
        u.id: n for n, mix in reversed(list(enumerate(test_set.ready_mixes))) for u in mix.utterances
    }
    parts = defaultdict(list)
    for utterance in test_set.utterances:
        parts[first_mix.get(utterance.id)].append(utterance)
    order = _in_turn(_spread(part, seed) for part in parts.values())
    chosen = set(itertools.islice(order, max(limit, len(parts))))
    clean = {utterance.id for utterance in test_set.utterances}
    mixes = []
    for mix in test_set.ready_mixes:
        ids = {utterance.id for utterance in mix.utterances}
        kept = chosen if ids <= clean and ids & chosen else set(_spread(mix.utterances, seed)[:limit])
        mixes.append(replace(mix, utterances=[u for u in mix.utterances if u.id in kept]))
        chosen = chosen | (kept & clean)
    return replace(test_set, utterances=[u for u in test_set.utterances if u.id in chosen], ready_mixes=mixes)


def sample_of_mixes(test_set: TestSet, limit: int | None, seed: int) -> TestSet:
    """As `sample`, but over all ready mixes together, so that some may be left empty."""
    if limit is None:
        return test_set
    chosen = set(_spread(list({u.id: u for u in test_set.all_utterances()}.values()), seed)[:limit])
    mixes = [
        replace(mix, utterances=[u for u in mix.utterances if u.id in chosen]) for mix in test_set.ready_mixes
    ]
    return replace(test_set, utterances=[u for u in test_set.utterances if u.id in chosen], ready_mixes=mixes)


def with_context(sampled: TestSet, whole: TestSet, seed: int) -> TestSet:
    """The sample with enough other speech of its speakers that recognisers adapt as in the whole set."""
    if sampled is whole:
        return whole
    mixes = [
        replace(part, context=_context(part.utterances, mix.utterances, seed))
        for part, mix in zip(sampled.ready_mixes, whole.ready_mixes, strict=True)
    ]
    # An oracle needs the clean versions of the mixes' context too.
    ids = {u.id for u in _context(sampled.utterances, whole.utterances, seed)}
    ids |= {u.id for mix in mixes for u in mix.context} - {u.id for u in sampled.utterances}
    return replace(sampled, ready_mixes=mixes, context=[u for u in whole.utterances if u.id in ids])


def _context(sampled: Sequence[Utterance], whole: Sequence[Utterance], seed: int) -> list[Utterance]:
    scored, speakers = {u.id for u in sampled}, {u.speaker for u in sampled}
    added = set()
    for spoken in _shuffled_by_speaker([u for u in whole if u.speaker in speakers], seed):
        seconds = 0.0
        for utterance in sorted(spoken, key=lambda u: u.id not in scored) if len(spoken) > 1 else ():
            if seconds >= _SECONDS_TO_ADAPT:
                break
            seconds += utterance.audio.seconds()
            added.add(utterance.id)
    return [u for u in whole if u.id in added and u.id not in scored]


def _spread(utterances: Sequence[Utterance], seed: int) -> list[str]:
    """Ids in an order that takes one from each speaker in turn."""
    return [utterance.id for utterance in _in_turn(_shuffled_by_speaker(utterances, seed))]


def _shuffled_by_speaker(utterances: Sequence[Utterance], seed: int) -> list[list[Utterance]]:
    by_speaker = defaultdict(list)
    for utterance in sorted(utterances, key=lambda utterance: digest("sample", seed, utterance.id)):
        by_speaker[utterance.speaker].append(utterance)
    return list(by_speaker.values())


def _in_turn[T](groups: Iterable[Sequence[T]]) -> Iterator[T]:
    ranked = [(rank, item) for group in groups for rank, item in enumerate(group)]
    return (item for _, item in sorted(ranked, key=lambda pair: pair[0]))


def lend_speakers(corpus: Corpus) -> Corpus:
    """The corpus with a fixed tenth of its training speakers (at most 40) as the only test set, "dev"."""
    training = _training(corpus, "A development set")
    speakers = _shuffled_speakers(training.utterances)
    if len(speakers) < 2:
        raise EvalkitError(f"{corpus.title} has one training speaker, and so none to lend for development.")
    lent = speakers[: min(math.ceil(_LENT_SHARE * len(speakers)), _MOST_LENT)]
    note = f"The set dev is {len(lent)} of the {len(speakers)} training speakers, left out of training"
    return _hold_out(corpus, training, lent, "dev", note)


def fold(corpus: Corpus, index: int, count: int) -> Corpus:
    """Fold `index` (from 0) of `count`, by speaker over the training and test speech together."""
    if count < 2 or not 0 <= index < count:
        raise EvalkitError(
            f"There is no fold {index} of {count}: folds count from 0, and there are at least 2."
        )
    if any(test_set.ready_mixes or test_set.hub5 for test_set in corpus.test_sets):
        raise EvalkitError(
            f"{corpus.title} cannot be split into folds: its test sets are unlike its training set."
        )
    training = _training(corpus, "Cross-validation")
    pooled = {utterance.id: utterance for utterance in training.utterances}
    added = []
    for test_set in corpus.test_sets:
        for utterance in test_set.utterances:
            if utterance.id in pooled:
                utterance = replace(utterance, id=f"{utterance.id}-{test_set.name}")
            pooled[utterance.id] = utterance
            added.append(utterance)
    training = replace(
        training,
        utterances=[pooled[key] for key in sorted(pooled)],
        lm_text=training.lm_text and partial(_extended, training.lm_text, added),
    )
    speakers = _shuffled_speakers(training.utterances)
    if len(speakers) < count:
        raise EvalkitError(f"{corpus.title} has {len(speakers)} speakers, too few for {count} folds.")
    note = f"Fold {index + 1} of {count} replaces the usual split. Of {len(speakers)} speakers it tests on"
    return _hold_out(corpus, training, speakers[index::count], f"fold{index + 1}", note)


def cross_validation(corpus: Corpus, count: int) -> Corpus:
    """Every speaker as the test set "all", with training speech for each fold of them."""
    parts = [fold(corpus, index, count) for index in range(count)]
    spoken = [part.test_sets[0].utterances for part in parts]
    speakers = [frozenset(utterance.speaker for utterance in each) for each in spoken]
    note = (
        f"All {sum(map(len, speakers))} training and test speakers are tested, in {count} folds. "
        "Whatever the run trained, it trained for each fold on the other folds' speakers."
    )
    return replace(
        corpus,
        test_sets=[TestSet("all", sorted(itertools.chain(*spoken), key=lambda utterance: utterance.id))],
        load_training=None,
        folds=[(held, part.load_training) for held, part in zip(speakers, parts, strict=True)],
        notes=[*corpus.notes, note],
    )


def of_speakers(test_set: TestSet, patterns: Sequence[str]) -> TestSet:
    """The speakers whose names match any of the shell-style patterns."""

    def kept(utterances: Sequence[Utterance]) -> list[Utterance]:
        return [u for u in utterances if any(fnmatchcase(u.speaker, pattern) for pattern in patterns)]

    if not kept(test_set.all_utterances()):
        names = abridge(sorted({utterance.speaker for utterance in test_set.all_utterances()}))
        raise EvalkitError(f"speakers matches nobody in test set {test_set.name}, which has {names}.")
    mixes = [replace(mix, utterances=kept(mix.utterances)) for mix in test_set.ready_mixes]
    return replace(
        test_set, utterances=kept(test_set.utterances), ready_mixes=[mix for mix in mixes if mix.utterances]
    )


def _training(corpus: Corpus, purpose: str) -> TrainingSet:
    if corpus.load_training is None:
        raise EvalkitError(f"{purpose} needs training speech, and {corpus.title} has none. Set corpus.train.")
    return corpus.load_training()


def _shuffled_speakers(utterances: Sequence[Utterance]) -> list[str]:
    return sorted({u.speaker for u in utterances}, key=lambda speaker: digest("speaker order", speaker))


def _hold_out(corpus: Corpus, training: TrainingSet, speakers: Sequence[str], name: str, note: str) -> Corpus:
    held = set(speakers)
    test = [utterance for utterance in training.utterances if utterance.speaker in held]
    kept = [utterance for utterance in training.utterances if utterance.speaker not in held]
    rest = replace(
        training,
        utterances=kept,
        multi_condition=[
            utterance for utterance in training.multi_condition if utterance.speaker not in held
        ],
        lm_text=training.lm_text and partial(_without, training.lm_text, test, kept),
        rescore_text=training.rescore_text and partial(_without, training.rescore_text, test, kept),
    )
    spoken = [replace(u, text=" ".join(w for w in u.text.split() if w not in rest.noise_words)) for u in test]
    return replace(
        corpus,
        test_sets=[TestSet(name, spoken)],
        load_training=partial(replace, rest),
        notes=[*corpus.notes, f"{note}: {abridge(sorted(held), 20)}."],
    )


def _extended(sentences: Callable[[], Iterable[str]], added: Sequence[Utterance]) -> Iterator[str]:
    return itertools.chain(sentences(), transcripts(added))


def _without(
    sentences: Callable[[], Iterable[str]], test: Sequence[Utterance], kept: Sequence[Utterance]
) -> Iterator[str]:
    """Drop the test transcripts. One such as "yes" stays as often as the remaining speakers said it."""
    tested = {text.lower() for text in transcripts(test)}
    allowed = Counter(text.lower() for text in transcripts(kept))
    for sentence in sentences():
        if (key := sentence.lower()) in tested:
            allowed[key] -= 1
            if allowed[key] < 0:
                continue
        yield sentence
