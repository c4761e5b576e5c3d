"""GMM directories, decoded as by `steps/decode.sh` and `steps/decode_fmllr.sh`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kaldi_bridge.errors import KaldiError
from kaldi_bridge.experiment import options
from kaldi_bridge.experiment.fast import determinized, write_raw_lattices
from kaldi_bridge.experiment.options import Options, read_options
from kaldi_bridge.experiment.search import Search
from kaldi_bridge.experiment.speaker import normalize_command
from kaldi_bridge.fast.graph import MappedGraph
from kaldi_bridge.folders import require_files
from kaldi_bridge.runner import Runner
from kaldi_bridge.searching import likelihood_blocks
from kaldi_bridge.tables import read_matrices

SEARCH = Search(acoustic_scale=0.083333, beam=13.0, lattice_beam=6.0)
_UNSUPPORTED = {"final.fmpe": "fMMI", "final.lvtln": "linear VTLN", "raw_trans.1": "fMLLR on raw MFCCs"}


@dataclass(frozen=True)
class Gmm:
    folder: Path
    files: tuple[Path, ...]
    pdfs: int
    dimension: int
    """Of the features that the Gaussians see."""
    input_dimension: int
    cmvn: Options
    context: Options
    """For splicing if `projected`, else for deltas."""
    projected: bool
    adaptive: bool

    @property
    def steps(self) -> list[str]:
        return [*options.cmvn_name(self.cmvn), "LDA" if self.projected else "deltas"]

    def feature_commands(self) -> list[str]:
        """From `input` to the speaker-independent features."""
        if not self.projected:
            return [normalize_command(self.cmvn), f"add-deltas {self.context} ark:- ark:-"]
        splice = f"splice-feats {self.context} ark:- ark:-"
        return [normalize_command(self.cmvn), splice, "transform-feats model/final.mat ark:- ark:-"]

    def lattices(self, runner: Runner, search: Search, adapted: bool, mapped: MappedGraph | None) -> bytes:
        if not adapted:
            runner.run("features", *self.feature_commands(), "copy-feats ark:- ark:plain")
        return _lattices(runner, mapped, search, "final.mdl", "input" if adapted else "plain")


def read_gmm(runner: Runner, folder: Path, sizes: dict[str, int]) -> Gmm:
    """`sizes` is what `gmm-info` says of the folder's model, which is linked as `model`."""
    for name, method in _UNSUPPORTED.items():
        if (folder / name).exists():
            raise KaldiError(f"{folder} uses {method} (it has {name}), which is not supported.")
    projected, adaptive = (folder / "final.mat").exists(), (folder / "final.alimdl").exists()
    if (folder / "full.mat").exists() or (folder / "final.mat").is_symlink():
        require_files(folder, "LDA+MLLT GMM", ["final.mat"])
    if (folder / "final.alimdl").is_symlink() or any(folder.glob("log/acc_alimdl.*.log")):
        require_files(folder, "speaker-adaptive GMM", ["final.alimdl"])
    dimension = sizes["dimension"]
    if projected:
        context = read_options(folder / "splice_opts", options.SPLICE)
        frames = round(1 + context.number("left-context", 4) + context.number("right-context", 4))
        rows, columns = map(int, runner.run("matrix", "matrix-dim model/final.mat").split())
        if rows != dimension:
            raise KaldiError(f"{folder}: final.mat makes {rows} dimensions, but final.mdl takes {dimension}.")
        # An affine transform has one more column.
        input_dimension = options.share_out(columns - (frames > 1 and columns % frames == 1), frames, context)
    else:
        context = read_options(folder / "delta_opts", options.DELTAS)
        input_dimension = options.share_out(dimension, round(1 + context.number("delta-order", 2)), context)
    names = ["final.mdl", *["final.mat"] * projected, *["final.alimdl"] * adaptive]
    cmvn = read_options(folder / "cmvn_opts", options.CMVN)
    files = tuple(folder / name for name in names)
    return Gmm(folder, files, sizes["pdfs"], dimension, input_dimension, cmvn, context, projected, adaptive)


