import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from evalkit.errors import EvalkitError
from evalkit.measures import sclite
from evalkit.measures.file_scores import score_files
from evalkit.measures.scoring import ScoringSettings
from evalkit.measures.word_errors import ErrorCounts
from tests.measures.hub5_samples import GLM


@pytest.fixture
def score(tmp_path):
    def run(stm, ctm, glm=GLM, **settings):
        for name, text in {"ref.stm": stm, "hyp.ctm": ctm, "toy.glm": glm}.items():
            (tmp_path / name).write_text(text)
        return score_files(
            tmp_path / "ref.stm", tmp_path / "hyp.ctm", ScoringSettings(**settings), glm=tmp_path / "toy.glm"
        )

    return run


def ctm_of(text, side="call A"):
    return "".join(f"{side} {1 + i / 2} 0.4 {word}\n" for i, word in enumerate(text.split()))


@pytest.mark.parametrize(
    ("reference", "hypothesis", "errors", "words"),
    [
        ("(%HESITATION) RED CAR", "red car", 0, 3),
        ("(%HESITATION) RED CAR", "big red car", 1, 3),
        ("RED CAR", "um red car", 1, 2),
        ("(TAB-) RED CAR", "table red car", 0, 3),
        ("TAB- RED CAR", "red car", 1, 3),
        ("IT IS RED", "it's red", 0, 3),
        ("WELL-KNOWN CAR", "well known car", 0, 3),
        ("A B C X Y", "x y d e f", 6, 5),
        ("((YES) <B_ASIDE> RED <E_ASIDE>", "red", 0, 2),
        ("{ RED / BLUE / @ } CAR", "blue car", 0, 2),
        ("YES, RED CAR.", "yes red car!", 0, 3),
        ("RED CAR", "", 2, 2),
    ],
)
def test_hub5_rules(score, reference, hypothesis, errors, words):
    total = score(f"call A speaker 0 9 <O,M> {reference}\n", ctm_of(hypothesis)).total
    assert (total.errors, total.words) == (errors, words)


def test_punctuation_is_not_taken_for_sclites_own_output(score):
    words = 'SAY "A",B:S,"C" CAFÉ', 'say "a",b:s,"c" cafe\u0301'
    total = score(f"call A speaker 0 9 {words[0]}\n", ctm_of(words[1]), normalization="casefold").total
    assert total == ErrorCounts(3)


def test_nists_own_sample(nist_samples):
    files = nist_samples / "lvc_refe.stm", nist_samples / "lvc_hyp.ctm"
    total = score_files(*files, ScoringSettings(), glm=nist_samples / "example.glm").total
    assert total == ErrorCounts(1676, 503, 214, 166)


def test_sclite_is_installed_when_it_is_not_on_the_path(score, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert Path(sclite.require_sclite()[0]).is_relative_to(sclite.programs_folder())
    assert score("call A s 0 9 IT IS RED\n", ctm_of("it's blue")).total == ErrorCounts(3, 1, 0, 0)


@pytest.mark.skipif(not (shutil.which("sctk") and shutil.which("perl")), reason="needs Debian's sctk")
def test_random_calls_score_as_with_nists_scripts(score, tmp_path):
    random = np.random.default_rng(1)
    both = "a b it is has it's um uh uh-huh gonna going to ok okay fly wheel flywheel x-ray adviser advisor"
    said = [
        *both.split(),
        "(um)",
        "(ta-)",
        "ta-",
        "(gonna)",
        "(x-ray)",
        "{ a / b / @ }",
        "binyamin netanyahu",
    ]
    heard = [*both.split(), "table", "ta-", "benjamin", "netanyahu"]
    stm, ctm = ';; CATEGORY "0" "" ""\n;; LABEL "O" "All" "All"\n', ""
    for side in ("en_1 A", "en_1 B", "sw_2 A"):
        for start in range(0, 400, 4):
            text = " ".join(random.choice(said, random.integers(7)))
            text = "IGNORE_TIME_SEGMENT_IN_SCORING" if random.random() < 0.05 else text
            stm += f"{side} {side.replace(' ', '_')} {start}.00 {start + 3}.50 <O> {text}\n"
        for start in np.sort(random.choice(1600, 350, replace=False)) / 4:
            ctm += f"{side} {start:.2f} 0.20 {random.choice(heard)}\n"
    total = score(stm, ctm).total

    programs = subprocess.check_output(["sctk", "path"], text=True).strip()
    options = [
        "-p",
        programs,
        "-V",
        "-l",
        "english",
        "-h",
        "hub5",
        "-g",
        "toy.glm",
        "-r",
        "ref.stm",
        "hyp.ctm",
    ]
    subprocess.run(["sctk", "hubscr", *options], cwd=tmp_path, capture_output=True, check=True)
    row = re.search(r"\| Sum .*", (tmp_path / "hyp.ctm.filt.raw").read_text())[0]
    _, words, _, *errors = map(int, re.findall(r"\d+", row))
    assert total == ErrorCounts(words, *errors[:3])


def test_order_and_case_do_not_matter_and_a_silent_side_is_reported(score):
    stm = "b A s 5 9 THREE\na B s 0 9 LOST WORDS\nb A s 0 5 ONE TWO\nc A s 0 9 GONE\n"
    result = score(stm, "B a 6 1 three\nB a 2 1 two\nB a 1 1 one 0.9\n")
    assert result.total == ErrorCounts(6, 0, 3, 0)
    assert result.missing == ["a B", "c A"]


@pytest.mark.parametrize(
    ("stm", "ctm", "glm", "message"),
    [
        ("call A s 0 9 A\n", "call 1 0 1 a\n", GLM, "no reference: call 1. The references have call a"),
        ("call A s 0,5 9 A\n", "", GLM, "line 1: the start '0,5'"),
        ("call A s 9 1 A\ncall A\n", "", GLM, "2 problems"),
        ("call A s 0 9 (A B\n", "", GLM, "call A at 0 s has a parenthesis"),
        (f"call A s 0 9 {'A ' * 1001}\n", "", GLM, "more than 1,000 words"),
        (f"call A s 0 9 {'A' * 3000}\n", "", GLM, "more than 500 bytes"),
        ("call A s 0 9 A\ncall A s 0 9 A\n", "", GLM, "occurs 2 times"),
        ("call A s 0 9 A\n", "call A 0 1 two words\n", GLM, "line 1: expected"),
        ("call A s 0 9 A\n", "call A nan 1 a\n", GLM, "not a number of seconds"),
        ("call A s 0 9 A\n", "", ";;\nA -> B\n", "line 2: expected a rule"),
        ("call A s 0 9 IGNORE_TIME_SEGMENT_IN_SCORING\n", "", GLM, "no words to score"),
    ],
)
def test_bad_files_are_refused(score, stm, ctm, glm, message):
    with pytest.raises(EvalkitError, match=message):
        score(stm, ctm, glm)
