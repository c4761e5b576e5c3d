import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from evalkit.errors import EvalkitError
from evalkit.recognizers.protocol import Speech
from tests.recognizers.building import recognizer_of

pytestmark = pytest.mark.slow

SPEECH = Speech(8000, {"u1": np.zeros(800), "u2": np.zeros(400)}, {"u1": "s", "u2": "s"}, Path())


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def recognizer(**settings):
    return recognizer_of(settings)


def heard(**settings):
    return [transcript.text for transcript in recognizer(**settings).recognize(SPEECH).values()]


def test_functions_and_commands():
    assert heard(name=lambda x, rate: f" {len(x)}\n{rate}", rate=16000) == ["1600 16000", "800 16000"]
    assert heard(command=["sh", "-c", 'echo noise >&2; wc -c < "$0"', "{input}"]) == ["1644", "844"]
    assert (
        heard(command=["sh", "-c", 'echo noise; echo {rate} > "$1"', "{input}", "{output}"]) == ["8000"] * 2
    )


def test_failures_name_the_utterance():
    with pytest.raises(EvalkitError, match="utterance u1: returned a dict"):
        heard(name=lambda x, rate: {"text": "yes"})


def test_an_enhancer_of_features_is_not_silently_skipped():
    with pytest.raises(EvalkitError, match="only waveforms"):
        recognizer(name=lambda x, rate: "", rate=8000).recognize(replace(SPEECH, feature_enhancer=dict))


def test_results_are_reused_only_when_all_dependencies_are_known_and_unchanged():
    Path("mine.py").write_text("from words import WORD\ntranscribe = lambda samples, rate: WORD\n")
    Path("words.py").write_text("WORD = 'a'\n")
    Path("model").mkdir()
    Path("model/weights").write_text("1")
    unknown = recognizer(name="mine.py:transcribe")
    assert pickle.loads(pickle.dumps(unknown)).info.fingerprint == unknown.info.fingerprint
    assert recognizer(name="mine.py:transcribe").info.fingerprint != unknown.info.fingerprint

    def fingerprint():
        return recognizer(name="mine.py:transcribe", depends_on=["model"]).info.fingerprint

    seen = [fingerprint()]
    assert fingerprint() == seen[0]
    for name, text in {"model/weights": "2", "words.py": "WORD = 'b'\n"}.items():
        Path(name).write_text(text)
        seen.append(fingerprint())
    assert len(set(seen)) == 3
