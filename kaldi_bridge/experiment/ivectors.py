"""Online i-vectors, as from `steps/online/nnet2/extract_ivectors_online.sh`."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from kaldi_bridge.errors import KaldiError
from kaldi_bridge.experiment import options
from kaldi_bridge.experiment.layout import neighbours, only_one
from kaldi_bridge.experiment.options import Options, read_options, read_small_file
from kaldi_bridge.experiment.packages import Package
from kaldi_bridge.experiment.settings import ExperimentSettings
from kaldi_bridge.folders import require_files
from kaldi_bridge.runner import Runner
from kaldi_bridge.tables import write_lines

_FILES = ("final.ie", "final.dubm", "final.mat", "global_cmvn.stats")
_POSTERIORS = {"num-gselect": 5, "min-post": 0.025, "posterior-scale": 0.1}


@dataclass(frozen=True)
class Extractor:
    folder: Path
    files: tuple[Path, ...]
    splice: Options
    cmvn: Options
    normalized: bool
    """Whether the extractor's own statistics are of normalised features."""
    period: int
    max_count: float
    posteriors: str
    """The options that choose and weigh the Gaussians."""

    def extract(self, runner: Runner) -> str:
        """Write the speaker's i-vectors, and return the decoder's options for them."""
        runner.link("extractor", self.folder)
        write_lines(runner.folder / "splice.conf", self.splice.arguments)
        write_lines(runner.folder / "cmvn.conf", self.cmvn.arguments)
        runner.run(
            "ivectors",
            "ivector-extract-online2 --cmvn-config=cmvn.conf --splice-config=splice.conf "
            "--lda-matrix=extractor/final.mat --global-cmvn-stats=extractor/global_cmvn.stats "
            "--diag-ubm=extractor/final.dubm --ivector-extractor=extractor/final.ie --num-threads=1 "
            f"{self.posteriors} --max-remembered-frames=1000 "
            f"--ivector-period={self.period} --max-count={self.max_count} "
            f"--online-cmvn-iextractor={str(self.normalized).lower()} ark:spk2utt ark:input ark:-",
            "copy-feats --compress=true ark:- ark:ivectors",
        )
        return f"--online-ivectors=ark:ivectors --online-ivector-period={self.period}"


def find_extractor(
    runner: Runner, settings: ExperimentSettings, model: Path, dimension: int, package: Package | None
) -> Extractor:
    """The extractor that the network in `model`, with features of this dimension, was trained with."""
    stamp = model / "final.ie.id"
    wanted = read_small_file(stamp).strip() if stamp.exists() else ""
    folder = (
        settings.ivector_extractor
        or (package and package.extractor)
        or only_one(
            "ivector_extractor",
            f"The network in {model} takes i-vectors",
            [found for found in neighbours(model, "final.ie") if wanted and _identity(found) == wanted][:1],
        )
    )
    splice = "splice.conf" if (folder / "splice.conf").exists() else "splice_opts"
    require_files(folder, "i-vector extractor", (*_FILES, splice, "online_cmvn.conf"))
    if wanted and not (package and folder == package.extractor) and _identity(folder) != wanted:
        raise KaldiError(f"The network in {model} was trained with another i-vector extractor than {folder}.")
    runner.link("extractor", folder)
    columns = int(runner.run("matrix", "matrix-dim extractor/global_cmvn.stats").split()[1]) - 1
    if columns != dimension:
        raise KaldiError(
            f"The i-vector extractor {folder} takes {columns} dimensions, but the network takes {dimension}."
        )
    stated = package.options if package else Options("")
    # Vosk has no mark for it. Kaldi's recipes normalise for both network and extractor or neither.
    usual = (folder / "online_cmvn_iextractor").exists() or bool(
        package and package.graph and package.online_cmvn
    )
    return Extractor(
        folder=folder,
        files=tuple(folder / name for name in _FILES),
        splice=read_options(folder / splice, options.SPLICE),
        cmvn=read_options(folder / "online_cmvn.conf", options.ONLINE_CMVN),
        normalized=stated.flag("online-cmvn-iextractor", usual),
        period=settings.ivector_period or round(stated.number("ivector-period", 10)),
        max_count=stated.number("max-count", 0)
        if settings.ivector_max_count is None
        else settings.ivector_max_count,
        posteriors=" ".join(
            f"--{name}={stated.number(name, value):g}" for name, value in _POSTERIORS.items()
        ),
    )


def _identity(extractor: Path) -> str:
    """As `steps/nnet2/get_ivector_id.sh`, which would also write it into the folder."""
    if (extractor / "final.ie.id").exists():
        return read_small_file(extractor / "final.ie.id").strip()
    with (extractor / "final.ie").open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
