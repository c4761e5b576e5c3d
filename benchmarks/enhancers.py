"""Speed of the built-in enhancers through `evalkit.enhance`, beside SpeexDSP and logmmse, on one core.

    apt install libspeexdsp1 && pip install -e '.[benchmark]'
    python benchmarks/enhancers.py [--rate 16000] [--seconds 1 4] [ENHANCER ...]

Every program is timed in turn, round after round, and keeps its least CPU time.
"""

import argparse
import ctypes.util
import functools
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import evalkit
from evalkit.config.presets import preset_files, read_yaml
from evalkit.enhancers.resolve import resolve_enhancer
from evalkit.samples import INT16_SCALE, Samples

SPEEX_FRAME_SECONDS = 0.02
AUDIO_SECONDS_PER_TIMING = 20


def voiced_bursts(seconds: float, rate: int) -> Samples:
    times = np.arange(round(seconds * rate)) / rate
    phase = 2 * np.pi * np.cumsum(130 + 30 * np.sin(5 * times)) / rate
    return 0.05 * np.maximum(-np.sin(7 * times), 0) * (phase / np.pi % 2 - 1)


@functools.cache
def speex_library() -> ctypes.CDLL:
    library = ctypes.CDLL(ctypes.util.find_library("speexdsp") or sys.exit("Install libspeexdsp1."))
    library.speex_preprocess_state_init.restype = ctypes.c_void_p
    library.speex_preprocess_run.argtypes = ctypes.c_void_p, ctypes.c_void_p
    library.speex_preprocess_state_destroy.argtypes = (ctypes.c_void_p,)
    return library


def speex(pcm: np.ndarray, rate: int) -> np.ndarray:
    library, frame, output = speex_library(), round(SPEEX_FRAME_SECONDS * rate), pcm.copy()
    state, run, first = (
        library.speex_preprocess_state_init(frame, rate),
        library.speex_preprocess_run,
        output.ctypes.data,
    )
    for address in range(first, first + output.nbytes - 2 * frame + 1, 2 * frame):
        run(state, address)
    library.speex_preprocess_state_destroy(state)
    return output


def peers(samples: Samples, rate: int) -> dict[str, Callable[[], object]]:
    """Each gets its input in the form that it prefers."""
    # logmmse makes NumPy raise on underflow, for the whole process.
    with np.errstate():
        from logmmse import logmmse

    pcm = (samples * INT16_SCALE).astype(np.int16)
    return {
        "SpeexDSP": functools.partial(speex, pcm, rate),
        "logmmse": functools.partial(logmmse, pcm, rate),
    }


def parameters_for(name: str, rate: int, folder: Path) -> dict[str, str]:
    # Speed does not depend on how long a network was trained.
    enhancer = resolve_enhancer({"name": name, "network": {"steps": 20}} if name == "best" else name).waveform
    if enhancer.training_settings is None:
        return {}
    enhancer.train([voiced_bursts(60, rate)], rate, 0, folder / name)
    return {"model": str(folder / name)}


def least_cpu_seconds(jobs: dict[str, Callable[[], object]], calls: int, rounds: int) -> dict[str, float]:
    least = dict.fromkeys(jobs, np.inf)
    for turn in range(rounds):
        for name, job in jobs.items():
            # logmmse is slow enough to be timed well in a tenth of the rounds.
            if name == "logmmse" and turn % 10:
                continue
            started = time.process_time()
            for _ in range(calls):
                job()
            least[name] = min(least[name], (time.process_time() - started) / calls)
    return least


def main() -> None:
    presets = preset_files("enhancer")
    built_in = [name for name, path in presets.items() if read_yaml(path).get("kind") in ("spectral", "etsi")]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("enhancers", nargs="*", default=built_in)
    parser.add_argument("--rate", type=int, default=8000)
    parser.add_argument("--seconds", type=float, nargs="+", default=[1, 4, 600])
    parser.add_argument("--dtype", choices=["float32", "float64"], default="float32")
    options = parser.parse_args()

    rows: dict[str, list[str]] = {}
    with tempfile.TemporaryDirectory() as folder:
        parameters = {name: parameters_for(name, options.rate, Path(folder)) for name in options.enhancers}
        for seconds in options.seconds:
            speech = voiced_bursts(seconds, options.rate)
            samples = (speech + np.random.default_rng(0).normal(0, 0.005, len(speech))).astype(options.dtype)
            jobs = peers(samples, options.rate)
            for name, extra in parameters.items():
                evalkit.enhance(samples[: options.rate], options.rate, name, **extra)
                jobs[name] = functools.partial(evalkit.enhance, samples, options.rate, name, **extra)
            calls = round(AUDIO_SECONDS_PER_TIMING / seconds)
            times = least_cpu_seconds(jobs, max(calls, 1), rounds=20 if calls else 3)
            for name, cpu in times.items():
                rows.setdefault(name, []).append(f"{seconds / cpu:>10,.0f} {times['SpeexDSP'] / cpu:>6.2f}×")

    print(f"Seconds of {options.rate} Hz audio per CPU second, and the ratio to SpeexDSP")
    print(" " * 16, *(f"{f'{seconds:g} s':>18}" for seconds in options.seconds))
    for name, cells in rows.items():
        print(f"{name:<16}", *cells)


if __name__ == "__main__":
    main()
