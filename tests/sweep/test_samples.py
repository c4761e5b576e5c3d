"""A sample estimates the whole run, since recognisers adapt to as much speech."""

import shutil

import pytest

from evalkit.errors import EvalkitError
from evalkit.results.store import read_cells, read_run

NOISY = {"snrs": [5], "recognizers": ["gmm", "dnn"], "speakers": ["a*"]}


def hypotheses(result):
    return {
        (cell.enhancer.label, recognizer, name): words
        for cell in read_cells(result.out, read_run(result.out))
        for recognizer, heard in cell.recognitions.items()
        for name, words in zip(cell.utterances, heard.hypotheses, strict=True)
    }


def test_a_sample_of_brief_speakers_gets_the_words_of_the_whole_run(run):
    sampled, whole = (
        hypotheses(run(limit=limit, enhancers=["noisy", "lsa"], **NOISY)) for limit in (8, None)
    )
    assert len(sampled) == 2 * 2 * 8
    assert sampled.items() <= whole.items()


def test_audio_enhanced_elsewhere_brings_the_speech_to_adapt_to(run, command, brief, tmp_path):
    assert command("mix", "noises=[white]", "snrs=[5]", "limit=8", "speakers=[a*]", "out=mixed")[0] == 0
    assert len(list((tmp_path / "mixed/demo/white_5dB/wav").iterdir())) == 8
    settings = {"limit": 8, "enhancers": ["noisy", {"folder": "mixed"}], **NOISY}
    wer = run(**settings).wer
    assert list(wer.wer[:2]) == list(wer.wer[2:])
    shutil.rmtree(tmp_path / "mixed/demo/white_5dB_adaptation")
    with pytest.raises(EvalkitError, match="folders that end in _adaptation"):
        run(**settings)
    assert len(run(**settings | {"recognizers": ["whole_word"], "train_corpus": brief}).wer) == 2
