import shutil

import numpy as np
import pytest

from evalkit.corpora import ms98
from evalkit.corpora.selection import fold, lend_speakers, sample
from tests.corpora.miniatures import demo_voices, write, write_aurora2, write_switchboard
from tests.corpora.samples import load, refusal


@pytest.fixture
def switchboard(tmp_path):
    return write_switchboard(tmp_path / "ldc", voices=4, each=2)


def aurora(tmp_path, **options):
    return write_aurora2(tmp_path / "aurora", snrs=(10, -5), voices=4, each=2, subset=2, **options)


def test_hub5_has_two_test_sets_and_a_speaker_for_each_side(switchboard, tmp_path):
    corpus = load("switchboard", tmp_path, root=switchboard)
    swbd, callhome = corpus.test_sets
    assert (swbd.name, callhome.name) == ("SWBD", "CALLHM")
    assert [u.speaker for u in swbd.utterances] == ["sw_4390-A"] * 2 + ["sw_4390-B"] * 2
    text, samples = demo_voices("test", 2, 1)[1][0]
    first = callhome.utterances[2]
    assert first.id.startswith("en_4156-B_000050-")
    assert first.text == f"(%HESITATION) {text.upper()}"
    assert callhome.hub5.places[first.id] == ("en_4156", "B", 0.4)
    np.testing.assert_allclose(first.audio.load(8000)[800 : 800 + len(samples)], samples, atol=0.02)
    assert "official set has 4,459" in corpus.notes[1]
    assert "cannot be split" in refusal(fold, corpus, 0, 2)


def test_hub5_padding_stops_halfway_to_a_neighbour(switchboard, tmp_path):
    lines = ["en_4156 A a 0.05 1.00 <O> A", "en_4156 A a 1.10 2.00 <O> B", "en_4156 A a 1.90 2.50 <O> C"]
    write(next(switchboard.rglob("*.stm")), "\n".join([*lines, "sw_4390 A a 1 2 <O> D"]))
    utterances = load("switchboard", tmp_path, root=switchboard).test_sets[1].utterances
    assert [(u.audio.start, u.audio.end) for u in utterances] == [(0, 1.05), (1.05, 2.0), (1.9, 2.6)]


def test_switchboard_training_is_clean_text_with_fisher_to_rescore(switchboard, tmp_path):
    training = load("switchboard", tmp_path, root=switchboard).load_training()
    said = [text for voice in demo_voices("train", 4, 2) for text, _ in voice]
    assert [u.text for u in training.utterances] == said
    assert training.utterances[2].id.startswith("sw02001-B_000050-")
    assert training.utterances[2].audio.channel == 1
    assert list(training.lm_text()) == said
    assert list(training.rescore_text()) == [*said, "nine one [laughter]", "two"]
    assert training.lexicon["i._b._m."] == [("ay", "b", "iy", "eh", "m")]
    assert not {"file:", "ibm", "#"} & training.lexicon.keys()
    without = load("switchboard", tmp_path, root=switchboard, fisher=False).load_training()
    assert (list(without.lm_text()), without.rescore_text) == (said, None)


def test_switchboard_names_what_is_missing(switchboard, tmp_path):
    next(switchboard.rglob("sw02001.sph")).unlink()
    next(switchboard.rglob("sw2002B-ms98-a-trans.text")).unlink()
    message = refusal(load("switchboard", tmp_path, root=switchboard).load_training)
    assert "'sw02001-A' has a transcript but no audio" in message
    assert "'sw02002-B' has audio but no transcript" in message
    shutil.move(switchboard / "LDC2002T43", tmp_path / "elsewhere")
    assert "LDC2002T43" in refusal(load, "switchboard", tmp_path, root=switchboard)
    assert load("switchboard", tmp_path, root=switchboard, more_roots=[tmp_path / "elsewhere"]).test_sets


@pytest.mark.parametrize(
    ("marked_up", "plain"),
    [
        ("[laughter-maybe] tab[le]- -[be]cause", "maybe tab- -cause"),
        ("[nucular/nuclear] {blorpish} about_1 them_1's", "nucular blorpish about them's"),
        ("[silence] <b_aside> [noise] Texas <e_aside>", "[noise] texas"),
        ("I like IBM and F B I", "i like i._b._m. and f. b. i."),
        ("[ex[specially]-/especially] -[a]bou[t]-", "ex- -bou-"),
    ],
)
def test_ms98_mark_up(marked_up, plain):
    acronyms = {"IBM": "i._b._m.", "F": "f.", "B": "b.", "I": "i."}
    assert ms98.clean_transcript(marked_up.split(), acronyms) == plain


def test_acronyms_are_words_pronounced_as_their_letters(tmp_path):
    entries = "TVs t iy v iy z\nTV's t iy v iy z\nUS y uw eh s\nus ah s\nNASA n ae s ax\na ax\na ey\n"
    lexicon, acronyms = ms98.read_dictionary(write(tmp_path / "dict", entries))
    assert [acronyms.get(word) for word in ("TVs", "TV's", "US", "us", "NASA")] == [
        *("t._v.s", "t._v.'s", "u._s."),
        *(None, None),
    ]
    assert lexicon["a"] == [("ax",)]


@pytest.mark.parametrize("order", ["big", "little"])
def test_aurora2_in_either_byte_order(tmp_path, order):
    root = aurora(tmp_path, byte_order=order)
    (root / "speechdata/testb").rename(root / "speechdata/TESTB")
    a, b, c = load("aurora2", tmp_path, root=root).test_sets
    assert [(mix.noise, mix.snr_db, mix.channel) for mix in c.ready_mixes] == [
        (noise, snr, "mirs") for noise in ("subway", "street") for snr in (10, -5)
    ]
    assert (b.ready_mixes[0].noise, b.ready_mixes[0].channel, len(a.utterances)) == ("restaurant", "g712", 8)
    text, samples = demo_voices("test", 1, 1)[0][0]
    clean = next(u for u in a.utterances if u.text == text)
    np.testing.assert_array_equal(clean.audio.load(8000), samples)
    noise = next(u for u in a.ready_mixes[0].utterances if u.id == clean.id).audio.load(8000) - samples
    assert 10 * np.log10(np.var(samples) / np.var(noise)) == pytest.approx(10, abs=0.3)
    wrong = "little" if order == "big" else "big"
    assert f"are {order}-endian" in refusal(load, "aurora2", tmp_path, root=root, byte_order=wrong)


def test_aurora2_training_and_sampling(tmp_path):
    corpus = load("aurora2", tmp_path, root=aurora(tmp_path), sets=["A"])
    training = corpus.load_training()
    assert (len(training.utterances), len(training.multi_condition), len(training.lexicon)) == (8, 8, 11)
    assert training.heard_noises == ["subway", "babble", "car", "exhibition"]
    assert len(lend_speakers(corpus).load_training().multi_condition) == 6
    few = sample(corpus.test_sets[0], 4, seed=1)
    assert [len(mix.utterances) for mix in few.ready_mixes] == [1] * 8
    assert {u.id for u in few.all_utterances()} == {u.id for u in few.utterances}


def test_aurora2_reports_lost_and_truncated_files(tmp_path):
    root = aurora(tmp_path)
    min(root.glob("*/testa/N1_SNR10/*")).unlink()
    min(root.glob("*/testc/N2_SNR-5/*")).write_bytes(b"\0\0\0")
    message = refusal(load, "aurora2", tmp_path, root=root)
    assert "2 problems" in message and "in only one of clean1" in message and "truncated" in message
