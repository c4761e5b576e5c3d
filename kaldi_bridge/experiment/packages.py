"""nnet3 models packed for use elsewhere: Vosk's, and the folders of `prepare_online_decoding.sh`."""

import logging
from dataclasses import dataclass
from pathlib import Path

from kaldi_bridge.errors import KaldiError
from kaldi_bridge.experiment.features import KINDS, Features
from kaldi_bridge.experiment.options import Options, option_words, read_small_file

log = logging.getLogger(__name__)

_FIRST_VOSK = (("beam", "13"), ("frame-subsampling-factor", "3"), ("lattice-beam", "6"))
"""What Vosk assumes of a model without `conf/model.conf`."""


@dataclass(frozen=True)
class Package:
    """Where its parts are, and what it says of them."""

    model: Path
    features: Features
    options: Options
    """Of the search, the network and the i-vectors, by Kaldi's names."""
    online_cmvn: tuple[Path, Path] | None
    """The config of the network's online CMVN, which need not exist, and its first statistics."""
    extractor: Path | None
    graph: Path | None = None
    rescorer: Path | None = None
    """A folder with `G.fst` and `G.carpa`."""


def read_package(directory: Path) -> Package | None:
    """None for an experiment directory."""
    for root in (directory, directory.parent) if directory.name == "am" else (directory,):
        if (root / "am/final.mdl").exists() and (root / "conf/model.conf").exists():
            return _vosk(root, root / "am", root / "conf", root / "graph")
    if (directory / "conf/online.conf").exists():
        return _online(directory)
    if all((directory / name).exists() for name in ("final.mdl", "mfcc.conf", "ivector/splice.conf")):
        return _vosk(directory, directory, directory, directory)
    return None


def _vosk(root: Path, model: Path, conf: Path, graph: Path) -> Package:
    if (conf / "pitch.conf").exists():
        raise KaldiError(f"{root} uses pitch features, which are not supported.")
    if (root / "rnnlm").exists():
        log.warning("The recurrent language model in %s is not used.", root / "rnnlm")
    kind = next((kind for kind in KINDS if (conf / f"{kind}.conf").exists()), KINDS[0])
    statistics = model / "global_cmvn.stats"
    return Package(
        model,
        Features.read(conf / f"{kind}.conf", kind),
        _stated(conf / "model.conf") if conf != root else Options(str(root), _FIRST_VOSK),
        (root / "ivector/online_cmvn.conf", statistics) if statistics.exists() else None,
        root / "ivector" if (root / "ivector").exists() else None,
        graph,
        root / "rescore" if (root / "rescore/G.carpa").exists() else None,
    )


def _online(root: Path) -> Package:
    conf = _stated(root / "conf/online.conf")
    stated = dict(conf.values)

    def own(name: str) -> Path:
        """Its configs hold the paths of the machine that wrote them."""
        parts = Path(stated.get(name, "")).parts
        if found := next(filter(Path.is_file, (root.joinpath(*parts[-n:]) for n in (2, 1))), None):
            return found
        raise KaldiError(f"{root} lacks the file of --{name}={stated.get(name, '')} in conf/online.conf.")

    kind = next((kind for kind in KINDS if kind == stated.get("feature-type", "mfcc")), None)
    if kind is None or conf.flag("add-pitch", False):
        raise KaldiError(f"{root} uses PLP or pitch features, which are not supported.")
    has_ivectors = "ivector-extraction-config" in stated
    return Package(
        root,
        Features.read(own(f"{kind}-config"), kind),
        _stated(own("ivector-extraction-config")) if has_ivectors else conf,
        (own("cmvn-config"), own("global-cmvn-stats")) if "cmvn-config" in stated else None,
        root / "ivector_extractor" if has_ivectors else None,
    )


def _stated(path: Path) -> Options:
    """Unchecked, so they are never passed to a program: they are read as numbers, or looked for as files."""
    read_small_file(path)
    pairs = (word.removeprefix("--").partition("=") for _, word in option_words(path))
    return Options(str(path), tuple((name.replace("_", "-"), value) for name, _, value in pairs))
