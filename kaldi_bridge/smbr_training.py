"""Sequence training of a DNN for state-level minimum Bayes risk."""

import functools
import logging
import math
import re
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from kaldi_bridge.checkpoints import Checkpoints
from kaldi_bridge.data import FRAMES_AN_HOUR, Entry, Index, shards_of
from kaldi_bridge.folders import Stages, build_folder, copy_files, read_json, remove, write_json
from kaldi_bridge.graph import compile_graph, write_unigram
from kaldi_bridge.install import SUMMARY
from kaldi_bridge.lang import silence_phones
from kaldi_bridge.locate import Kaldi
from kaldi_bridge.models import PRIORS, DnnModel, GmmModel, forward_command, write_priors
from kaldi_bridge.network import forward, read_network, softmax
from kaldi_bridge.parallel import Mapper, choose_mapper, run_shard, threads_for
from kaldi_bridge.progress import reporting
from kaldi_bridge.runner import Runner
from kaldi_bridge.settings import SmbrSettings
from kaldi_bridge.tables import read_integers, read_matrices, write_lines
from kaldi_bridge.viterbi_training import (
    ALIGN_OPTIONS,
    compile_graphs_command,
    keys_in,
    sample,
    skipped_utterances,
    write_selected,
)

_PRIOR_UTTERANCES = 2000
_FRAMES_A_STEP = 500_000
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
        index = Index.read(gmm.adapted)
        frames_each = statistics.fmean(entry.frames for entry in index.entries)
        wanted = math.ceil(settings.hours * FRAMES_AN_HOUR / frames_each) if settings.hours else None
        entries = sample(index, wanted)
        (shards := stages.work / "shards").mkdir(parents=True, exist_ok=True)
        run = functools.partial(
            stages.run, model=dnn.folder, lang=gmm.lang, adapted=gmm.adapted, shards=shards
        )
        graph = run("graph", functools.partial(_write_graph, index.entries))
        lattices = run(
            "denominator", functools.partial(_write_lattices, entries, settings, mapper), graph=graph
        )
        steps = 1 + sum(entry.frames for entry in entries) // _FRAMES_A_STEP
        last, objectives = dnn.folder, []
        for epoch in range(1, settings.epochs + 1):
            train = functools.partial(_epoch, epoch, steps, settings)
            last = run(f"pass{epoch}", train, previous=last, lattices=lattices)
            accuracies, frames = np.transpose(read_json(last / "accuracies.json"))
            objectives.append(float(np.average(accuracies, weights=frames)))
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


def _write_graph(entries: Sequence[Entry], runner: Runner) -> None:
    """With a unigram model of the training text."""
    counts: Counter[int] = Counter()
    for shard in shards_of(entries):
        for words in read_integers((runner.folder / f"adapted/{shard}.text").read_bytes()).values():
            counts.update(words.tolist())
    compile_graph(runner, write_unigram(runner, counts, len(entries)))


def _write_lattices(entries: Sequence[Entry], settings: SmbrSettings, mapper: Mapper, runner: Runner) -> None:
    """The DNN's alignments and lattices go to `shards`, which outlives a killed run. Their lists stay."""
    folder, shards = runner.folder, shards_of(entries)
    for suffix in ("text", "scp"):
        write_selected(folder / "adapted", folder, entries, suffix)
    left = [shard for shard in shards if not (folder / f"shards/{shard}.lat.list").exists()]
    finished = mapper(functools.partial(_decode_shard, runner, settings), left)
    list(reporting(runner.stage, finished, len(shards), len(shards) - len(left)))
    done = keys_in(folder, "shards/*.ali.list") & keys_in(folder, "shards/*.lat.list")
    write_json(folder / "skipped.json", skipped_utterances(runner, entries, done, settings.max_skipped))

    def lines(pattern: str) -> list[str]:
        return sorted(line for path in folder.glob(pattern) for line in path.read_text().splitlines())

    for kind in ("ali", "lat"):
        write_lines(folder / kind, (line.replace(" ", " shards/") for line in lines(f"shards/*.{kind}.list")))
    write_lines(folder / "features", (line for line in lines("*.scp") if line.split()[0] in done))
    remove(folder, "*.text", "*.scp")


def _decode_shard(runner: Runner, settings: SmbrSettings, shard: int) -> None:
    score = forward_command("model", "scp:JOB.scp")
    pipelines = {
        "graphs": [f"{compile_graphs_command('model/')} ark:JOB.text ark:JOB.fsts"],
        "align": [
            score,
            f"align-compiled-mapped {ALIGN_OPTIONS} model/final.mdl ark,s,cs:JOB.fsts ark:- "
            "ark,scp:JOB.ali,JOB.ali.list",
        ],
        "lattices": [
            score,
            f"latgen-faster-mapped {settings.search.options} --lattice-beam={settings.lattice_beam} "
            "--max-mem=20000000 model/final.mdl graph/HCLG.fst ark:- ark,scp:JOB.lat,JOB.lat.list",
        ],
    }
    for name, pipeline in pipelines.items():
        run_shard(runner, name, pipeline, shard)
    remove(runner.folder, f"{shard}.fsts")
    for suffix in ("ali", "lat", "ali.list", "lat.list"):
        (runner.folder / f"{shard}.{suffix}").replace(runner.folder / f"shards/{shard}.{suffix}")


def _epoch(epoch: int, steps: int, settings: SmbrSettings, runner: Runner) -> None:
    """Kaldi's trainer has no state but the weights, so the steps do not change the result."""
    folder = runner.folder
    utterances = (folder / "lattices/features").read_text().splitlines()
    np.random.default_rng([settings.seed, epoch]).shuffle(utterances)
    parts = np.array_split(utterances, min(steps, len(utterances)))
    checkpoints = Checkpoints(runner, "final.nnet", "accuracies.json")
    accuracies = read_json(folder / "accuracies.json") if checkpoints.done else []
    for step in checkpoints.steps(len(parts)):
        write_lines(folder / "features", parts[step])
        runner.run(
            f"train.{step}",
            f"nnet-train-mpe-sequential {runner.kaldi.use_gpu} --do-smbr=true --one-silence-class=true "
            f"--silence-phones={silence_phones(folder / 'lang')} "
            f"--max-frames={2**31 - 1} --acoustic-scale={1 / settings.search.lm_weight} "
            f"--learn-rate={settings.learning_rate} --feature-transform=model/final.feature_transform "
            f"--class-frame-counts=model/{PRIORS} {'' if step else 'previous/'}final.nnet model/final.mdl "
            "scp:features scp:lattices/lat scp:lattices/ali final.nnet",
        )
        found = re.findall(r"frame-accuracy is (\S+) over (\d+)", runner.read_log(f"train.{step}"))[-1]
        accuracies.append([float(each) for each in found])
        write_json(folder / "accuracies.json", accuracies)


def _estimate_priors(folder: Path, gmm: GmmModel, entries: Sequence[Entry]) -> None:
    """Sequence training shifts the outputs, so the priors become their mean, as in Kaldi's recipe."""
    network = read_network(folder / "final.feature_transform") + read_network(folder / "final.nnet")
    chosen = {entry.key for entry in entries[:: 1 + len(entries) // _PRIOR_UTTERANCES]}
    counts = np.zeros(network[-1].outputs)
    with threadpool_limits(1):
        for shard in shards_of(entries):
            for key, features in read_matrices(gmm.adapted / f"{shard}.ark"):
                if key in chosen:
                    counts += softmax(forward(network, features)).sum(axis=0)
    write_priors(folder, counts)
