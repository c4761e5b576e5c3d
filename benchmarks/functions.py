"""Time the functions that take arrays, and each default measure, at both rates on short and long speech.

    OPENBLAS_NUM_THREADS=1 python benchmarks/functions.py DATA

DATA holds librispeech and noisex92. Speeds are seconds of audio for each CPU second, in the best of several
rounds. The peers need `pip install '.[benchmark]'`.
"""

import sys
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pystoi
from mir_eval.separation import bss_eval_sources

import evalkit
from evalkit.audio.source import AudioSource
from evalkit.measures.signal_quality import measure
from evalkit.samples import Samples

MEASURES = ("cdr", "segsnr", "si_sdr", "stoi", "sar")
SECONDS_A_ROUND, ROUNDS = 30, 3


def calls(speech: Samples, noise: Samples, rate: int) -> dict[str, Callable[[], object]]:
    mixed = evalkit.mix(speech, noise, 5, rate)
    output, clean = evalkit.enhance(mixed.samples, rate, "lsa_pro"), mixed.speech
    sources = np.stack([clean, mixed.noise])
    return {
        "mix": lambda: evalkit.mix(speech, noise, 5, rate),
        "enhance, lsa_pro": lambda: evalkit.enhance(mixed.samples, rate, "lsa_pro"),
        "mfcc": lambda: evalkit.mfcc(output, rate),
        **{name: partial(measure, [name], output, clean, mixed.noise, rate) for name in MEASURES},
        "peer of stoi: pystoi": lambda: pystoi.stoi(clean, output, rate),
        "peer of sar: mir_eval": lambda: bss_eval_sources(sources, np.stack([output] * 2), False),
    }


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    data, speeds = Path(sys.argv[1]), {}
    for rate in (8000, 16000):
        files = sorted(data.glob("librispeech/test/**/*.flac"))[:40]
        speech = np.concatenate([AudioSource(each).load(rate) for each in files])
        noise = AudioSource(data / "noisex92/factory2.wav").load(rate)
        for seconds in (2, 120):
            count, own = max(1, SECONDS_A_ROUND // seconds), {}
            for name, call in calls(speech[: seconds * rate], noise, rate).items():
                spent = timeit.repeat(call, timer=time.process_time, repeat=ROUNDS, number=count)
                own[name] = round(count * seconds / min(spent))
            speeds[f"{rate} Hz, {seconds} s"] = own
    print(pd.DataFrame(speeds).to_string())


if __name__ == "__main__":
    main()