@dataclass(frozen=True)
class Fmllr:
    """Unsupervised adaptation with a speaker-adaptive GMM."""

    gmm: Gmm
    graph: Path
    graph_files: tuple[Path, ...]
    silence_phones: str
    search: Search
    first_beam: float
    mapped: MappedGraph | None = None

    def adapt(self, runner: Runner) -> tuple[bytes, bytes]:
        """Archives of the speaker's adapted features and of the GMM's final lattices."""
        scale = f"--acoustic-scale={self.search.acoustic_scale}"
        first = Search(self.search.acoustic_scale, self.first_beam, SEARCH.lattice_beam, max_active=2000)

        def run(log: str, *pipeline: str, stdin: bytes = b"") -> bytes:
            return runner.run(log, *pipeline, stdin=stdin, may_skip_all=True)

        def posteriors(model: str) -> list[str]:
            weigh = f"weight-silence-post 0.01 {self.silence_phones} model/{model} ark:- ark:-"
            return [f"lattice-to-post {scale} ark:- ark:-", weigh]

        def apply(transforms: str, output: str) -> None:
            run("transform", f"transform-feats --utt2spk=ark:utt2spk ark:{transforms} ark:plain ark:{output}")

        runner.run("features", *self.gmm.feature_commands(), "copy-feats ark:- ark:plain")
        run(
            "first_pass",
            *posteriors("final.alimdl"),
            "gmm-post-to-gpost model/final.alimdl ark:plain ark:- ark:-",
            "gmm-est-fmllr-gpost --spk2utt=ark:spk2utt model/final.mdl ark:plain ark,s,cs:- ark:first",
            stdin=_lattices(runner, self.mapped, first, "final.alimdl", "plain"),
        )
        if _is_identity(runner.folder / "first"):
            # The scripts would go on with final.mdl, which expects adapted features.
            lattices = _lattices(runner, self.mapped, self.search, "final.alimdl", "plain")
            return (runner.folder / "plain").read_bytes(), lattices
        apply("first", "half_adapted")
        _write_raw_lattices(runner, self.mapped, self.search, "final.mdl", "half_adapted")
        run(
            "second_transform",
            f"lattice-determinize-pruned {scale} --beam=4.0 ark:lattices ark:-",
            *posteriors("final.mdl"),
            "gmm-est-fmllr --spk2utt=ark:spk2utt model/final.mdl ark:half_adapted ark,s,cs:- ark:second",
        )
        run("compose", "compose-transforms --b-is-affine=true ark:second ark:first ark:both")
        apply("both", "adapted")
        lattices = run(
            "rescore",
            "gmm-rescore-lattice model/final.mdl ark:lattices ark:adapted ark:-",
            f"lattice-determinize-pruned {scale} --beam={self.search.lattice_beam} ark:- ark:-",
        )
        return (runner.folder / "adapted").read_bytes(), lattices


def _is_identity(transforms: Path) -> bool:
    """What Kaldi writes for a speaker with too little speech."""
    return all(np.array_equal(matrix, np.eye(*matrix.shape)) for _, matrix in read_matrices(transforms))


def _lattices(runner: Runner, mapped: MappedGraph | None, search: Search, model: str, features: str) -> bytes:
    if not mapped:
        return runner.run("decode", _decode_command(search, model, features, "-"), may_skip_all=True)
    _write_raw_lattices(runner, mapped, search, model, features)
    return determinized(runner, search)


def _write_raw_lattices(
    runner: Runner, mapped: MappedGraph | None, search: Search, model: str, features: str
) -> None:
    if mapped:
        from kaldi_bridge.mixtures import read_mixtures  # Numba is slow to import.

        score = read_mixtures((runner.folder / "model" / model).resolve()).log_likelihoods
        scores = ((key, likelihood_blocks(x, score)) for key, x in read_matrices(runner.folder / features))
        write_raw_lattices(runner, mapped, search, scores)
    else:
        decode = _decode_command(f"{search} --determinize-lattice=false", model, features, "lattices")
        runner.run("decode", decode, may_skip_all=True)


def _decode_command(search: Search | str, model: str, features: str, lattices: str) -> str:
    return f"gmm-latgen-faster {search} model/{model} graph/HCLG.fst ark:{features} ark:{lattices}"
