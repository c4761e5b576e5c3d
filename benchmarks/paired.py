"""Quality measures on a set like VoiceBank-DEMAND's, beside a plain loop over the same libraries.

    python benchmarks/paired.py DATA WORK [FILES]

DATA holds an4 and noisex92, from which WORK gets 824 pairs at 48 kHz and three folders of output. evalkit
measures `noisy` and two folders, and then adds the third, which it also measures alone. The loop needs
`pip install '.[benchmark]'`. All that takes over an hour on two cores, and resumes if stopped.
"""

import itertools
import json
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

    (kept := root / "loop.jsonl").touch()
    done = len(kept.read_text().splitlines())
    jobs = itertools.product(sorted(root.glob("clean_testset_wav/*.wav")), systems.items())
    with kept.open("a") as rows:
        for path, (system, pattern) in itertools.islice(jobs, done, None):
            started = time.perf_counter()
            clean, other = (
                librosa.load(each, sr=16000)[0] for each in (path, root / pattern.format(path.stem))
            )
            target = other @ clean / (clean @ clean) * clean
            rating = dnsmos.run(other.clip(-1, 1), 16000)
            opinion = pesq.pesq(16000, clean, other, "wb", pesq.PesqError.RETURN_VALUES)
            values = {
                "pesq": opinion if opinion > 0 else np.nan,
                "stoi": pystoi.stoi(clean, other, 16000),
                "estoi": pystoi.stoi(clean, other, 16000, extended=True),
                "si_sdr": 10 * np.log10((target @ target) / np.square(other - target).sum()),
                "sdr": mir_eval.separation.bss_eval_sources(clean[None], other[None])[0][0],
            } | {f"dnsmos_{part}": rating[f"{part}_mos"] for part in ("sig", "bak", "ovrl")}
            row = {"system": system, "utterance": path.stem, "seconds": time.perf_counter() - started}
            print(json.dumps(row | values, default=float), file=rows, flush=True)
    return pd.read_json(kept, lines=True, precise_float=True).set_index(["system", "utterance"])


def timed(root: Path, name: str, *words: str) -> float:
    if not (kept := root / f"{name}.seconds").exists():
        if words[0] == "run":  # A stopped one would find some of its work done.
            shutil.rmtree(root / f"{name}_cache", ignore_errors=True)
            words = *words, f"cache={name}_cache", f"out={name}"
        started = time.perf_counter()
        subprocess.run(["evalkit", *words], cwd=root, check=True, stdout=subprocess.DEVNULL)
        kept.write_text(str(time.perf_counter() - started))
    return float(kept.read_text())


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    count = int(sys.argv[3]) if len(sys.argv) > 3 else 824
    root = Path(sys.argv[2]).absolute() / f"paired{count}"
    if not (root / "log_testset.txt").exists():
        make_set(Path(sys.argv[1]).absolute(), root, count)
    *first, last = SYSTEMS
    run = ["run", "corpus=pairs", "corpus.root=.", "recognizers=[]", f"measures=[{','.join(MEASURES)}]"]
    folders = ",".join(f"{{folder:{each}}}" for each in first)
    ours = timed(root, "run", *run, f"enhancers=[noisy,{folders}]")
    theirs = plain_loop(
        root, {"Noisy": "noisy_testset_wav/{}.wav"} | {each: f"{each}/{SYSTEMS[each]}" for each in first}
    )
    spent = theirs.pop("seconds").sum()
    print(f"Three systems: {ours:.0f} s, which is {ours / spent:.2f} of the loop's {spent:.0f} s")
    found = evalkit.load(root / "run").utterances.set_index(["system", "utterance"])
    differences = found.loc[theirs.index, theirs.columns] - theirs
    print(
        pd.DataFrame({"Largest difference": differences.abs().max(), "Undefined": differences.isna().sum()})
    )
    fourth = f"enhancers=[{{folder:{last}}}]"
    alone = timed(root, "alone", *run, fourth, "report=false")
    added = timed(root, "added", "add", "run", fourth, "cache=run_cache")
    print(f"A fourth: {added:.1f} s, against {alone:.1f} s alone and without a page")


if __name__ == "__main__":
    main()
