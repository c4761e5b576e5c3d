import math
import re
import subprocess
from unittest import mock

import jiwer
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evalkit
from evalkit.errors import EvalkitError
from evalkit.measures import aligning
from evalkit.measures.sclite import Alignment
from evalkit.measures.word_errors import MOST_TOKENS, ErrorCounts, align, count_errors, tokenize
from evalkit.storage.cache import programs_folder
from kaldi_bridge import find_kaldi

sentences = st.lists(st.sampled_from(["a", "b", "c", "007", "null"]), max_size=12)


def test_counts_add_and_the_rate_is_derived():
    total = sum([ErrorCounts(1, 1, 0, 0), ErrorCounts(9, 0, 1, 2)])
    assert total == ErrorCounts(10, 1, 1, 2)
    assert total.wer == 40
    assert math.isnan(ErrorCounts(0, 0, 0, 1).wer)


@given(sentences.filter(bool), sentences)
def test_totals_agree_with_jiwer(reference, hypothesis):
    said, heard = " ".join(reference), " ".join(hypothesis)
    assert evalkit.score({"u": said}, {"u": heard}).wer == pytest.approx(100 * jiwer.wer(said, heard))
    characters = evalkit.score({"u": said}, {"u": heard}, unit="character")
    assert characters.wer == pytest.approx(100 * jiwer.cer(said, heard))


def test_split_agrees_with_kaldi(tmp_path):
    random = np.random.default_rng(0)
    texts = {}
    for name in ("ref", "hyp"):
        texts[name] = {
            f"u{i:03}": " ".join(random.choice(list("abcd"), random.integers(9))) for i in range(500)
        }
        (tmp_path / name).write_text("".join(f"{id} {text}\n" for id, text in texts[name].items()))
    program = find_kaldi(None, programs_folder()).program("compute-wer")
    command = [program, "--text", "--mode=strict", "ark:ref", "ark:hyp"]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    words, ins, dels, subs = map(
        int, re.search(r"/ (\d+), (\d+) ins, (\d+) del, (\d+) sub", printed).groups()
    )
    assert evalkit.score(texts["ref"], texts["hyp"]) == ErrorCounts(words, subs, dels, ins)


@given(st.lists(st.tuples(sentences, sentences), max_size=12), st.sampled_from([1, 200, 2**21]))
def test_alignments_agree_with_the_counts_in_any_batches(texts, cells):
    with mock.patch.object(aligning, "_CELLS_AT_ONCE", cells):
        alignments = align(texts)
    for (reference, hypothesis), steps in zip(texts, alignments, strict=True):
        assert [said for _, said, _ in steps if said] == reference
        assert [heard for _, _, heard in steps if heard] == hypothesis
        assert all((kind == "C") == (said == heard) for kind, said, heard in steps)
        assert Alignment(steps).counts == count_errors(reference, hypothesis)


def test_a_missing_hypothesis_is_deletions_and_is_reported(caplog):
    assert evalkit.score({"u1": "a b", "u2": "c d e"}, {"u1": "a b"}) == ErrorCounts(5, 0, 3, 0)
    assert "u2" in caplog.text


@pytest.mark.parametrize(
    ("references", "hypotheses", "options", "message"),
    [
        ({"u1": "a"}, {"u2": "a"}, {}, "without a reference: u2"),
        (["a"], ["a"], {}, "must map utterance ids"),
        ({"u1": "a"}, {"u1": math.nan}, {}, "must be a string"),
        ({"u1": "a"}, {"u1": "a"}, {"normalization": "verbatum"}, "Did you mean 'verbatim'"),
        ({"u1": "a"}, {"u1": "a"}, {"unit": "char"}, "Did you mean 'character'"),
        ({"u1": "a " * (MOST_TOKENS + 1)}, {"u1": "b"}, {}, "limit"),
    ],
)
def test_bad_input_is_refused(references, hypotheses, options, message):
    with pytest.raises(EvalkitError, match=message):
        evalkit.score(references, hypotheses, **options)


@pytest.mark.parametrize(
    ("normalization", "text", "words"),
    [
        ("casefold", "One\u00a0two\tOH 4, Cafe\u0301", "one two oh 4, café"),
        ("casefold", "<s> a [NOISE] <unk> b[1] !SIL </s>", "a b"),
        ("no_punctuation", "“It’s R-O-Y,” U.S. 'cause [noise]", "it's r o y u s cause"),
        ("no_punctuation", "3.5, 1,000 or 5% of $2.", "3.5 1,000 or 5% of $2"),
        ("no_punctuation", "हिन्दी। 你好。", "हिन्दी 你 好"),
        ("verbatim", "Yes. <unk>", "Yes. <unk>"),
    ],
)
def test_normalizations(normalization, text, words):
    assert tokenize(text, "word", normalization) == words.split()


def test_punctuation_on_one_side_is_pointed_out(caplog):
    assert evalkit.score({"u": "yes"}, {"u": "Yes."}).wer == 0
    assert not caplog.text
    assert evalkit.score({"u": "yes"}, {"u": "Yes."}, normalization="casefold").wer == 100
    assert "no_punctuation" in caplog.text
