"""nnet1 directories, after cross-entropy or sequence training, decoded as by `steps/nnet/decode.sh`."""

import re
from dataclasses import dataclass
from pathlib import Path

from kaldi_bridge.errors import KaldiError
from kaldi_bridge.experiment import options
from kaldi_bridge.experiment.fast import network_lattices
from kaldi_bridge.experiment.options import Options, read_options
from kaldi_bridge.experiment.search import Search
from kaldi_bridge.experiment.speaker import normalize_command
from kaldi_bridge.fast.graph import MappedGraph
from kaldi_bridge.folders import require_files
from kaldi_bridge.runner import Runner

SEARCH = Search(acoustic_scale=0.1, beam=13.0, lattice_beam=8.0)
_UNSUPPORTED = {
    "ivector_dim": "appended i-vectors",
    "online_cmvn_opts": "online CMVN",
    "pytel_transform.py": "a Python feature transform",
}


@dataclass(frozen=True)
class Nnet1:
    folder: Path
    network: Path
    priors: Path
    files: tuple[Path, ...]
    pdfs: int
    input_dimension: int
    cmvn: Options
    deltas: Options
    """Unlike a GMM, a network skips a step whose options are empty."""

    @property
    def steps(self) -> list[str]:
        return options.cmvn_name(self.cmvn) * bool(self.cmvn.values) + ["deltas"] * bool(self.deltas.values)

    def lattices(self, runner: Runner, search: Search, adapted: bool, mapped: MappedGraph | None) -> bytes:
        runner.link("network", self.network)
        scoring = (
            normalize_command(self.cmvn) if self.cmvn.values else "copy-feats ark:input ark:-",
            *[f"add-deltas {self.deltas} ark:- ark:-"] * bool(self.deltas.values),
            "nnet-forward --use-gpu=no --no-softmax=true "
            f"--class-frame-counts=model/{self.priors.name} "
            "--feature-transform=model/final.feature_transform network ark:- ark:-",
        )
        if mapped:
            return network_lattices(runner, mapped, search, *scoring)
        decode = f"latgen-faster-mapped {search} model/final.mdl graph/HCLG.fst ark:- ark:-"
        return runner.run("decode", *scoring, decode, may_skip_all=True)


def read_nnet1(runner: Runner, folder: Path, network: Path, pdfs: int) -> Nnet1:
    for name, method in _UNSUPPORTED.items():
        if (folder / name).exists() and (folder / name).read_bytes().strip():
            raise KaldiError(f"{folder} uses {method} (it has {name}), which is not supported for nnet1.")
    priors = "prior_counts" if (folder / "prior_counts").exists() else "ali_train_pdf.counts"
    names = ("final.mdl", "final.feature_transform", priors)
    require_files(folder, "nnet1 directory", [str(network), *names])
    runner.link("network", folder / network)
    inputs, transformed = _sizes(runner, "model/final.feature_transform")
    expected, outputs = _sizes(runner, "network")
    if (expected, outputs) != (transformed, pdfs):
        raise KaldiError(
            f"{folder}: {network} maps {expected} dimensions to {outputs}, but final.feature_transform "
            f"makes {transformed} and final.mdl has {pdfs} pdfs."
        )
    deltas = read_options(folder / "delta_opts", options.DELTAS)
    if deltas.values:
        inputs = options.share_out(inputs, round(1 + deltas.number("delta-order", 2)), deltas)
    cmvn = read_options(folder / "cmvn_opts", options.CMVN)
    files = tuple(folder / name for name in names)
    return Nnet1(folder, folder / network, folder / priors, files, pdfs, inputs, cmvn, deltas)


def _sizes(runner: Runner, network: str) -> tuple[int, int]:
    info = runner.run("info", f"nnet-info {network}").decode(errors="replace")
    inputs, outputs = re.findall(r"^(?:in|out)put-dim (\d+)", info, re.MULTILINE)[:2]
    return int(inputs), int(outputs)
