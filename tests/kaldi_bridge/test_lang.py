import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from kaldi_bridge import KaldiError
from kaldi_bridge.data import Utterance, write_data
from kaldi_bridge.lang import Lexicon, encode_transcripts, word_numbers, write_lang
from kaldi_bridge.runner import Runner
from kaldi_bridge.settings import LangSettings
from kaldi_bridge.tables import matrix_entry, posterior_entry, read_matrices, read_posteriors

AMBIGUOUS = {"to": [["t", "u"]], "two": [["t", "u"]], "tool": [["t", "u", "l"]], "!pause": [["SIL"]]}


def make_lang(kaldi, folder, lexicon, **settings):
    runner = Runner(kaldi, folder, "Lang")
    write_lang(runner, lexicon, LangSettings(**settings))
    return runner


@pytest.mark.parametrize("probability", [0.0, 0.5])
def test_homophones_prefixes_and_silence_words_can_be_determinised(kaldi, tmp_path, probability):
    runner = make_lang(kaldi, tmp_path, Lexicon(AMBIGUOUS), silence_probability=probability)
    assert runner.run("check", "fstdeterminizestar L_disambig.fst")
    with pytest.raises(KaldiError, match="not functional"):
        runner.run("check", "fstdeterminizestar L.fst")


def test_unknown_words_are_refused_unless_mapped(kaldi, tmp_path):
    make_lang(kaldi, tmp_path, Lexicon(AMBIGUOUS, unknown_word="<unk>"))
    with pytest.raises(KaldiError, match=r"'too' \(in u1\)"):
        encode_transcripts(tmp_path, {"u1": ["to", "too"]}, map_unknown=False)
    assert encode_transcripts(tmp_path, {"u1": ["too"]}, True) == {"u1": [word_numbers(tmp_path)["<unk>"]]}


@pytest.mark.parametrize("entries", [{}, {"<s>": [["a"]]}, {"a b": [["a"]]}, {"a": []}, {"a": ["AH"]}])
def test_bad_lexicons_are_refused(kaldi, tmp_path, entries):
    with pytest.raises(KaldiError, match=r"lexicon|pronunciations"):
        make_lang(kaldi, tmp_path, Lexicon(entries))


def test_a_repeated_id_is_refused(tmp_path):
    with pytest.raises(KaldiError, match="have the id u"):
        write_data(tmp_path, tmp_path, [Utterance("u", "s", [], np.ones((3, 2)))] * 2)


@given(
    arrays(np.float32, st.tuples(st.integers(1, 5), st.integers(1, 5)), elements=st.floats(-9, 9, width=32))
)
def test_matrices_survive_an_independent_reader(matrix):
    np.testing.assert_array_equal(dict(read_matrices(matrix_entry("u", matrix.T)))["u"], matrix.T)


def test_posteriors_pass_through_kaldi(kaldi, tmp_path):
    ours = posterior_entry("a", np.array([[3], [4]]), np.ones((2, 1)))
    output = Runner(kaldi, tmp_path, "Copying").run(
        "copy", "copy-post ark:- ark:-", stdin=ours + b"b [ 7 0.25 8 0.75 ] [ ] [ 9 1 ]\n"
    )
    assert {key: [part.tolist() for part in found] for key, found in read_posteriors(output)} == {
        "a": [[0, 1], [3, 4], [1, 1]],
        "b": [[0, 0, 2], [7, 8, 9], [0.25, 0.75, 1]],
    }


def test_a_pronunciations_probability_is_its_cost(kaldi, tmp_path):
    lexicon = Lexicon({"to": [["t", "u"], ["t", "a"]]}, probabilities={"to": [1.0, 0.25]})
    runner = make_lang(kaldi, tmp_path, lexicon, silence_probability=0.0)
    arcs = map(str.split, runner.run("print", "fstprint --isymbols=phones.txt L.fst").decode().splitlines())
    costs = {arc[2]: float(arc[4]) for arc in arcs if len(arc) == 5}
    assert costs == {"a_E": pytest.approx(np.log(4))}
