import pickle
from pathlib import Path

import pytest

from evalkit.audio.source import AudioSource
from evalkit.corpora.records import Hub5References, TestSet, Utterance
from evalkit.errors import EvalkitError
from evalkit.measures.hub5 import clean_hypothesis
from evalkit.measures.scoring import ScoringSettings, scorer_for
from evalkit.measures.transcript import Transcript
from evalkit.measures.word_errors import ErrorCounts
from tests.measures.hub5_samples import GLM

STM = """sw_1 A sw_1_A 1.00 3.00 <O> (%HESITATION) IT IS U C L A
sw_1 A sw_1_A 3.00 4.00 <O> IGNORE_TIME_SEGMENT_IN_SCORING
sw_1 A sw_1_A 5.00 5.05 <O> UH-HUH
sw_1 A sw_1_A 5.10 7.00 <O> RED CAR
sw_1 B sw_1_B 0.50 2.00 <O> WE SOLD IT
en_2 A en_2_A 0.50 2.00 <O> ANOTHER TEST SET
"""
PLACES = {
    "u1": ("sw_1", "A", 0.9),
    "u2": ("sw_1", "A", 4.9),
    "u3": ("sw_1", "A", 5.07),
    "u4": ("sw_1", "B", 0.4),
}
HEARD = {"u1": "[noise] um it's u._c._l._a. <unk>", "u2": "uh-huh", "u3": "re- blue car too"}
EXPECTED = [ErrorCounts(7), ErrorCounts(1), ErrorCounts(2, 1, 0, 1), ErrorCounts(3, 0, 3, 0)]


def utterance(id, text=""):
    return Utterance(id, "speaker", text, AudioSource(Path("unused.wav")))


def untimed(texts):
    return {id: Transcript(tuple(text.split())) for id, text in texts.items()}


@pytest.fixture
def hub5(tmp_path):
    (tmp_path / "stm").write_text(STM)
    (tmp_path / "glm").write_text(GLM)
    return TestSet(
        "SWBD", list(map(utterance, PLACES)), hub5=Hub5References(tmp_path / "stm", tmp_path / "glm", PLACES)
    )


def test_plain_rules_leave_out_tags_and_count_what_is_missing():
    utterances = [utterance("u1", "YES [noise] NO"), utterance("u2", "GO"), utterance("u3")]
    scorer = scorer_for(TestSet("test", utterances), ScoringSettings())
    assert scorer.name == "plain WER, no_punctuation v2"
    counts, _ = scorer.score(utterances, untimed({"u1": "yes <unk> no", "u3": "oh"}))
    assert counts == [ErrorCounts(2), ErrorCounts(1, 0, 1, 0), ErrorCounts(0, 0, 0, 1)]


def test_hub5_rules_give_the_same_counts_for_any_subset(hub5):
    scorer = pickle.loads(pickle.dumps(scorer_for(hub5, ScoringSettings())))
    assert scorer.score(hub5.utterances, untimed(HEARD)).counts == EXPECTED
    assert scorer.score(hub5.utterances[::-1], untimed(HEARD)).counts == EXPECTED[::-1]
    for one, expected in zip(hub5.utterances, EXPECTED, strict=True):
        assert scorer.score([one], untimed({id: HEARD[id] for id in HEARD if id == one.id})).counts == [
            expected
        ]


def test_timed_words_go_to_segments_by_midpoint(hub5):
    heard = {
        "u1": Transcript(("it's", "u._c._l._a.", "ignored"), ((0.2, 0.4), (0.6, 1.0), (2.1, 0.1))),
        "u3": Transcript(("red", "car"), ((0.2, 0.3), (0.5, 0.3))),
    }
    counts, _ = scorer_for(hub5, ScoringSettings()).score(hub5.utterances[:3], heard)
    assert counts == [ErrorCounts(7), ErrorCounts(1, 0, 1, 0), ErrorCounts(2)]


def test_punctuated_hypotheses_meet_the_glm(hub5):
    scorer = scorer_for(hub5, ScoringSettings(normalization="no_punctuation"))
    heard = untimed({"u1": "Um, it’s U.C.L.A.", "u2": "Uh-huh.", "u3": '(Red) - "car"...'})
    assert [counts.errors for counts in scorer.score(hub5.utterances[:3], heard).counts] == [0, 0, 0]


@pytest.mark.parametrize(
    ("word", "scored"),
    [
        ("b.", ["b"]),
        ("c._d.s", ["c", "d's"]),
        ("t._v.'s", ["t", "v's"]),
        ("laughter", ["laughter"]),
        ("UH", []),
    ],
)
def test_clean_up(word, scored):
    assert clean_hypothesis(word) == scored


def test_rules_that_cannot_apply_are_refused(hub5):
    assert scorer_for(hub5, ScoringSettings(unit="character")).name == "plain CER, no_punctuation v2"
    with pytest.raises(EvalkitError, match="need the plain rules"):
        scorer_for(hub5, ScoringSettings("hub5", "character"))
    with pytest.raises(EvalkitError, match="has none"):
        scorer_for(TestSet("an4", []), ScoringSettings("hub5"))
    hub5.hub5.stm.write_text(STM.replace("sw_1 B", "sw_9 B"))
    with pytest.raises(EvalkitError, match="no segment of sw_1 B"):
        scorer_for(hub5, ScoringSettings())
