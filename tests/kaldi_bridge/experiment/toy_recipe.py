"""A recipe folder with a tiny experiment of each kind, on a language of tones."""

import shutil

import numpy as np

from kaldi_bridge.data import Utterance
from kaldi_bridge.experiment.features import Features
from kaldi_bridge.gmm_training import train_gmm
from kaldi_bridge.graph import build_graph
from kaldi_bridge.network_training import train_dnn
from kaldi_bridge.runner import Runner
from kaldi_bridge.tables import matrix_entry, read_integers, read_matrices, write_lines
from tests.kaldi_bridge.toy_speech import GMM, LEXICON, NETWORK, WORDS

RATE = 8000
MFCC_CONFIG = "--sample-frequency=8000  # telephone speech\n--use-energy=false\n--num-ceps=8\n"
_HERTZ = {"_": 0, "a": 400, "b": 900, "c": 1500, "d": 2200, "e": 3100}


def sing(speaker, count, seed):
    """Samples, words and the second at which each word starts, by id."""
    random = np.random.default_rng(seed)
    pitch = random.uniform(0.97, 1.03)
    samples, texts, starts = {}, {}, {}
    for number in range(count):
        name = f"{speaker} take,{number}"
        texts[name], starts[name], hertz = random.choice(list(WORDS), 3).tolist(), [], [0] * 1600
        for word in texts[name]:
            starts[name].append(len(hertz) / RATE)
            for phone in WORDS[word] + "_":
                hertz += [_HERTZ[phone] * pitch] * random.integers(1100, 1400)
        tones = np.sin(2 * np.pi * np.cumsum(hertz) / RATE) * np.sign(hertz)
        samples[name] = 0.1 * tones + random.normal(0, 0.01, len(hertz))
    return samples, texts, starts


def build_recipe(kaldi, root):
    """`exp/sat`, `exp/lda`, `exp/deltas`, `exp/dnn`, `exp/chain`, `exp/chain_iv` and `exp/extractor`."""
    write_lines(root / "conf/mfcc.conf", [MFCC_CONFIG])
    write_lines(root / "conf/mfcc_hires.conf", ["--sample-frequency=8000", "--num-ceps=20"])
    runner = Runner(kaldi, root / "exp", "Building the recipe")
    utterances = []
    for seed in range(4):
        samples, texts, _ = sing(seed, 12, seed)
        features = Features.read(root / "conf/mfcc.conf").compute(runner, samples)
        utterances += [Utterance(name, str(seed), texts[name], features[name]) for name in samples]
    gmm = train_gmm(kaldi, root / "exp/sat", utterances, LEXICON, GMM)
    build_graph(kaldi, root / "exp/sat/graph", gmm)
    train_dnn(kaldi, root / "exp/dnn", gmm, NETWORK)
    _copy(runner, "sat/tree", "dnn/tree")
    for name in ("tree", "final.mat", "splice_opts", "cmvn_opts"):
        _copy(runner, f"sat/{name}", f"lda/{name}")
    _copy(runner, "sat/final.alimdl", "lda/final.mdl")

    frames = np.concatenate([utterance.features for utterance in utterances])
    ends = np.cumsum([len(utterance.features) for utterance in utterances])[:-1]
    for name, values in (("raw", frames), ("centred", frames - frames.mean(axis=0))):
        entries = [matrix_entry(f"u{n:02d}", matrix) for n, matrix in enumerate(np.split(values, ends))]
        (runner.folder / name).write_bytes(b"".join(entries))
    _align(runner, gmm, utterances)
    _delta_gmm(runner)
    _extractor(runner)
    for name, ivectors in (("chain", False), ("chain_iv", True)):
        _chain(runner, name, ivectors)
    return root


def _copy(runner, source, target):
    (runner.folder / target).parent.mkdir(exist_ok=True)
    shutil.copyfile(runner.folder / source, runner.folder / target)


