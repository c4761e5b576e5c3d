"""Quality measures on a set like VoiceBank-DEMAND's, beside a plain loop over the same libraries.

    python benchmarks/paired.py DATA WORK [FILES]

DATA holds an4 and noisex92, from which WORK gets 824 pairs at 48 kHz and three folders of output. evalkit
measures `noisy` and two folders, and then adds the third. The loop needs `pip install '.[benchmark]'`.
"""

import itertools
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

import evalkit
from evalkit.audio.resample import resample
from evalkit.audio.source import AudioSource
from evalkit.cli.settings import config_of
from evalkit.config.inputs import open_corpus

RATE = 48000
NOISES, SNRS = ("babble", "factory1", "volvo", "f16", "m109"), (17.5, 12.5, 7.5, 2.5)
SYSTEMS = {"wiener": "{}_enhanced.wav", "lsa_pro": "wav/{}.wav", "etsi": "enh_{}.flac"}
MEASURES = ("pesq", "stoi", "estoi", "si_sdr", "sdr", "dnsmos")


def make_set(data: Path, root: Path, count: int) -> None:
    """Two names share the speech, as VoiceBank-DEMAND's two test speakers do."""
    corpus = open_corpus(config_of([f"data={data}", "corpus=an4", "split=cv"]))
    noises = {name: AudioSource(data / f"noisex92/{name}.wav").load(RATE) for name in NOISES}
    conditions, log = itertools.cycle(itertools.product(NOISES, SNRS)), []
    for number, spoken in enumerate(corpus.test_sets[0].utterances[:count]):
        name, (noise, snr) = f"p{(232, 257)[2 * number // count]}_{number:03}", next(conditions)
        mixture = evalkit.mix(spoken.audio.load(RATE), noises[noise], snr, RATE)
        files = {
            f"noisy_testset_wav/{name}.wav": (mixture.samples, RATE),
            f"clean_testset_wav/{name}.wav": (mixture.speech, RATE),
        }
        for system, pattern in SYSTEMS.items():
            enhanced = evalkit.enhance(resample(mixture.samples, RATE, 16000), 16000, system)
            files[f"{system}/{pattern.format(name)}"] = enhanced.clip(-1, 1), 16000
        for path, audio in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(root / path, *audio, "PCM_16")
        (root / "testset_txt").mkdir(exist_ok=True)
        (root / f"testset_txt/{name}.txt").write_text(f"{spoken.text.capitalize()}.\n")
        log.append(f"{name} {noise} {snr:e}\n")
    (root / "log_testset.txt").write_text("".join(log))


def plain_loop(root: Path, systems: dict[str, str]) -> pd.DataFrame:
    """ONNX Runtime and BLAS take all the cores, as they do by default."""
    import librosa
    import mir_eval
    import pesq
    import pystoi
    from speechmos import dnsmos

    rows = []
    for system, pattern in systems.items():
        for path in sorted(root.glob("clean_testset_wav/*.wav")):
            clean, other = (
                librosa.load(each, sr=16000)[0] for each in (path, root / pattern.format(path.stem))
            )
            target = other @ clean / (clean @ clean) * clean
            rating = dnsmos.run(other.clip(-1, 1), 16000)
            values = {
                "pesq": pesq.pesq(16000, clean, other, "wb"),
                "stoi": pystoi.stoi(clean, other, 16000),
                "estoi": pystoi.stoi(clean, other, 16000, extended=True),
                "si_sdr": 10 * np.log10((target @ target) / np.square(other - target).sum()),
                "sdr": mir_eval.separation.bss_eval_sources(clean[None], other[None])[0][0],
            } | {f"dnsmos_{part}": rating[f"{part}_mos"] for part in ("sig", "bak", "ovrl")}
            rows.append({"system": system, "utterance": path.stem} | values)
    return pd.DataFrame(rows).set_index(["system", "utterance"])


def timed(root: Path, *words: str) -> float:
    started = time.perf_counter()
    subprocess.run(["evalkit", *words], cwd=root, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    count = int(sys.argv[3]) if len(sys.argv) > 3 else 824
    root = Path(sys.argv[2]).absolute() / f"paired{count}"
    if not (root / "log_testset.txt").exists():
        make_set(Path(sys.argv[1]).absolute(), root, count)
    for folder in ("cache", "run"):
        shutil.rmtree(root / folder, ignore_errors=True)
    *first, last = SYSTEMS
    keys = [
        "corpus=pairs",
        "corpus.root=.",
        "recognizers=[]",
        f"measures=[{','.join(MEASURES)}]",
        "cache=cache",
    ]
    folders = ",".join(f"{{folder:{each}}}" for each in first)
    ours = timed(root, "run", *keys, f"enhancers=[noisy,{folders}]", "out=run")
    found = evalkit.load(root / "run").utterances.set_index(["system", "utterance"])
    added = timed(root, "add", "run", f"enhancers=[{{folder:{last}}}]")
    print(f"evalkit: {ours:.1f} s for three systems, and {added:.1f} s for a fourth", flush=True)
    started = time.perf_counter()
    theirs = plain_loop(
        root, {"Noisy": "noisy_testset_wav/{}.wav"} | {each: f"{each}/{SYSTEMS[each]}" for each in first}
    )
    spent = time.perf_counter() - started
    print(f"The loop: {spent:.1f} s, of which evalkit takes {ours / spent:.2f}")
    differences = found[theirs.columns] - theirs
    print(
        differences.abs()
        .max()
        .rename("Largest difference")
        .to_frame()
        .assign(Undefined=differences.isna().sum())
    )


if __name__ == "__main__":
    main()
