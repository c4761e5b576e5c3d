"""Text that differs only in how it was typed scores as the same."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

import evalkit
from evalkit.measures.scoring import ScoringSettings
from evalkit.measures.word_errors import ErrorCounts, tokenize


@pytest.mark.parametrize(
    ("reference", "hypothesis", "words"),
    [
        ("yes [door slams] no", "yes no", 2),
        ("yes[laughter]. no<unk>", "yes no", 2),
        ("yes ++noise++ {breath} !SIL no", "yes no", 2),
        ("we\u200b sold i\u00adt", "we sold it", 3),
        ("it’s “red”", "it's red", 2),
        ("ＡＢＣ １２", "abc 12", 2),
        ("ﬁne STRASSE", "fine Straße", 2),
        ("İZMİR", "izmir", 1),
        ("٣ كتـــاب", "3 كتاب", 2),
        ("今天 天气 很好。", "今天天气很好", 6),
        ("สวัสดี ครับ", "สวัสดีครับ", 7),
        ("ｶﾀｶﾅ", "カタカナ", 4),
        ("5 %", "5%", 1),
        ("red car", "\x1b[32mred\x1b[0m car", 2),
    ],
)
def test_the_same_words_make_no_errors(reference, hypothesis, words):
    assert evalkit.score({"u": reference}, {"u": hypothesis}) == ErrorCounts(words)
    assert evalkit.score({"u": reference}, {"u": hypothesis}, unit="character").errors == 0


@pytest.mark.parametrize(
    ("reference", "hypothesis"),
    [("résumé", "resume"), ("10²", "102"), ("कि", "की"), ("3.5", "35"), ("5%", "5")],
)
def test_other_words_still_differ(reference, hypothesis):
    assert evalkit.score({"u": reference}, {"u": hypothesis}).errors == 1


@given(st.text(st.characters(categories=["L", "M", "Zs"], max_codepoint=0x2FFF), max_size=12))
def test_composed_and_decomposed_text_agree(text):
    assert tokenize(unicodedata.normalize("NFD", text)) == tokenize(unicodedata.normalize("NFC", text))


def test_a_run_and_the_command_take_the_same_default(command, tmp_path):
    (tmp_path / "ref").write_text("u1 Yes [laughter].\n")
    (tmp_path / "hyp").write_text("u1 yes\n")
    _, output, _ = command("score", "ref", "hyp")
    assert "WER 0.00%" in output and ScoringSettings().normalization in output
    assert f"normalization: {ScoringSettings().normalization}" in command("run", "--cfg", "job")[1]
