"""nnet3 and chain directories, decoded as by `steps/nnet3/decode.sh`."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path

from kaldi_bridge.errors import KaldiError
from kaldi_bridge.experiment import options
from kaldi_bridge.experiment.fast import network_lattices
from kaldi_bridge.experiment.ivectors import Extractor, find_extractor
from kaldi_bridge.experiment.layout import find_named_file
from kaldi_bridge.experiment.options import Options, read_count, read_options, read_small_file
from kaldi_bridge.experiment.packages import Package
from kaldi_bridge.experiment.search import SPLIT_GRAPH, Search, is_split
from kaldi_bridge.experiment.settings import ExperimentSettings
from kaldi_bridge.experiment.speaker import normalize_command
from kaldi_bridge.fast.graph import MappedGraph
from kaldi_bridge.folders import require_files
from kaldi_bridge.runner import Runner

SEARCH = Search(acoustic_scale=0.1, beam=15.0, lattice_beam=8.0)
CHAIN_SEARCH = Search(acoustic_scale=1.0, beam=15.0, lattice_beam=8.0)
CHAIN_LATTICE_SCALE = 10.0


@dataclass(frozen=True)
class Nnet3:
    folder: Path
    network: Path
    pdfs: int
    input_dimension: int
    chain: bool
    subsampling: int
    cmvn: Options
    global_cmvn: Path | None
    """The statistics that online CMVN starts from, if the model uses it."""
    extractor: Extractor | None
    chunking: str
    looped: bool
    """Whether a recurrent network keeps its state from chunk to chunk, as in online decoding."""

    @property
    def steps(self) -> list[str]:
        names = [f"online {name}" if self.global_cmvn else name for name in options.cmvn_name(self.cmvn)]
        return [*names, "i-vectors"] if self.extractor else names

    def lattices(self, runner: Runner, search: Search, adapted: bool, mapped: MappedGraph | None) -> bytes:
        runner.link("network", self.network)
        normalize = normalize_command(self.cmvn)
        if self.global_cmvn:
            runner.link("global_cmvn", self.global_cmvn)
            normalize = f"apply-cmvn-online {self.cmvn} --spk2utt=ark:spk2utt global_cmvn ark:input ark:-"
        ivectors = self.extractor.extract(runner) if self.extractor else ""
        computing = f"{ivectors} {self.chunking} --frame-subsampling-factor={self.subsampling}"
        if mapped:
            compute = f"nnet3-compute --use-gpu=no --use-priors=true {computing} network ark:- ark:-"
            return network_lattices(runner, mapped, search, normalize, compute)
        program, graph = (
            "nnet3-latgen-faster-looped" if self.looped else "nnet3-latgen-faster",
            "graph/HCLG.fst",
        )
        if is_split(runner.folder / "graph"):
            program, graph = (
                "nnet3-latgen-faster-lookahead",
                " ".join(f"graph/{name}" for name in SPLIT_GRAPH),
            )
        decode = f"{program} {search} {computing} network {graph} ark:- ark:-"
        return runner.run("decode", normalize, decode, may_skip_all=True)


def read_nnet3(
    runner: Runner, settings: ExperimentSettings, folder: Path, pdfs: int, package: Package | None
) -> Nnet3:
    network = settings.network or Path("final.mdl")
    require_files(folder, "nnet3 directory", [str(network)])
    runner.link("network", folder / network)
    info = runner.run("info", "nnet3-am-info network").decode(errors="replace")
    sizes = {name: int(size) for name, size in re.findall(r"^([\w-]+): (-?\d+)$", info, re.MULTILINE)}
    # Chain models alone are decoded without priors.
    chain = sizes["prior-dimension"] == 0
    looped = "IfDefined(" in info and settings.extra_left_context is None
    if looped and not (package and not is_split(settings.graph or package.graph or folder)):
        raise KaldiError(
            f"The network in {folder} is recurrent. Set extra_left_context, extra_right_context and "
            "frames_per_chunk to what its recipe gives steps/nnet3/decode.sh."
        )

    extractor = None
    if sizes["ivector-dim"] > 0:
        extractor = find_extractor(runner, settings, folder, sizes["input-dim"], package)
    elif settings.ivector_extractor:
        raise KaldiError(f"The network in {folder} takes no i-vectors. Leave ivector_extractor unset.")

    cmvn, statistics = _normalization(folder, extractor, package)
    chunking = (
        f"--frames-per-chunk={settings.frames_per_chunk} "
        f"--extra-left-context={settings.extra_left_context or 0} "
        f"--extra-right-context={settings.extra_right_context} "
        f"--extra-left-context-initial={settings.extra_left_context_initial} "
        f"--extra-right-context-final={settings.extra_right_context_final}"
    )
    if looped:
        chunking = f"--frames-per-chunk={settings.frames_per_chunk}"
    return Nnet3(
        folder=folder,
        network=folder / network,
        pdfs=pdfs,
        input_dimension=sizes["input-dim"],
        chain=chain,
        subsampling=_subsampling(folder, chain, package),
        cmvn=cmvn,
        global_cmvn=statistics,
        extractor=extractor,
        chunking=chunking,
        looped=looped,
    )


def _normalization(
    folder: Path, extractor: Extractor | None, package: Package | None
) -> tuple[Options, Path | None]:
    """The options of the network's CMVN, and if that is online the statistics that it starts from."""
    config, statistics = (package and package.online_cmvn) or (None, None)
    if statistics is None and (folder / "online_cmvn").exists():
        require_files(folder, "nnet3 directory with online CMVN", ["global_cmvn.stats"])
        statistics = folder / "global_cmvn.stats"
    if (folder / "cmvn_opts").exists():
        config = folder / "cmvn_opts"
    if config is None:
        return Options(str(folder), (("norm-means", "false"),)), statistics
    find = functools.partial(find_named_file, model=folder, fallback=extractor.folder if extractor else None)
    return read_options(config, options.ONLINE_CMVN if statistics else options.CMVN, find), statistics


def _subsampling(folder: Path, chain: bool, package: Package | None) -> int:
    if package and (factor := package.options.number("frame-subsampling-factor", 0)):
        return round(factor)
    stated, chain2 = folder / "frame_subsampling_factor", folder / "init/info.txt"
    if stated.exists():
        return read_count(stated)
    if chain2.exists() and (found := re.search(r"frame_subsampling_factor\s+(\d+)", read_small_file(chain2))):
        return int(found[1])
    if chain:
        raise KaldiError(
            f"The network in {folder} has no priors, as a chain model, but {stated.name} is missing."
        )
    return 1
