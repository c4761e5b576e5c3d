"""Find what an experiment needs in its recipe's folders, where there is only one candidate."""

import filecmp
import logging
from collections.abc import Sequence
from pathlib import Path

from kaldi_bridge.errors import KaldiError, first_few
from kaldi_bridge.experiment.features import KINDS, Features

log = logging.getLogger(__name__)


def only_one(setting: str, need: str, candidates: Sequence[Path]) -> Path:
    if not candidates:
        raise KaldiError(f"{need}, and nothing nearby is known to fit. Set {setting}.")
    if len(candidates) > 1:
        raise KaldiError(
            f"{need}, and several fit. Set {setting} to one of: {first_few(map(str, candidates))}."
        )
    log.info("For %s, using %s", setting, candidates[0])
    return candidates[0]


def neighbours(model: Path, name: str) -> list[Path]:
    """The folders with a file of this name, one or two levels below the recipe's `exp`."""
    root = next((folder for folder in model.parents[:3] if folder.name.startswith("exp")), None)
    found = [*root.glob(f"*/{name}"), *root.glob(f"*/*/{name}")] if root else model.parent.glob(f"*/{name}")
    return sorted(path.parent for path in found if path.is_file())


def find_graph(model: Path) -> Path:
    """Networks borrow the graph of a folder with the same tree."""
    graphs = _graphs_in(model) or [graph for folder in _same_tree(model) for graph in _graphs_in(folder)]
    return only_one("graph", f"The model in {model} needs a decoding graph", graphs)


def find_transforms(model: Path) -> Path:
    distinct: list[Path] = []
    # Alignment folders hold copies of a GMM, under longer names.
    for folder in _same_tree(model):
        adaptive = (folder / "final.alimdl").exists() and (folder / "final.mdl").exists()
        if adaptive and not any(_same_file(folder, other, "final.mdl") for other in distinct):
            distinct.append(folder)
    return only_one("transforms", f"The network in {model} needs a GMM for its fMLLR features", distinct)


def find_features(model: Path, dimension: int) -> Features:
    """From the nearest `conf` folder."""

    def configs(folder: Path) -> list[Features]:
        return [
            Features.read(path, kind) for kind in KINDS for path in sorted(folder.glob(f"conf/{kind}*.conf"))
        ]

    nearest = next(filter(None, map(configs, (model, *model.parents[:4]))), [])
    fitting = {
        (each.kind, each.options.values): each for each in nearest[::-1] if each.dimension == dimension
    }
    by_path = {Path(each.options.source): each for each in fitting.values()}
    need = f"The model in {model} needs the config of its {dimension} features"
    return by_path[only_one("mfcc_config or fbank_config", need, list(by_path))]


def find_named_file(name: str, model: Path, fallback: Path | None) -> Path:
    """A file that a model's options name as from its recipe's folder, or else a copy of it in `fallback`."""
    places = [folder / name for folder in (model, *model.parents[:5])]
    if found := next(
        filter(Path.is_file, [*places, *([fallback / Path(name).name] if fallback else [])]), None
    ):
        return found
    raise KaldiError(
        f"The model in {model} takes its normalisation from {name}, which is in no folder above it. "
        "Copy that file from its recipe."
    )


def _graphs_in(folder: Path) -> list[Path]:
    """The name rules out `dengraph`, which sequence training builds from the training transcripts."""
    return sorted({path.parent for name in ("HCLG", "HCLr") for path in folder.glob(f"graph*/{name}.fst")})


def _same_tree(model: Path) -> list[Path]:
    if not (model / "tree").exists():
        return []
    return [folder for folder in neighbours(model, "tree") if _same_file(folder, model, "tree")]


def _same_file(first: Path, second: Path, name: str) -> bool:
    return filecmp.cmp(first / name, second / name, shallow=False)
