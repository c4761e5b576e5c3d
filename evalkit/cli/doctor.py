"""`evalkit doctor`."""

import argparse
import os
import platform
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from evalkit import __version__
from evalkit.errors import EvalkitError
from evalkit.extras import EXTRAS, install_advice, missing_modules


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--kaldi", type=Path, metavar="DIR", help="the Kaldi installation to check")
    parser.add_argument(
        "--install", action="store_true", help="install Kaldi and SCTK now if they are missing"
    )
    parser.add_argument(
        "--install-cuda", action="store_true", help="also install Kaldi's build for NVIDIA GPUs"
    )


def main(arguments: argparse.Namespace) -> int:
    from kaldi_bridge import KaldiError

    checks: dict[str, Callable[[], str]] = {
        "evalkit": lambda: f"{__version__}, Python {platform.python_version()}, {os.cpu_count()} cores",
        "cache": _cache,
        "enhancers": _enhancers,
        "Kaldi": partial(_kaldi, arguments.kaldi, arguments.install),
        **({"Kaldi (CUDA)": _cuda_kaldi} if arguments.install_cuda else {}),
        "SCTK": partial(_sctk, arguments.install),
        **{f"extra {name}": partial(_extra, name) for name in EXTRAS},
    }
    failed = False
    for name, check in checks.items():
        try:
            print(f"{name:15}{check()}", flush=True)
        except (EvalkitError, KaldiError, OSError, ImportError) as error:
            print(f"{name:15}PROBLEM: {error}", flush=True)
            failed = True
    return int(failed)


def _cache() -> str:
    from evalkit.storage.cache import default_cache

    folder = default_cache()
    folder.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()
    return f"{folder} is writable, with {shutil.disk_usage(folder).free / 1e9:.0f} GB free"


def _enhancers() -> str:
    import numpy as np

    from evalkit.enhancers.enhance import enhance

    noise = np.random.default_rng(0).normal(0, 0.01, 16000)
    if not enhance(noise, 8000, "lsa_pro").std() < noise.std() / 2:
        raise EvalkitError("lsa_pro runs, but does not suppress white noise.")
    return "compiled and working"


def _kaldi(root: Path | None, install: bool) -> str:
    from evalkit.storage.cache import programs_folder
    from kaldi_bridge import find_kaldi, installed_kaldi

    kaldi = (find_kaldi if install else installed_kaldi)(root, programs_folder())
    if kaldi is None:
        return "not found; the first run that needs it installs conda-forge's build, as does --install"
    for program in ("gmm-latgen-faster", "nnet-train-frmshuff", "arpa2fst", "fstcompile"):
        kaldi.program(program)
    return f"{kaldi.identity.removeprefix('kaldi ')}, in {os.path.commonpath(kaldi.folders)}"


def _cuda_kaldi() -> str:
    from evalkit.storage.cache import programs_folder
    from kaldi_bridge.locate import install_cuda_kaldi

    return f"installed; to train networks with it, add kaldi={install_cuda_kaldi(programs_folder())}"


def _sctk(install: bool) -> str:
    from evalkit.measures.sclite import find_sclite, require_sclite

    command = require_sclite() if install else find_sclite()
    return " ".join(command) if command else "not found; only Hub5 scoring needs it, and installs it"


def _extra(name: str) -> str:
    if missing := missing_modules(name):
        return f"not installed (optional; lacks {', '.join(missing)}). {install_advice(name)}"
    return "installed"
