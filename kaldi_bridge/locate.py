"""Find a Kaldi installation, or install one."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from kaldi_bridge.errors import KaldiError
from kaldi_bridge.install import SUMMARY, install_package

PACKAGE_VERSION = "5.5.1172"
_LANDMARK = "gmm-est"


@dataclass(frozen=True)
class Kaldi:
    """One installation."""

    folders: tuple[Path, ...]
    """Where its programs are."""
    version: str
    cuda: bool
    """Whether it was compiled for CUDA."""

    @property
    def identity(self) -> str:
        """What tells this build's results from another's, wherever it is installed."""
        return f"kaldi {self.version} {'cuda' if self.cuda else 'cpu'}"

    @property
    def use_gpu(self) -> str:
        """The option for training a network, which is one process. Decoding is many, and stays off the GPU.

        A CUDA build still works on a node without a GPU.
        """
        return f"--use-gpu={'optional' if self.cuda else 'no'}"

    def program(self, name: str) -> Path:
        for folder in self.folders:
            if (folder / name).is_file():
                return folder / name
        raise KaldiError(f"The Kaldi in {os.path.commonpath(self.folders)} lacks the program {name}.")


def find_kaldi(root: Path | None, cache: Path) -> Kaldi:
    """The Kaldi in `root`, else in `KALDI_ROOT` or on the PATH, else conda-forge's, installed in `cache`.

    `root` is a compiled source checkout, a conda prefix or a folder of programs.
    """
    found = installed_kaldi(root, cache)
    if found:
        return found
    spec = f"kaldi =={PACKAGE_VERSION} cpu*"
    return _inspect((install_package(spec, _prefix(cache), check=(_LANDMARK, "--help")),))


def install_cuda_kaldi(cache: Path) -> Path:
    """Install conda-forge's CUDA build beside the usual one, and return the `root` that names it."""
    prefix = cache.absolute() / f"kaldi-{PACKAGE_VERSION}-cuda"
    if not (prefix / SUMMARY).exists() and not shutil.which("nvidia-smi"):
        raise KaldiError("Kaldi's CUDA build needs NVIDIA's driver. Install it on a node that has a GPU.")
    return install_package(f"kaldi =={PACKAGE_VERSION} cuda*", prefix, check=(_LANDMARK, "--help")).parent


def installed_kaldi(root: Path | None, cache: Path) -> Kaldi | None:
    """As `find_kaldi`, but None where that would install."""
    if root is not None:
        return _inspect(_program_folders(root, "The Kaldi folder"))
    if named := os.environ.get("KALDI_ROOT"):
        return _inspect(_program_folders(Path(named), "KALDI_ROOT"))
    if on_path := shutil.which(_LANDMARK):
        folder = Path(on_path).absolute().parent
        if folder.name == "gmmbin":
            return _inspect(_program_folders(folder.parents[1], "The Kaldi on the PATH"))
        return _inspect((folder,))
    if (_prefix(cache) / SUMMARY).exists():
        return _inspect((_prefix(cache) / "bin",))
    return None


def _prefix(cache: Path) -> Path:
    return cache.absolute() / f"kaldi-{PACKAGE_VERSION}"


def _program_folders(root: Path, source: str) -> tuple[Path, ...]:
    root = root.expanduser().absolute()
    checkout = (*sorted(root.glob("src/*bin")), root / "tools/openfst/bin")
    for folders in (checkout, (root / "bin",), (root,)):
        if any((folder / _LANDMARK).is_file() for folder in folders):
            return folders
    raise KaldiError(
        f"{source}, {root}, holds no compiled Kaldi: there is no {_LANDMARK} in it, in bin or in src/gmmbin."
    )


def _inspect(folders: tuple[Path, ...]) -> Kaldi:
    program = Kaldi(folders, "", cuda=False).program
    try:
        # Kaldi has no --version, but stamps it on every complaint.
        complaint = subprocess.run([program(_LANDMARK), "--version"], capture_output=True, check=False).stderr
        cuda = subprocess.run([program("cuda-compiled")], capture_output=True, check=False).returncode == 0
    except OSError as error:
        raise KaldiError(f"Cannot start {error.filename}: {error.strerror}.") from None
    text = complaint.decode(errors="replace")
    stamp = re.search(rf"{_LANDMARK}\[([^\]]*)\]", text)
    if not stamp:
        raise KaldiError(f"{program(_LANDMARK)} does not run: {text.strip()[-300:]}")
    return Kaldi(folders, stamp[1], cuda)
