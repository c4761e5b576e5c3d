import importlib.util
import json
import sys
from pathlib import Path

import numpy as np
import pytest

import evalkit
from evalkit.audio.source import AudioSource
from evalkit.errors import EvalkitError
from evalkit.recognizers.hf_settings import HuggingFaceSettings
from evalkit.recognizers.protocol import Speech
from tests.recognizers.building import recognizer_of

pytestmark = pytest.mark.slow

needs_extra = pytest.mark.skipif(not importlib.util.find_spec("transformers"), reason="needs the hf extra")


@pytest.fixture(autouse=True)
def shared_cache(cache, monkeypatch):
    monkeypatch.setenv("EVALKIT_CACHE", str(cache))


def opened(model, **settings):
    return recognizer_of({"name": "hf", "model": model, **settings})


def from_hub(name, **settings):
    try:
        _ = HuggingFaceSettings(name).source
    except EvalkitError as error:
        pytest.skip(str(error))
    return opened(name, **settings)


def texts(recognizer, **samples):
    speech = Speech(8000, samples, dict.fromkeys(samples, "s"), Path())
    return {id: transcript.text for id, transcript in recognizer.recognize(speech).items()}


def an4(real_data, id):
    return AudioSource(min((real_data / "an4").rglob(f"{id}.*"))).load(8000)


def test_without_the_extra_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(EvalkitError, match=r"install '.\[hf\]"):
        opened("openai/whisper-tiny")


@needs_extra
def test_whisper_spells_numbers_and_hears_past_30_seconds(real_data):
    digits, command = an4(real_data, "cen6-msct-b"), an4(real_data, "an330-ftal-b")
    long = np.concatenate([digits, np.zeros(29 * 8000, np.float32), command])
    heard = texts(from_hub("openai/whisper-tiny"), digits=digits, long=long)
    said = {"digits": "one five two one three"}
    assert evalkit.score(said, {"digits": heard["digits"]}, normalization="no_punctuation").errors == 0
    assert "six" in heard["long"].lower()


@needs_extra
def test_whisper_is_stopped_at_eight_tokens_a_second(real_data, monkeypatch):
    from evalkit.recognizers import hf, hf_whisper

    recognizer, digits = from_hub("openai/whisper-tiny"), an4(real_data, "cen6-msct-b")
    model = hf._load(recognizer.source)
    tokenizer = model._model.hf_tokenizer
    kept = set(tokenizer.encode(" la", add_special_tokens=False).ids)
    monkeypatch.setattr(model, "_barred", set(range(tokenizer.get_vocab_size())) - kept)
    limit = hf_whisper._ENGLISH_TOKENS_A_SECOND * (1 + len(digits) / 8000)
    assert len(texts(recognizer, u=digits)["u"].split()) == pytest.approx(limit, abs=3)


@needs_extra
def test_a_converted_whisper_is_used_as_it_is_and_a_lower_precision_is_named(real_data):
    usual = from_hub("openai/whisper-tiny")
    small = opened(str(usual.source.whisper), precision="int8", label="Mine")
    assert (small.source.whisper, small.info.label) == (usual.source.whisper, "Mine (int8)")
    assert "five" in texts(small, u=an4(real_data, "cen6-msct-b"))["u"].lower()
    with pytest.raises(EvalkitError, match="Unknown language 'eng'"):
        opened("openai/whisper-tiny", language="eng")


@needs_extra
def test_a_gpu_that_does_not_work_leaves_the_cpu(monkeypatch, caplog):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "99")
    assert from_hub("openai/whisper-tiny").info.parameters["device"] == "cpu"
    assert "fails on the GPU" in caplog.text


@needs_extra
def test_ctc_does_not_depend_on_the_other_utterances(real_data):
    recognizer, digits = from_hub("facebook/wav2vec2-base-960h"), an4(real_data, "cen6-msct-b")
    together = texts(recognizer, click=digits[:3], digits=digits)
    assert together["digits"] == texts(recognizer, digits=digits)["digits"] == "ONE FIVE TWO ONE THREE"


@needs_extra
def test_a_ctc_model_with_an_ngram_processor_needs_no_pyctcdecode(real_data, tmp_path, monkeypatch):
    from huggingface_hub import try_to_load_from_cache

    from_hub(name := "facebook/wav2vec2-base-960h")
    for file in Path(try_to_load_from_cache(name, "config.json")).parent.iterdir():
        if file.name in ("preprocessor_config.json", "tokenizer_config.json"):
            changed = json.loads(file.read_text()) | {"processor_class": "Wav2Vec2ProcessorWithLM"}
            (tmp_path / file.name).write_text(json.dumps(changed))
        else:
            (tmp_path / file.name).symlink_to(file)
    monkeypatch.setitem(sys.modules, "pyctcdecode", None)
    assert texts(opened(str(tmp_path)), u=an4(real_data, "cen6-msct-b")) == {"u": "ONE FIVE TWO ONE THREE"}


@needs_extra
def test_a_folder_is_known_by_its_weights_and_its_code_never_runs(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}')
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\n")
    before = HuggingFaceSettings(str(tmp_path)).fingerprint
    (tmp_path / "model.safetensors").write_text("new")
    assert HuggingFaceSettings(str(tmp_path)).fingerprint != before
    with pytest.raises(EvalkitError, match="Cannot load"):
        opened(str(tmp_path))
    assert not (tmp_path / "ran").exists()
