"""The steps that every GMM stage shares, each run over the shards of the data."""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kaldi_bridge.checkpoints import Checkpoints
from kaldi_bridge.data import Entry, Index, shards_of
from kaldi_bridge.errors import KaldiError, first_few
from kaldi_bridge.folders import remove
from kaldi_bridge.parallel import Mapper, run_shards
from kaldi_bridge.runner import Runner
from kaldi_bridge.tables import write_lines

ALIGN_OPTIONS = "--transition-scale=1.0 --acoustic-scale=0.1 --self-loop-scale=0.1 --beam=10 --retry-beam=40"
log = logging.getLogger(__name__)


@dataclass
class Trainer:
    """Works on `final.mdl` and `tree` in a stage's folder, where `data` and `lang` are linked.

    Each shard has its features in `JOB.feats`, its graphs in `JOB.fsts` and its alignments in `JOB.ali`.
    """

    runner: Runner
    mapper: Mapper
    boost_silence: float = 1.0
    entries: Sequence[Entry] = field(default=(), init=False)

    def __post_init__(self) -> None:
        # Features and graphs are large, and can be made again from these.
        self._checkpoints = Checkpoints(self.runner, "final.mdl", "final.mat", "tree", "*.ali", "*.trans")

    @property
    def resumed(self) -> bool:
        """Whether the iterations go on from a killed run, whose model and alignments are back in place."""
        return self._checkpoints.done > 0

    def iterations(self, count: int) -> Iterator[int]:
        """Those that remain, counted from 1."""
        return (step + 1 for step in self._checkpoints.steps(count))

    def each(self, log: str, *pipeline: str) -> None:
        run_shards(self.runner, self.mapper, shards_of(self.entries), log, *pipeline)

    def files(self, suffix: str) -> str:
        return " ".join(f"{shard}.{suffix}" for shard in shards_of(self.entries))

    def select(self, entries: Sequence[Entry], *transforms: str) -> None:
        """Train on these utterances, with features that have passed through `transforms`."""
        self.entries = entries
        write_lines(self.runner.folder / "selected", (entry.key for entry in entries))
        source = "subset-feats --include=selected ark:data/JOB.ark ark:-"
        self.each("features", source, *transforms, "copy-feats ark:- ark:JOB.feats")

    def compile_graphs(self) -> None:
        write_selected(self.runner.folder / "data", self.runner.folder, self.entries, "text")
        self.each("graphs", f"{compile_graphs_command()} ark:JOB.text ark:JOB.fsts")

    def align(self, log: str) -> None:
        self.each(
            log,
            f"gmm-boost-silence --boost={self.boost_silence} 1 final.mdl -",
            f"gmm-align-compiled {ALIGN_OPTIONS} - ark:JOB.fsts ark,s,cs:JOB.feats ark,t:JOB.ali",
        )

    def reestimate(self, log: str, options: str) -> None:
        """One update of the model from the alignments, with these options for `gmm-est`."""
        from kaldi_bridge.statistics import gather_statistics  # Numba is slow to import.

        statistics = gather_statistics(self.runner.folder, shards_of(self.entries), self.mapper)
        self.runner.run(log, f"gmm-est {options} final.mdl - final.mdl", stdin=statistics)

    def update(self, log: str, options: str, output: str) -> None:
        self.runner.run(log, f"gmm-sum-accs - {self.files('acc')}", f"gmm-est {options} final.mdl - {output}")

    def flat_start(self, dimension: int) -> None:
        """Monophones of one Gaussian a state, from equally spaced alignments."""
        self.runner.run(
            "init",
            "gmm-init-mono --shared-phones=lang/phones/sets.int "
            f"--train-feats=ark:{self.entries[0].shard}.feats lang/topo {dimension} final.mdl tree",
        )
        self.compile_graphs()
        self.each("align.0", "align-equal-compiled ark:JOB.fsts ark,s,cs:JOB.feats ark,t:JOB.ali")
        self.reestimate("update.0", "--min-gaussian-occupancy=3")

    def iterate(
        self,
        iterations: int,
        gaussians: int,
        realign: Collection[int],
        refit: Callable[[int], None] | None = None,
        power: float = 0.25,
    ) -> None:
        """Viterbi training. The Gaussians reach their number after three quarters of the iterations."""
        start = self.sizes()["pdfs"]
        growing = max(1, iterations * 3 // 4)
        for iteration in self.iterations(iterations):
            if iteration in realign:
                self.align(f"align.{iteration}")
            if refit:
                refit(iteration)
            target = start + (gaussians - start) * min(iteration, growing) // growing
            self.reestimate(f"update.{iteration}", f"--mix-up={target} --power={power}")

    def sizes(self) -> dict[str, int]:
        lines = self.runner.run("info", "gmm-info final.mdl").decode().splitlines()
        return {line.split()[-2]: int(line.split()[-1]) for line in lines}

    def skipped(self, limit: float, empty: Sequence[str] = (), warn: bool = True) -> list[str]:
        done = keys_in(self.runner.folder, "*.ali")
        return skipped_utterances(self.runner, self.entries, done, limit, empty, warn)

    def tidy(self) -> None:
        remove(
            self.runner.folder, "*.feats", "*.fsts", "*.acc", "*.text", "*.post", "selected", "questions.*"
        )


def compile_graphs_command(model: str = "") -> str:
    """`model` is the folder of the model and its tree, with a final slash."""
    disambiguation = "--read-disambig-syms=lang/phones/disambig.int"
    return f"compile-train-graphs {disambiguation} {model}tree {model}final.mdl lang/L.fst"


def write_selected(source: Path, target: Path, entries: Sequence[Entry], suffix: str) -> None:
    """Copy these utterances' lines of each shard's text table."""
    keys = {entry.key for entry in entries}
    for name in (f"{shard}.{suffix}" for shard in shards_of(entries)):
        lines = (source / name).read_text().splitlines()
        write_lines(target / name, (line for line in lines if line.split()[0] in keys))


def keys_in(folder: Path, pattern: str) -> set[str]:
    """The keys of text tables."""
    return {
        line.split(maxsplit=1)[0] for path in folder.glob(pattern) for line in path.read_text().splitlines()
    }


def skipped_utterances(
    runner: Runner,
    entries: Sequence[Entry],
    done: Collection[str],
    limit: float,
    empty: Sequence[str] = (),
    warn: bool = True,
) -> list[str]:
    """The ids whose keys are not `done`. Kaldi exits with 0 if it managed even one utterance."""
    skipped = [*empty, *(entry.id for entry in entries if entry.key not in done)]
    total = len(entries) + len(empty)
    message = (
        f"{runner.stage}: {len(skipped)} of {total} utterances could not be aligned ({first_few(skipped)})."
    )
    if len(skipped) > limit * total:
        raise KaldiError(
            f"{message} They may be too short for their words, or have the wrong transcripts.\n"
            f"  Logs: {runner.folder / 'log'}"
        )
    if skipped and warn:
        log.warning("%s They are left out.", message)
    return skipped


def sample(index: Index, count: int | None, short: bool = False) -> list[Entry]:
    """Utterances spread evenly over the corpus; if `short`, over its short ones, for a flat start."""
    pool = list(index.entries)
    if count is None or count >= len(pool):
        return pool
    if short:
        shortest = sorted(pool, key=lambda entry: entry.frames)[: max(3 * count, len(pool) // 3)]
        pool = sorted(shortest, key=lambda entry: entry.key)
    return [pool[i * len(pool) // count] for i in range(count)]
