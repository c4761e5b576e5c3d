"""Tiny experiment directories of each kind, decoded and damaged on real Kaldi."""

import dataclasses
import pickle
import shutil

import numpy as np
import pytest

from evalkit.errors import EvalkitError
from evalkit.recognizers.protocol import Speech
from kaldi_bridge.experiment.gmm import Fmllr
from kaldi_bridge.runner import Runner
from tests.kaldi_bridge.experiment.toy_recipe import MFCC_CONFIG, RATE, sing
from tests.recognizers.building import SAMPLES, STARTS, TEXTS, opened


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("name", "front_end"),
    [
        ("deltas", "8 MFCC + CMN + deltas"),
        ("lda", "8 MFCC + CMN + LDA"),
        ("sat", "8 MFCC + CMN + LDA + fMLLR"),
        ("dnn", "8 MFCC + CMN + LDA + fMLLR"),
        ("chain", "8 MFCC + CMN"),
        ("chain_iv", "8 MFCC + CMN + i-vectors"),
    ],
)
def test_each_kind_needs_only_its_directory_and_leaves_it_untouched(recipe, speech, name, front_end):
    before = snapshot(recipe)
    recognizer = pickle.loads(pickle.dumps(opened(recipe / "exp" / name)))
    heard = recognizer.recognize(speech, timed=True)
    assert recognizer.info.front_end == front_end
    assert {"abc", "dé"} <= recognizer.decoder.vocabulary
    assert {name: list(transcript.words) for name, transcript in heard.items()} == TEXTS
    # A word's first phone may take in the pause before it.
    for name, transcript in heard.items():
        assert [start for start, _ in transcript.times] == pytest.approx(STARTS[name], abs=0.2)
    assert snapshot(recipe) == before


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *[(name, {}) for name in ("deltas", "sat", "dnn", "chain_iv")],
        ("lda", {"lm_weight": 90, "insertion_penalty": 4}),
    ],
)
def test_the_fast_decoder_gives_kaldis_words_and_times(recipe, speech, cache, name, settings):
    usual = opened(recipe / "exp" / name, **settings)
    fast = pickle.loads(pickle.dumps(opened(recipe / "exp" / name, cache=cache, decoder="fast", **settings)))
    assert fast.recognize(speech, timed=True) == usual.recognize(speech, timed=True)
    assert fast.info.label.endswith("(fast decoder)")
    assert fast.info.fingerprint != usual.info.fingerprint


def test_the_fast_decoder_says_why_it_cannot_serve_a_model(kaldi, copy, speech, caplog):
    Runner(kaldi, copy / "exp/lda", "To text").run("text", "gmm-copy --binary=false final.mdl final.mdl")
    recognizer = opened("exp/lda", decoder="fast")
    assert "keeps Kaldi's decoder" in caplog.text
    assert "final.mdl is in text form" in caplog.text
    assert (recognizer.info.decoder, len(recognizer.recognize(speech))) == ("kaldi", len(SAMPLES))


def test_a_gmm_and_its_network_share_the_fmllr_pass(recipe, speech, monkeypatch):
    recognizers = [opened(recipe / "exp" / name) for name in ("sat", "dnn")]
    passes, adapt = [], Fmllr.adapt
    monkeypatch.setattr(Fmllr, "adapt", lambda *arguments: passes.append(1) or adapt(*arguments))
    assert recognizers[0].recognize(speech) == recognizers[1].recognize(speech)
    assert len(passes) == 1


def test_a_speaker_is_not_affected_by_others_or_by_audio_without_frames(recipe, speech, caplog):
    recognizer = opened(recipe / "exp/sat")
    others = {"blip": np.zeros(50), "none": np.zeros(0), "mute": np.zeros(4000), **sing("another", 1, 7)[0]}
    speakers = {**speech.speakers, **{name: name for name in others}}
    crowd = Speech(RATE, others | SAMPLES, speakers, speech.scratch)
    assert recognizer.recognize(crowd).keys() == speakers.keys() - {"blip", "none"}
    assert "blip, none" in caplog.text
    for name, features in recognizer.prepared(speech).items():
        assert np.array_equal(features, recognizer.prepared(crowd)[name])


def test_a_speaker_with_little_speech_gets_the_unadapted_model(recipe, copy, speech):
    alone = dataclasses.replace(speech, speakers={name: name for name in SAMPLES})
    heard = opened(recipe / "exp/sat").recognize(alone, timed=True)
    (copy / "exp/sat/final.alimdl").rename("exp/sat/final.mdl")
    assert heard == opened("exp/sat").recognize(dataclasses.replace(alone, _shared={}), timed=True)


