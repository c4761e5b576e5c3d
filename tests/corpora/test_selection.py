from collections import Counter
from dataclasses import replace
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from evalkit.audio.source import AudioSource
from evalkit.corpora.records import Corpus, ReadyMix, TestSet, TrainingSet, Utterance
from evalkit.corpora.selection import fold, lend_speakers, sample, with_context
from tests.corpora.samples import refusal


def speech(counts, prefix="s"):
    return [
        Utterance(
            f"{s}-{n}", f"{prefix}{s}", f"{prefix}{s} said {n}" if n else "yes", AudioSource(Path("a.wav"))
        )
        for s, count in enumerate(counts)
        for n in range(count)
    ]


def corpus():
    spoken = speech([2] * 12)
    training = TrainingSet(spoken, lm_text=lambda: [u.text.upper() for u in spoken] + ["other text"])
    return Corpus("toy", "Toy", [TestSet("test", speech([2] * 3, "t"))], lambda: training)


def ids(utterances):
    return [utterance.id for utterance in utterances]


@given(st.lists(st.integers(1, 6), min_size=1, max_size=6), st.integers(1, 30), st.integers(0, 9))
def test_samples_are_even_nested_and_the_same_in_every_mix(counts, limit, seed):
    clean = speech(counts)
    whole = TestSet("t", clean, [ReadyMix("car", 0, clean), ReadyMix("bus", 5, clean)])
    few = sample(whole, limit, seed)
    assert len(few.utterances) == min(limit, len(clean))
    assert set(few.utterances) <= set(sample(whole, limit + 1, seed).utterances)
    assert all(ids(mix.utterances) == ids(few.utterances) for mix in few.ready_mixes)
    unreferenced = sample(replace(whole, utterances=[]), limit, seed)
    assert all(ids(mix.utterances) == ids(few.utterances) for mix in unreferenced.ready_mixes)
    taken = Counter(utterance.speaker for utterance in few.utterances)
    assert all(taken[f"s{s}"] >= min(count, max(taken.values()) - 1) for s, count in enumerate(counts))


def test_the_seed_picks_the_sample():
    whole = TestSet("t", speech([9] * 9))
    assert sample(whole, 9, 1) == sample(whole, 9, 1) != sample(whole, 9, 2)


def test_lent_speakers_leave_the_speech_and_the_language_model():
    lent = lend_speakers(corpus())
    (dev,), training = lent.test_sets, lent.load_training()
    assert (dev.name, len(dev.utterances), len(training.utterances)) == ("dev", 4, 20)
    assert not {u.speaker for u in dev.utterances} & {u.speaker for u in training.utterances}
    assert sorted(training.lm_text()) == sorted(
        [*(u.text.upper() for u in training.utterances), "other text"]
    )


def test_folds_test_every_speaker_once():
    tested = []
    for index in range(4):
        part = fold(corpus(), index, 4)
        test, training = part.test_sets[0].utterances, part.load_training()
        assert len(set(ids([*test, *training.utterances]))) == 30
        assert not {u.speaker for u in test} & {u.speaker for u in training.utterances}
        expected = [*(u.text for u in training.utterances), "other text"]
        assert sorted(map(str.lower, training.lm_text())) == sorted(expected)
        tested += test
    assert len(tested) == len(set(tested)) == 30
    assert "too few" in refusal(fold, corpus(), 0, 16)
    assert "corpus.train" in refusal(lend_speakers, replace(corpus(), load_training=None))


class TenSeconds(AudioSource):
    def seconds(self):
        return 10.0


@given(st.lists(st.integers(1, 12), min_size=1, max_size=6), st.integers(1, 30), st.integers(0, 9))
def test_each_sampled_speaker_has_a_minute_to_adapt_to_and_no_more(counts, limit, seed):
    clean = [replace(utterance, audio=TenSeconds(Path("a.wav"))) for utterance in speech(counts)]
    whole = TestSet("t", clean, [ReadyMix("car", 0, clean)])
    few = with_context(sample(whole, limit, seed), whole, seed)
    assert not set(few.context) & set(few.utterances)
    assert few.ready_mixes[0].context == few.context
    scored = Counter(utterance.speaker for utterance in few.utterances)
    heard = Counter(utterance.speaker for utterance in [*few.utterances, *few.context])
    assert heard == {name: max(count, min(6, counts[int(name[1:])])) for name, count in scored.items()}
