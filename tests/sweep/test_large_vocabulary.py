"""Real read speech through a real trigram of 1.2 million n-grams. `pytest -m large` runs it."""

import pytest

import evalkit


@pytest.mark.large
def test_librispeech_is_recognised_with_default_keys_by_both_decoders(real_data, tmp_path):
    results = evalkit.run(
        data=real_data,
        corpus="librispeech",
        snrs=["clean"],
        enhancers=["noisy"],
        recognizers=["gmm", {"name": "gmm", "decoder": "fast", "label": "GMM"}],
        measures=[],
        cache=tmp_path / "cache",
        out=tmp_path / "run",
        report=False,
    )
    usual, fast = results.wer.itertuples()
    assert (usual.words, usual.missing_hypotheses, fast.decoder) == (2158, 0, "fast")
    assert results.recognizers["gmm"].parameters["language_model"] == "lm.arpa.gz"
    assert 1 < usual.oov_percent < 4
    # With a language model of the transcripts, it is over 50.
    assert usual.wer < 35
    assert fast.wer == pytest.approx(usual.wer, abs=0.5)
