"""Sequence training of a DNN for state-level minimum Bayes risk."""

import functools
import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from kaldi_bridge.data import Entry, Index, shards_of
from kaldi_bridge.folders import Stages, build_folder, copy_files, read_json, remove, write_json
from kaldi_bridge.graph import compile_graph, write_unigram
from kaldi_bridge.install import SUMMARY
from kaldi_bridge.lang import silence_phones
from kaldi_bridge.locate import Kaldi
from kaldi_bridge.models import PRIORS, DnnModel, GmmModel, forward_command, write_priors
from kaldi_bridge.network import forward, read_network
from kaldi_bridge.parallel import Mapper, choose_mapper, run_shards, threads_for
from kaldi_bridge.runner import Runner
from kaldi_bridge.settings import SmbrSettings
from kaldi_bridge.tables import read_integers, read_matrices, write_lines
from kaldi_bridge.viterbi_training import ALIGN_OPTIONS, compile_graphs_command, keys_in, skipped_utterances

_PRIOR_UTTERANCES = 2000
log = logging.getLogger(__name__)


def train_smbr(
    kaldi: Kaldi,
    folder: Path,
    dnn: DnnModel,
    gmm: GmmModel,
    settings: SmbrSettings,
    *,
    jobs: int = 1,
    mapper: Mapper | None = None,
) -> DnnModel:
    """Continue `dnn`, which was trained from `gmm`. The summary holds each epoch's objective."""
    mapper = choose_mapper(jobs, mapper)

    def build(stages: Stages) -> Path:
        stages = replace(stages, threads=threads_for(dnn.units, jobs))
        entries = Index.read(gmm.adapted).entries
        run = functools.partial(stages.run, model=dnn.folder, lang=gmm.lang, adapted=gmm.adapted)
        lattices = run("lattices", functools.partial(_write_lattices, entries, settings, mapper))
        last, objectives = dnn.folder, []
        for epoch in range(1, settings.epochs + 1):
            last = run(
                f"epoch{epoch}", functools.partial(_epoch, epoch, settings), previous=last, lattices=lattices
            )
            objectives.append(read_json(last / "objective.json"))
        if len(objectives) > 1 and objectives[-1] <= objectives[0]:
            log.warning("The sMBR objective did not rise: %s. Try another learning rate.", objectives)

        def publish(runner: Runner) -> None:
            copy_files(dnn.folder, runner.folder, "final.mdl", "tree", "final.feature_transform")
            copy_files(last, runner.folder, "final.nnet")
            _estimate_priors(runner.folder, gmm, entries)
            skipped = read_json(lattices / "skipped.json")
            write_json(
                runner.folder / SUMMARY,
                {"kaldi": kaldi.identity, "objectives": objectives, "skipped": skipped},
            )

        return stages.run("final", publish)

    return DnnModel(build_folder(kaldi, folder, "Training sMBR", settings, build))


def _write_lattices(entries: Sequence[Entry], settings: SmbrSettings, mapper: Mapper, runner: Runner) -> None:
    """Alignments by the DNN, and its lattices under a unigram model of the training text."""
    folder, shards = runner.folder, shards_of(entries)
    counts: Counter[int] = Counter()
    for shard in shards:
        for words in read_integers((folder / f"adapted/{shard}.text").read_bytes()).values():
            counts.update(words.tolist())
    compile_graph(runner, write_unigram(runner, counts, len(entries)))
    each = functools.partial(run_shards, runner, mapper, shards)
    score = forward_command("model", "ark:adapted/JOB.ark")
    each("graphs", f"{compile_graphs_command('model/')} ark:adapted/JOB.text ark:JOB.fsts")
    each(
        "align",
        score,
        f"align-compiled-mapped {ALIGN_OPTIONS} model/final.mdl ark,s,cs:JOB.fsts ark:- ark,t:JOB.ali",
    )
    each(
        "lattices",
        score,
        f"latgen-faster-mapped {settings.search.options} --lattice-beam={settings.lattice_beam} "
        "--max-mem=20000000 model/final.mdl HCLG.fst ark:- ark,scp:JOB.lat,JOB.scp",
    )
    done = keys_in(folder, "*.ali") & keys_in(folder, "*.scp")
    write_json(folder / "skipped.json", skipped_utterances(runner, entries, done, settings.max_skipped))

    def lines(pattern: str) -> list[str]:
        return [line for path in sorted(folder.glob(pattern)) for line in path.read_text().splitlines()]

    write_lines(
        folder / "lattices.list", (line.replace(" ", " lattices/") for line in sorted(lines("*.scp")))
    )
    write_lines(folder / "features.list", sorted(x for x in lines("adapted/*.scp") if x.split()[0] in done))
    with (folder / "alignments").open("wb") as file:
        file.writelines((folder / f"{shard}.ali").read_bytes() for shard in shards)
    remove(folder, "*.fsts", "*.ali", "*.scp", "HCLG.fst")


def _epoch(epoch: int, settings: SmbrSettings, runner: Runner) -> None:
    utterances = (runner.folder / "lattices/features.list").read_text().splitlines()
    np.random.default_rng([settings.seed, epoch]).shuffle(utterances)
    write_lines(runner.folder / "features.list", utterances)
    runner.run(
        "train",
        f"nnet-train-mpe-sequential {runner.kaldi.use_gpu} --do-smbr=true --one-silence-class=true "
        f"--silence-phones={silence_phones(runner.folder / 'lang')} "
        f"--max-frames={2**31 - 1} --acoustic-scale={1 / settings.search.lm_weight} "
        f"--learn-rate={settings.learning_rate} --feature-transform=model/final.feature_transform "
        f"--class-frame-counts=model/{PRIORS} previous/final.nnet model/final.mdl scp:features.list "
        "scp:lattices/lattices.list ark:lattices/alignments final.nnet",
    )
    objective = re.findall(r"Overall average frame-accuracy is (\S+)", runner.read_log("train"))[-1]
    write_json(runner.folder / "objective.json", float(objective))


def _estimate_priors(folder: Path, gmm: GmmModel, entries: Sequence[Entry]) -> None:
    """Sequence training shifts the outputs, so the priors become their mean, as in Kaldi's recipe."""
    network = read_network(folder / "final.feature_transform") + read_network(folder / "final.nnet")
    chosen = {entry.key for entry in entries[:: 1 + len(entries) // _PRIOR_UTTERANCES]}
    counts = np.zeros(network[-1].outputs)
    with threadpool_limits(1):
        for shard in shards_of(entries):
            for key, features in read_matrices(gmm.adapted / f"{shard}.ark"):
                if key in chosen:
                    outputs = forward(network, features)
                    outputs = np.exp(outputs - outputs.max(axis=1, keepdims=True))
                    counts += (outputs / outputs.sum(axis=1, keepdims=True)).sum(axis=0)
    write_priors(folder, counts)