def _align(runner, gmm, utterances):
    numbers = dict(line.split() for line in (gmm.lang / "words.txt").read_text(encoding="utf-8").splitlines())
    rows = (" ".join([f"u{n:02d}", *map(numbers.get, x.words)]) for n, x in enumerate(utterances))
    write_lines(runner.folder / "text", rows)
    runner.run(
        "align",
        "splice-feats --left-context=1 --right-context=1 ark:centred ark:-",
        "transform-feats lda/final.mat ark:- ark:-",
        "gmm-align --self-loop-scale=0.1 --acoustic-scale=0.1 lda/tree lda/final.mdl sat/language/L.fst "
        "ark:- ark:text ark,t:ali",
    )


def _delta_gmm(runner):
    _copy(runner, "sat/tree", "deltas/tree")
    write_lines(runner.folder / "deltas/delta_opts", ["--delta-order=1"])
    runner.run("deltas", "add-deltas --delta-order=1 ark:centred ark:with_deltas")
    runner.run("flat", "gmm-init-model-flat sat/tree sat/language/topo flat.mdl ark:with_deltas")
    accumulate = "gmm-acc-stats-ali flat.mdl ark:with_deltas ark:ali -"
    runner.run("estimate", accumulate, "gmm-est flat.mdl - deltas/final.mdl")


def _extractor(runner):
    write_lines(runner.folder / "extractor/splice_opts", ["--left-context=1 --right-context=1"])
    write_lines(runner.folder / "extractor/online_cmvn.conf", ["# nothing"])
    write_lines(runner.folder / "extractor/final.ie.id", ["0123abcd"])
    _copy(runner, "sat/final.mat", "extractor/final.mat")
    runner.run("cmvn", "compute-cmvn-stats ark:raw extractor/global_cmvn.stats")
    ubm = "gmm-global-init-from-feats --num-gauss=8 --num-iters=2 --num-threads=1"
    runner.run("ubm", f"{ubm} ark:centred extractor/final.dubm")
    initialize = "ivector-extractor-init --ivector-dim=3 --use-weights=false - extractor/final.ie"
    runner.run("extractor", "gmm-global-to-fgmm extractor/final.dubm -", initialize)


def _chain(runner, name, ivectors):
    """No priors and every second frame, as in a chain model. One affine layer is a linear discriminant."""
    pdfs = read_integers(runner.run("pdfs", "ali-to-pdf sat/final.mdl ark:ali ark,t:-"))
    features = dict(read_matrices(runner.folder / "centred"))
    labels, frames = np.concatenate(list(pdfs.values())), np.concatenate([features[key] for key in pdfs])
    count = int(runner.run("count", "tree-info sat/tree").split()[1])
    means = np.array(
        [frames[labels == pdf].mean(axis=0) if pdf in labels else [99] * 8 for pdf in range(count)]
    )
    weights = 0.2 * means @ np.linalg.inv(np.cov((frames - means[labels]).T))
    layer = np.column_stack([weights, np.zeros((count, 3 * ivectors)), -0.5 * (weights * means).sum(axis=1)])
    write_lines(runner.folder / "layer.mat", ["[", *(" ".join(map(str, row)) for row in layer), "]"])
    source = "Append(input, ReplaceIndex(ivector, t, 0))" if ivectors else "input"
    config = [
        *["input-node name=ivector dim=3"] * ivectors,
        "input-node name=input dim=8",
        "component name=layer type=AffineComponent matrix=layer.mat",
        f"component-node name=layer component=layer input={source}",
        "output-node name=output input=layer",
    ]
    write_lines(runner.folder / "network.config", config)
    _copy(runner, "sat/tree", f"{name}/tree")
    runner.run("network", "nnet3-init network.config -", f"nnet3-am-init sat/final.mdl - {name}/final.mdl")
    write_lines(runner.folder / name / "cmvn_opts", ["--norm-means=true --norm-vars=false"])
    write_lines(runner.folder / name / "frame_subsampling_factor", [2])
    if ivectors:
        _copy(runner, "extractor/final.ie.id", f"{name}/final.ie.id")
