"""Read an experiment directory, and refuse whatever does not fit together."""

import dataclasses
import os
import re
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from kaldi_bridge.decoder import workspace
from kaldi_bridge.errors import KaldiError
from kaldi_bridge.experiment import gmm, layout, nnet1, nnet3
from kaldi_bridge.experiment.features import Features
from kaldi_bridge.experiment.gmm import Fmllr, Gmm
from kaldi_bridge.experiment.nnet1 import Nnet1
from kaldi_bridge.experiment.nnet3 import Nnet3
from kaldi_bridge.experiment.options import Options
from kaldi_bridge.experiment.packages import Package, read_package
from kaldi_bridge.experiment.recognition import Experiment
from kaldi_bridge.experiment.search import Search, check_graph, graph_files, is_split
from kaldi_bridge.experiment.settings import ExperimentSettings
from kaldi_bridge.folders import cached_by_file, require_files
from kaldi_bridge.lang import silence_phones
from kaldi_bridge.locate import Kaldi
from kaldi_bridge.runner import Runner

_COMPOSING = "run utils/mkgraph_lookahead.sh with --compose-graph."


def load_experiment(kaldi: Kaldi, settings: ExperimentSettings, rate: int) -> Experiment:
    """An experiment for speech at `rate`, which has decoded a second of noise to show that it works."""
    settings.check()
    settings = _with_absolute_paths(settings)
    with tempfile.TemporaryDirectory(prefix="kaldi-experiment-") as scratch:
        try:
            with workspace(kaldi, Path(scratch), f"Reading {settings.directory}") as runner:
                experiment = _assemble(runner, settings, rate)
            _try_out(experiment, Path(scratch))
        except KaldiError as error:
            # The log goes with the scratch folder; the message already has Kaldi's complaint.
            raise KaldiError(str(error).partition("\n  Log: ")[0]) from None
    return experiment


def _with_absolute_paths(settings: ExperimentSettings) -> ExperimentSettings:
    names = ("directory", "graph", "transforms", "transforms_graph", "ivector_extractor")
    paths: dict[str, Any] = {}
    for name in (*names, "mfcc_config", "fbank_config"):
        if (given := getattr(settings, name)) is not None:
            paths[name] = path = Path(os.path.abspath(Path(given).expanduser()))  # noqa: PTH100  Keeps links.
            if not path.exists():
                raise KaldiError(f"{name}={given} does not exist.")
            if path.is_dir() == name.endswith("_config"):
                raise KaldiError(f"{name}={given} must be a {'file' if path.is_dir() else 'folder'}.")
    return dataclasses.replace(settings, **paths)


def _assemble(runner: Runner, settings: ExperimentSettings, rate: int) -> Experiment:
    package = read_package(settings.directory)
    model = _read_model(runner, settings, package.model if package else settings.directory, package)
    if settings.network and isinstance(model, Gmm):
        raise KaldiError(f"{model.folder} holds a GMM. Leave network unset.")
    if settings.ivector_extractor and not isinstance(model, Nnet3):
        raise KaldiError(f"The model in {model.folder} takes no i-vectors. Leave ivector_extractor unset.")
    graph = settings.graph or (package and package.graph) or layout.find_graph(model.folder)
    if is_split(graph) and not isinstance(model, Nnet3):
        raise KaldiError(f"Only nnet3 models decode with HCLr.fst. Compose {graph}/HCLG.fst: {_COMPOSING}")
    check_graph(runner, graph, model.folder, model.pdfs)

    chain = isinstance(model, Nnet3) and model.chain
    usual = nnet3.CHAIN_SEARCH if chain else {Gmm: gmm, Nnet1: nnet1, Nnet3: nnet3}[type(model)].SEARCH
    stated = package.options if package else Options("")
    search = Search(
        settings.acoustic_scale or stated.number("acoustic-scale", usual.acoustic_scale),
        settings.beam or stated.number("beam", usual.beam),
        settings.lattice_beam or stated.number("lattice-beam", usual.lattice_beam),
        settings.max_active or round(stated.number("max-active", usual.max_active)),
    )
    lattice_scale = nnet3.CHAIN_LATTICE_SCALE if chain else 1.0
    final_scale = lattice_scale / settings.lm_weight if settings.lm_weight else search.acoustic_scale
    fmllr = _adaptation(runner, settings, model, graph, search)
    rescoring: tuple[Path, ...] = ()
    if package and package.rescorer and graph == package.graph:
        require_files(package.rescorer, "rescoring model", ("G.fst", "G.carpa"))
        rescoring = package.rescorer / "G.fst", package.rescorer / "G.carpa"
    return Experiment(
        runner.kaldi,
        _features(settings, fmllr.gmm if fmllr else model, rate, package),
        fmllr,
        model,
        graph,
        graph_files(graph),
        search,
        final_scale,
        settings.insertion_penalty,
        rescoring,
    )


