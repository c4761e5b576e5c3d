"""Which language model a corpus gets, and what it does."""

import platform
import shutil
from pathlib import Path

import pytest

from evalkit.audio.source import AudioSource
from evalkit.corpora.demo.reader import LEXICON
from evalkit.corpora.librispeech_speakers import is_training_speech
from evalkit.corpora.records import TrainingSet, Utterance
from evalkit.errors import EvalkitError
from evalkit.measures.sclite import require_sclite
from evalkit.training.language import plan_language
from evalkit.training.usual_language import is_open_speech, with_usual_language
from kaldi_bridge import KaldiError
from tests.recognizers.building import recognizer_of
from tests.sweep_fixtures import TINY


def training(texts, **fields):
    spoken = [Utterance(str(n), "s", text, AudioSource(Path())) for n, text in enumerate(texts)]
    return TrainingSet(spoken, **fields)


def unigrams(path, **costs):
    words = dict.fromkeys([*LEXICON, "</s>", "<s>"], -1.1) | costs
    lines = "".join(f"{cost} {word}\n" for word, cost in words.items())
    path.write_text(f"\\data\\\nngram 1={len(words)}\n\n\\1-grams:\n{lines}\n\\end\\\n")
    return path


OPEN = [f"the word{n}" for n in range(300)]


def test_open_speech_is_told_by_its_training_text():
    assert is_open_speech(training(OPEN))
    assert not is_open_speech(training(OPEN * 2))
    assert not is_open_speech(training(["one two", "three"]))


def test_open_speech_never_gets_its_transcripts_model_unsaid(tmp_path, caplog):
    (general := tmp_path / "LibriSpeech/lm.arpa.gz").parent.mkdir()
    general.touch()
    usual = {"lm_text": lambda: OPEN, "usual_lm": "transcripts"}
    assert with_usual_language(training(OPEN, **usual), tmp_path, tmp_path).arpa == general
    closed = with_usual_language(training(["yes"], **usual), tmp_path, tmp_path)
    assert (closed.arpa, closed.usual_lm, caplog.text) == (None, None, "")
    assert with_usual_language(training(OPEN, lexicon=LEXICON, **usual), tmp_path, tmp_path).usual_lm
    assert "transcripts alone" in caplog.text


def test_a_word_that_the_lexicon_lacks_is_guessed_where_it_can_be():
    texts = ["one two three four five blorking"]
    assert plan_language(training(texts), False).lexicon.pronunciations["blorking"][0][:2] == ("B", "L")
    assert "blorking" not in plan_language(training(texts), False, guess=False).lexicon.pronunciations
    assert "nineteen" in plan_language(training(["one " * 9 + "nineteen"], lexicon=LEXICON), False).vocabulary
    with pytest.raises(EvalkitError, match=r"lacks 1 words.*'b2b'"):
        plan_language(training(["one " * 9 + "b2b"], lexicon=LEXICON), False)


def test_rescoring_gives_the_words_of_a_graph_with_the_second_model(run, brief, tmp_path):
    flat, second = (
        unigrams(tmp_path / "flat"),
        unigrams(tmp_path / "second", five=-2, nine=-2, oh=-0.4, two=-0.4),
    )
    models = TINY | {
        "gmm": TINY["gmm"] | {"learn_lexicon": True, "variance_prior": 25},
        "adapt": {"passes": 0},
    }
    settings = {"snrs": [3], "recognizers": [{"name": "gmm", "lm_weight": 25, "insertion_penalty": 1}]}
    first, rescored, direct = (
        run(corpus=brief | own, models=models, limit=None, **settings).utterances.hypothesis
        for own in ({"lm": flat}, {"lm": flat, "rescore_lm": second}, {"lm": second})
    )
    assert (rescored != direct).sum() <= 1
    assert (first != direct).sum() > 5
    both = brief | {"lm": flat, "rescore_lm": second}
    fast = run(corpus=both, models=models, limit=None, decoder="fast", **settings)
    assert (fast.utterances.hypothesis != rescored).sum() <= 1
    assert {*fast.wer.decoder, *fast.utterances.decoder} == {"fast"}
    assert all("(fast decoder)" in path.read_text() for path in fast.out.glob("tables/*gmm*.md"))


def test_a_second_model_of_other_words_is_refused_before_training(run, brief, tmp_path):
    (tmp_path / "upper").write_text("\\data\\\nngram 1=1\n\\1-grams:\n-1 ONE\n\\end\\\n")
    with pytest.raises(EvalkitError, match=r"upper has only 0 of the 11 words.*letter case"):
        run(corpus=brief | {"rescore_lm": "upper"}, recognizers=["gmm"], cache="empty")
    assert not (tmp_path / "empty/models").exists()


def test_every_table_of_errors_gives_a_telling_share_of_unknown_words(run, brief, tmp_path):
    whole = unigrams(tmp_path / "whole").read_text()
    (tmp_path / "lm").write_text(whole.replace(" nine\n", " ninety\n"))
    results = run(corpus=brief | {"lm": "lm"}, recognizers=["gmm"], limit=None, snrs=["clean"])
    words = " ".join(results.utterances.reference).split()
    share = f"{100 * words.count('nine') / len(words):.1f}% unknown words"
    assert len(list(results.out.glob("tables/*_gmm.md"))) > 1
    assert all(share in path.read_text() for path in results.out.glob("tables/*_gmm.md"))


def test_on_arm_what_cannot_be_installed_is_named_before_any_work(run, brief, kaldi, tmp_path, monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    monkeypatch.setattr(shutil, "which", lambda name: None)
    monkeypatch.setenv("EVALKIT_CACHE", str(tmp_path / "empty"))
    with pytest.raises((EvalkitError, KaldiError), match=r"no build for aarch64.*corpus\.lm"):
        run(corpus=brief, recognizers=["gmm"], kaldi=kaldi.folders[0], cache="empty")
    with pytest.raises(KaldiError, match="apt install sctk"):
        require_sclite()
    assert not (tmp_path / "empty/models").exists()


def test_a_recogniser_that_was_trained_on_the_test_speech_is_marked(real_data):
    assert is_training_speech("lbi-1088-134315-0000")
    assert not any(map(is_training_speech, ["1272-135031-0000", "an392-mjwl-b", "sw02001-A_000098-001156"]))
    spec = {"name": lambda samples, rate: "", "trained_on_librispeech": True}
    labels = [recognizer_of(spec, corpus=name, data=real_data).info.label for name in ("librispeech", "an4")]
    assert ["(trained on the test speech)" in each for each in labels] == [True, False]
