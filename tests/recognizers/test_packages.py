"""Chain models as people hold them: from the default recipes, from Vosk, and packed for online decoding."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from evalkit.errors import EvalkitError
from kaldi_bridge.runner import Runner
from kaldi_bridge.tables import write_lines
from tests.recognizers.building import TEXTS, opened

ONLINE = "8 MFCC + online CMN + i-vectors"


def words(recognizer, speech):
    return {name: list(each.words) for name, each in recognizer.recognize(speech).items()}


def place(target, *sources):
    Path(target).mkdir(parents=True, exist_ok=True)
    for source in sources:
        Path(source).copy_into(target)


@pytest.fixture
def online(copy):
    """`exp/chain_iv` with online CMVN, as `local/chain/run_tdnn.sh` of mini_librispeech leaves it."""
    write_lines(copy / "conf/online_cmvn.conf", ["# for apply-cmvn-online", "--cmn-window=700"])
    place("exp/extractor", "conf/online_cmvn.conf")
    place("exp/chain_iv", "exp/extractor/global_cmvn.stats")
    write_lines(copy / "exp/chain_iv/cmvn_opts", ["--config=conf/online_cmvn.conf"])
    for name in ("chain_iv/online_cmvn", "extractor/online_cmvn_iextractor"):
        (copy / "exp" / name).touch()
    return copy


@pytest.fixture
def vosk(online):
    shutil.copytree("exp/sat/graph", "vosk/graph")
    place("vosk/am", "exp/chain_iv/final.mdl", "exp/chain_iv/global_cmvn.stats")
    place("vosk/conf", "conf/mfcc.conf")
    names = ("final.dubm", "final.ie", "final.mat", "global_cmvn.stats", "online_cmvn.conf")
    place("vosk/ivector", *(f"exp/extractor/{name}" for name in names))
    write_lines(online / "vosk/ivector/splice.conf", ["--left-context=1", "--right-context=1"])
    options = ["--beam=14.0", "--frame-subsampling-factor=2", "--endpoint.silence-phones=1:2:3"]
    write_lines(online / "vosk/conf/model.conf", options)
    return online / "vosk"


def normalization(recognizer):
    model = recognizer.decoder.model
    return model.cmvn.values, model.global_cmvn.read_bytes(), model.extractor.normalized, model.subsampling


def test_a_default_chain_recipe_finds_its_cmvn_config(online, speech):
    recognizer = opened("exp/chain_iv")
    assert (recognizer.info.front_end, words(recognizer, speech)) == (ONLINE, TEXTS)
    assert recognizer.decoder.model.cmvn.values == (("cmn-window", "700"),)
    (online / "conf/online_cmvn.conf").unlink()
    assert normalization(opened("exp/chain_iv")) == normalization(recognizer)
    write_lines(online / "exp/chain_iv/cmvn_opts", ["--config=conf/gone.conf"])
    with pytest.raises(EvalkitError, match=r"normalisation from conf/gone\.conf"):
        opened("exp/chain_iv")


@pytest.mark.parametrize("folder", ["vosk", "vosk/am"])
def test_a_vosk_model_decodes_as_its_recipe_does(vosk, speech, folder):
    recognizer = opened(folder)
    assert (recognizer.info.front_end, words(recognizer, speech)) == (ONLINE, TEXTS)
    assert normalization(recognizer) == normalization(opened("exp/chain_iv"))
    assert recognizer.decoder.search.beam == 14


def test_a_vosk_model_without_statistics_is_not_normalised(vosk):
    (vosk / "am/global_cmvn.stats").unlink()
    recognizer = opened("vosk")
    assert recognizer.info.front_end == "8 MFCC + i-vectors"
    assert not recognizer.decoder.model.extractor.normalized


def test_a_graph_in_two_parts_with_its_words_inside_gives_the_same_words(kaldi, vosk, speech):
    runner, lang = Runner(kaldi, vosk / "graph", "Splitting the graph"), "../../exp/sat/language"
    numbers = dict(map(str.split, (vosk / "graph/words.txt").read_text(encoding="utf-8").splitlines()))
    arcs = "".join(
        f"0 0 {numbers[word]} {numbers[word]} 2\n" for word in {w for t in TEXTS.values() for w in t}
    )
    runner.run(
        "CL",
        f"fstdeterminizestar {lang}/L_disambig.fst",
        f"fstcomposecontext --read-disambig-syms={lang}/phones/disambig.int ilabels",
        "fstarcsort - CL.fst",
    )
    runner.run(
        "HCL",
        "make-h-transducer --disambig-syms-out=disambig_tid.int ilabels ../../exp/sat/tree ../am/final.mdl",
        "fstarcsort --sort_type=olabel",
        "fstcompose - CL.fst",
        "fstdeterminizestar",
        "add-self-loops --disambig-syms=disambig_tid.int --self-loop-scale=0.1 ../am/final.mdl",
        "fstarcsort --sort_type=olabel",
        "fstconvert --fst_type=olabel_lookahead --save_relabel_opairs=relabel - HCLr.fst",
    )
    runner.run(
        "G",
        "fstcompile",
        "fstrelabel --relabel_ipairs=relabel",
        "fstarcsort",
        "fstsymbols --osymbols=words.txt - Gr.fst",
        stdin=f"{arcs}0\n".encode(),
    )
    for name in ("HCLG.fst", "words.txt"):
        (vosk / "graph" / name).unlink()
    assert words(opened("vosk"), speech) == TEXTS
    with pytest.raises(EvalkitError, match="--compose-graph"):
        opened("exp/lda", graph="vosk/graph")


def test_a_vosk_model_rescores_with_its_own_larger_model(kaldi, vosk, speech):
    runner = Runner(kaldi, vosk / "rescore", "Making language models")
    numbers = dict(map(str.split, (vosk / "graph/words.txt").read_text(encoding="utf-8").splitlines()))
    barred = next(iter(TEXTS.values()))[0]
    arcs = "".join(f"0 0 {number} {number} 0\n" for word, number in numbers.items() if word[0] not in "<#")
    runner.run("first", "fstcompile - G.fst", stdin=f"{arcs}0\n".encode())
    costs = {number: -900 if word == barred else -1 for word, number in numbers.items() if int(number)}
    lines = "".join(f"{cost} {number}\n" for number, cost in costs.items())
    arpa = f"\\data\\\nngram 1={len(costs)}\n\\1-grams:\n{lines}\\end\\\n"
    symbols = f"--bos-symbol={numbers['<s>']} --eos-symbol={numbers['</s>']}"
    runner.run("larger", f"arpa-to-const-arpa {symbols} - G.carpa", stdin=arpa.encode())
    rescored = words(opened("vosk", acoustic_scale=0.02, lattice_beam=8, lm_weight=10), speech)
    assert rescored.keys() == TEXTS.keys()
    assert sum(text.count(barred) for text in rescored.values()) < sum(
        t.count(barred) for t in TEXTS.values()
    )


def test_a_folder_for_online_decoding_keeps_its_settings_wherever_it_has_moved(online, speech):
    target, gone = "exp/chain_online", "/another/machine/exp/chain_online"
    names = ("final.mdl", "tree", "frame_subsampling_factor", "global_cmvn.stats", "online_cmvn")
    place(target, *(f"exp/chain_iv/{name}" for name in names))
    shutil.copytree("exp/extractor", f"{target}/ivector_extractor")
    place(f"{target}/conf", "conf/mfcc.conf", "conf/online_cmvn.conf")
    write_lines(online / target / "conf/ivector_extractor.conf", ["--max-count=100", "--num-gselect=4"])
    options = [
        "--feature-type=mfcc",
        f"--mfcc-config={gone}/conf/mfcc.conf",
        f"--ivector-extraction-config={gone}/conf/ivector_extractor.conf",
        "--endpoint.silence-phones=1:2",
        f"--cmvn-config={gone}/conf/online_cmvn.conf",
        f"--global-cmvn-stats={gone}/global_cmvn.stats",
    ]
    write_lines(online / target / "conf/online.conf", options)
    recognizer = opened(target)
    assert (recognizer.info.front_end, words(recognizer, speech)) == (ONLINE, TEXTS)
    assert normalization(recognizer) == normalization(opened("exp/chain_iv"))
    assert recognizer.decoder.model.extractor.max_count == 100
    write_lines(online / target / "conf/online.conf", [*options, "--add-pitch=true"])
    with pytest.raises(EvalkitError, match="pitch"):
        opened(target)


def test_filter_banks_are_found_and_are_the_cepstra_before_their_transform(copy, speech):
    (copy / "conf/mfcc.conf").write_text(
        "--sample-frequency=8000 --use-energy=false --num-mel-bins=8 --num-ceps=8"
    )
    write_lines(copy / "conf/fbank.conf", ["--sample-frequency=8000", "--num-mel-bins=8"])
    with pytest.raises(EvalkitError, match="several fit"):
        opened("exp/chain")
    mfcc = opened("exp/chain", mfcc_config="conf/mfcc.conf")
    (copy / "conf/mfcc.conf").unlink()
    fbank = opened("exp/chain")
    assert fbank.info.front_end == "8 filter bank + CMN"
    for name in TEXTS:
        first = fbank.prepared(speech)[name].sum(axis=1) / np.sqrt(8)
        np.testing.assert_allclose(first, mfcc.prepared(speech)[name][:, 0], atol=0.3)
