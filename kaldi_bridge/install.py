"""Install a program from conda-forge, with no conda present."""

import json
import logging
import platform
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from kaldi_bridge.errors import KaldiError

SUMMARY = "summary.json"
"""The file that is written last in any folder of the bridge, and so marks it as finished."""
log = logging.getLogger(__name__)


def check_installable(name: str, prefix: Path, way_round: str) -> None:
    """Refuse a package that conda-forge builds for x86 alone, unless `prefix` has it or this is x86."""
    if platform.machine().lower() not in ("x86_64", "amd64") and not (prefix / SUMMARY).exists():
        raise KaldiError(
            f"This needs {name}, of which conda-forge has no build for {platform.machine()}. {way_round}"
        )


def install_package(spec: str, prefix: Path, check: Sequence[str] = ()) -> Path:
    """Install `spec` in `prefix` unless that is done, and return its `bin` folder.

    `check` is a program of the package and its arguments, which must exit with status 0.
    """
    prefix = prefix.absolute()
    # Conda packages have their prefix written into them, so a marker stands in for an atomic rename.
    marker = prefix / SUMMARY
    if marker.exists():
        return prefix / "bin"
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(prefix.with_name(f"{prefix.name}.lock")):
            if not marker.exists():
                log.info("Installing %s from conda-forge in %s. This happens once.", spec, prefix)
                _fetch(spec, prefix)
                if check:
                    _require_success([prefix / "bin" / check[0], *check[1:]], f"{spec} does not run here")
                marker.write_text(json.dumps({"package": spec}))
    except OSError as error:
        raise KaldiError(f"Cannot install {spec} in {prefix}: {error}") from None
    return prefix / "bin"


def _fetch(spec: str, prefix: Path) -> None:
    downloads = prefix / ".downloads"
    if downloads.exists():
        shutil.rmtree(prefix)
    elif prefix.exists() and any(prefix.iterdir()) and not (prefix / "conda-meta").exists():
        raise KaldiError(f"Cannot install {spec} in {prefix}: the folder holds other files.")
    downloads.mkdir(parents=True)
    _require_success(
        [sys.executable, "-P", Path(__file__).with_name("_fetch.py"), spec, prefix, downloads],
        f"Could not install {spec} from conda-forge. If this machine is offline, install the program "
        f"yourself and put it on the PATH, or copy {prefix} from a machine that is online",
    )
    shutil.rmtree(downloads)


def _require_success(command: Sequence[str | Path], failure: str) -> None:
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if result.returncode:
        lines = result.stderr.strip().splitlines() or [f"exit status {result.returncode}"]
        raise KaldiError(f"{failure}.\n  {lines[-1]}")