def _read_model(
    runner: Runner, settings: ExperimentSettings, folder: Path, package: Package | None = None
) -> Gmm | Nnet1 | Nnet3:
    require_files(folder, "experiment directory", ["final.mdl"])
    runner.link("model", folder)
    if any(folder.glob("*.nnet")) or any(folder.glob("final.feature_transform*")):
        pdfs = _sizes(runner, "am-info")["pdfs"]
        return nnet1.read_nnet1(runner, folder, settings.network or Path("final.nnet"), pdfs)
    with (folder / "final.mdl").open("rb") as file:
        # The acoustic model follows the transitions, which take a few megabytes at most.
        kind = re.search(rb"</TransitionModel>\s*(<\w+>)", file.read(1 << 26))
    match kind and kind[1]:
        case b"<DIMENSION>":
            return gmm.read_gmm(runner, folder, _sizes(runner, "gmm-info"))
        case b"<Nnet3>":
            return nnet3.read_nnet3(runner, settings, folder, _sizes(runner, "am-info")["pdfs"], package)
    raise KaldiError(
        f"{folder / 'final.mdl'} is neither a GMM nor an nnet3 model, and has no final.nnet beside it. "
        "nnet2 and SGMM models are not supported."
    )


def _sizes(runner: Runner, program: str) -> dict[str, int]:
    lines = runner.run("info", f"{program} model/final.mdl").decode().splitlines()
    return {line.split()[-2]: int(line.split()[-1]) for line in lines}


def _adaptation(
    runner: Runner, settings: ExperimentSettings, model: Gmm | Nnet1 | Nnet3, graph: Path, search: Search
) -> Fmllr | None:
    folder = settings.transforms
    if folder is None and isinstance(model, Nnet1) and not _has_own_steps(model):
        folder = layout.find_transforms(model.folder)
    if folder is None and isinstance(model, Gmm) and model.adaptive:
        folder = model.folder
    if folder is None:
        if settings.transforms_graph:
            raise KaldiError("transforms_graph is set, but transforms is not.")
        return None
    if isinstance(model, Nnet3):
        raise KaldiError(
            f"The nnet3 model in {model.folder} takes no fMLLR features. Leave transforms unset."
        )

    adapter = model if folder == model.folder else _read_model(runner, settings, folder)
    if not (isinstance(adapter, Gmm) and adapter.adaptive):
        raise KaldiError(f"transforms={folder} must be a speaker-adaptive GMM, with a final.alimdl.")
    if adapter is not model:
        _check_adapter(model, adapter)
        graph = settings.transforms_graph or graph
        check_graph(runner, graph, folder, adapter.pdfs)
        search = dataclasses.replace(gmm.SEARCH, beam=settings.transforms_beam, max_active=search.max_active)
    require_files(graph, "decoding graph", ["phones/silence.csl"])
    silence = cached_by_file(lambda path: silence_phones(path.parents[1]))(graph / "phones/silence.csl")
    return Fmllr(adapter, graph, graph_files(graph), silence, search, settings.first_beam)


def _check_adapter(model: Gmm | Nnet1, adapter: Gmm) -> None:
    expected = model.dimension if isinstance(model, Gmm) else model.input_dimension
    if adapter.dimension != expected:
        raise KaldiError(
            f"The model in {model.folder} takes {expected} dimensions, "
            f"but the fMLLR features of {adapter.folder} have {adapter.dimension}."
        )


def _has_own_steps(model: Nnet1) -> bool:
    """Networks on fMLLR features have neither CMVN nor deltas."""
    return bool(model.cmvn.values or model.deltas.values)


def _features(
    settings: ExperimentSettings, reader: Gmm | Nnet1 | Nnet3, rate: int, package: Package | None
) -> Features:
    """Those for `reader`, the first model that they meet."""
    if given := settings.mfcc_config or settings.fbank_config:
        features = Features.read(given, "mfcc" if settings.mfcc_config else "fbank")
    elif isinstance(reader, Nnet1):
        raise KaldiError(
            f"{reader.folder} does not say what features its network takes. "
            "Set mfcc_config or fbank_config, or transforms if they are a GMM's fMLLR features."
        )
    else:
        features = (
            package.features if package else layout.find_features(reader.folder, reader.input_dimension)
        )
    path, wanted = features.options.source, reader.input_dimension
    if features.rate != rate:
        raise KaldiError(
            f"The speech is at {rate} Hz, but {path} is for {features.rate} Hz. Set rate={features.rate}."
        )
    if features.dimension != wanted:
        raise KaldiError(f"{path} makes {features.name}s, but the model in {reader.folder} takes {wanted}.")
    return features


def _try_out(experiment: Experiment, scratch: Path) -> None:
    noise = {"trial": np.random.default_rng(0).normal(0, 0.01, experiment.features.rate)}
    speakers = {"trial": "trial"}
    if not experiment.decode(experiment.prepare(noise, speakers, scratch), speakers, scratch, timed=True):
        raise KaldiError(f"The model in {experiment.model.folder} cannot decode a second of noise.")