def test_a_feature_enhancer_acts_on_fmllr_features_only(recipe, speech):
    first = next(iter(SAMPLES))
    echo = dataclasses.replace(speech, feature_enhancer=lambda given: dict.fromkeys(given, given[first]))
    for name in ("sat", "dnn"):
        heard = opened(recipe / "exp" / name).recognize(echo)
        assert {transcript.words for transcript in heard.values()} == {tuple(TEXTS[first])}
    with pytest.raises(EvalkitError, match="acts on fMLLR features"):
        opened(recipe / "exp/lda").recognize(echo)


def test_the_fingerprint_follows_contents_and_settings_but_not_places(recipe, copy):
    original = opened(recipe / "exp/lda").info.fingerprint
    assert opened("exp/lda").info.fingerprint == original
    changed = [opened("exp/lda", lm_weight=9).info.fingerprint]
    (copy / "conf/mfcc.conf").write_text(MFCC_CONFIG + "--low-freq=60\n")
    changed.append(opened("exp/lda").info.fingerprint)
    shutil.copyfile("exp/sat/final.mdl", "exp/lda/final.mdl")
    changed.append(opened("exp/lda").info.fingerprint)
    assert len({original, *changed}) == 4


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("lda", {"rate": 16000}, "at 16000 Hz, but .*mfcc.conf is for 8000 Hz"),
        ("lda", {"mfcc_config": "conf/mfcc_hires.conf"}, "makes 20 MFCCs, but .* takes 8"),
        ("lda", {"graph": "exp/dnn"}, "lacks HCLG.fst"),
        ("lda", {"beam": 0}, "beam must be above 0"),
        ("lda", {"ivector_extractor": "exp/extractor"}, "takes no i-vectors"),
        ("absent", {}, "directory=exp/absent does not exist"),
        ("dnn", {"transforms": "exp/lda"}, "must be a speaker-adaptive GMM"),
        ("dnn", {"network": "7.nnet"}, "lacks 7.nnet"),
        ("chain", {"transforms": "exp/sat"}, "takes no fMLLR features"),
    ],
)
def test_settings_that_do_not_fit_are_refused(copy, name, settings, message):
    with pytest.raises(EvalkitError, match=message):
        opened(f"exp/{name}", **settings)


@pytest.mark.parametrize(
    ("name", "file", "content", "message"),
    [
        ("lda", "exp/lda/final.mdl", None, "lacks final.mdl"),
        ("lda", "exp/lda/final.mdl", "junk", "neither a GMM nor an nnet3 model"),
        ("lda", "exp/lda/final.mat", None, "or final.mat, missing"),
        ("lda", "exp/lda/cmvn_opts", "--norm-vars=true; touch hit", "line 1: .* plain value"),
        ("lda", "exp/sat/graph/num_pdfs", "3", "it has 3 pdfs"),
        ("lda", "exp/sat/graph/words.txt", "<eps> 0", "lacks words of the HCLG.fst"),
        ("lda", "exp/sat/graph_big/HCLG.fst", "", "several fit. Set graph"),
        ("lda", "conf/mfcc_other.conf", "--num-ceps=8", "several fit. Set mfcc_config"),
        ("lda", "conf/mfcc.conf", MFCC_CONFIG + "--window-type=square", "Invalid window type"),
        ("dnn", "exp/dnn/final.feature_transform", None, "lacks final.feature_transform"),
        ("dnn", "exp/dnn/cmvn_opts", "--norm-vars=true", "does not say what features"),
        ("chain", "exp/chain/frame_subsampling_factor", None, "frame_subsampling_factor is missing"),
        ("chain_iv", "exp/extractor/final.ie", None, "takes i-vectors.* Set ivector_extractor"),
        ("chain_iv", "exp/extractor/final.dubm", None, "lacks final.dubm"),
    ],
)
def test_a_damaged_or_ambiguous_recipe_is_refused(copy, name, file, content, message):
    (copy / file).unlink(missing_ok=True)
    if content is not None:
        (copy / file).parent.mkdir(exist_ok=True)
        (copy / file).write_text(content)
    with pytest.raises(EvalkitError, match=message):
        opened(f"exp/{name}")


def test_another_extractor_is_refused(copy):
    (copy / "exp/extractor/final.ie.id").unlink()
    with pytest.raises(EvalkitError, match="trained with another i-vector extractor"):
        opened("exp/chain_iv", ivector_extractor="exp/extractor")


def test_the_graph_of_another_tree_is_refused_without_its_num_pdfs(kaldi, copy):
    runner = Runner(kaldi, copy / "exp", "Making monophones")
    runner.run("mono", "gmm-init-mono sat/language/topo 8 lda/final.mdl lda/tree")
    with pytest.raises(EvalkitError, match="its paths do not spell its words"):
        opened("exp/lda", graph="exp/sat/graph")
