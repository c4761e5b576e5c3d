"""Time evalkit's MFCCs beside compute-mfcc-feats.

    OMP_NUM_THREADS=1 python benchmarks/features.py

Speeds are seconds of audio for each CPU second, the best of several alternating rounds.
"""

import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from timing import cpu_seconds

import evalkit
from evalkit.audio.io import read_audio
from evalkit.mixing.generated import generate_noise
from evalkit.storage.cache import programs_folder
from kaldi_bridge import find_kaldi

ROUNDS = 5
SECONDS_A_ROUND = 600


def compare(job: str, ours: Callable[[], object], peer: Callable[[], object]) -> None:
    best = [np.inf, np.inf]
    for _ in range(ROUNDS):
        for index, work in enumerate((ours, peer)):
            start = cpu_seconds()
            work()
            best[index] = min(best[index], cpu_seconds() - start)
    speeds = SECONDS_A_ROUND / np.array(best)
    print(f"{job:<28}{speeds[0]:>9,.0f}{speeds[1]:>9,.0f}{speeds[0] / speeds[1]:>7.1f}")


def compare_mfcc(rate: int, folder: Path) -> None:
    """Kaldi always reads WAV files of 4 s and writes an archive. evalkit runs with files and without."""
    clips = np.resize(generate_noise("murmur", rate), SECONDS_A_ROUND * rate).reshape(-1, 4 * rate)
    names = [f"{index}.wav" for index in range(len(clips))]
    for name, clip in zip(names, clips, strict=True):
        soundfile.write(folder / name, clip, rate)
    (folder / "wav.scp").write_text("".join(f"{name} {name}\n" for name in names))
    program = find_kaldi(None, programs_folder()).program("compute-mfcc-feats")
    options = ["--use-energy=false", "--dither=0", f"--sample-frequency={rate}"]
    command = [program, *options, "scp:wav.scp", "ark:features.ark"]
    kaldi = partial(subprocess.run, command, cwd=folder, check=True, capture_output=True)

    def from_files() -> None:
        with (folder / "features.bin").open("wb") as output:
            for name in names:
                output.write(evalkit.mfcc(*read_audio(folder / name)).tobytes())

    compare(f"MFCC, {rate} Hz, arrays", lambda: [evalkit.mfcc(clip, rate) for clip in clips], kaldi)
    compare(f"MFCC, {rate} Hz, files", from_files, kaldi)


def main() -> None:
    print(f"{'':<28}{'evalkit':>9}{'peer':>9}{'ratio':>7}")
    for rate in (8000, 16000):
        with tempfile.TemporaryDirectory() as folder:
            compare_mfcc(rate, Path(folder))


if __name__ == "__main__":
    main()
