"""Wall time and peak memory of each command, small and large, and how a sweep scales with cores and speech.

    python benchmarks/commands.py DATA [commands] [cores] [scale] [long] [stored] [many] [KEY=VALUE ...]

DATA holds an4 and noisex92. Run it on an idle machine. Models are trained first if the cache lacks them.
Keys go to every run, and so can give `cores` another corpus.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from evalkit.cli.settings import config_of
from evalkit.config.inputs import open_corpus
from evalkit.storage.cache import default_cache


def timed(line: str, work: Path) -> tuple[float, float]:
    """Seconds, and the megabytes of the largest process. Linux never reports less than this one holds."""
    started = time.perf_counter()
    process = subprocess.Popen(
        ["evalkit", *line.split()], cwd=work, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    errors = process.stderr.read() if process.stderr else b""
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"evalkit {line} failed:\n{errors.decode()}")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def without_cells(an4: str, work: Path) -> str:
    """The key for a cache that has the models, but no finished cells or figures."""
    cache = Path(tempfile.mkdtemp(dir=work))
    (cache / "models").symlink_to(default_cache() / "models")
    timed(f"train {an4} cache={cache}", work)  # It notes the digests of the training speech.
    return f"cache={cache}"


def commands(an4: str, work: Path) -> Iterator[tuple[str, str]]:
    random = np.random.default_rng(0)
    sizes = []
    for rate in (8000, 16000):
        for name, seconds in (("4s", 4), ("10min", 600), ("noise", 60)):
            soundfile.write(work / f"{name}_{rate}.wav", random.normal(0, 0.05, rate * seconds), rate)
        sizes += [(f"4s_{rate}", rate), (f"10min_{rate}", rate)]
        timed(f"enhance 4s_{rate}.wav warm.wav --enhancer lsa_pro", work)
        timed(f"features 4s_{rate}.wav warm.npy", work)
    for count in (100, 100_000):
        for name in ("ref", "hyp"):
            lines = (f"u{n} {' '.join(map(str, random.integers(5, size=12)))}\n" for n in range(count))
            (work / f"{name}{count}").write_text("".join(lines))
    yield "--help", "--help"
    for size, rate in sizes:
        yield f"mix, {size}", f"mix {size}.wav noise_{rate}.wav mixed{size}.wav --snr 10"
        yield f"enhance, {size}", f"enhance {size}.wav enhanced{size}.wav --enhancer lsa_pro"
        yield f"features, {size}", f"features {size}.wav {size}.npy"
    yield "mix, 1,170 utterances", f"mix {an4} snrs=[20,10,0] out=mixed"
    yield "enhance, those", "enhance mixed enhanced --enhancer lsa_pro"
    yield "features, those", "features enhanced features"
    for count in (100, 100_000):
        yield f"score, {count:,} utterances", f"score ref{count} hyp{count}"
    yield "train, all stored", f"train {an4}"
    grid = f"run {an4} snrs=[10] noises=[f16] enhancers=[noisy,lsa_pro] out=run"
    timed(grid, work)
    yield "run, 2 stored cells", grid
    yield "report, those", "report run"


def cores(an4: str, work: Path) -> Iterator[tuple[str, str]]:
    """Two cores may slow each other, so one run on each shows the most that this machine allows."""
    available = sorted(os.sched_getaffinity(0))
    one, six = (f"run {an4} snrs=[10] noises={grid}" for grid in ("[f16]", "[white,f16,factory1]"))
    one, six = f"{one} enhancers=[noisy]", f"{six} enhancers=[noisy,lsa_pro]"
    for name, line in (("1 cell", one), ("6 cells", six)):
        for count in (1, 2):
            # With `jobs=1` alone, the main process would work on a second core.
            os.sched_setaffinity(0, available[:count])
            yield f"{name}, {count} cores", f"{line} {without_cells(an4, work)}"
    other, own = (f"{one} {without_cells(an4, work)} out={name}" for name in ("other", "own"))
    with ThreadPoolExecutor(1, initializer=os.sched_setaffinity, initargs=(0, available[1:2])) as thread:
        beside = thread.submit(timed, other, work)
        os.sched_setaffinity(0, available[:1])
        yield "1 cell on each core", own
        beside.result()
    os.sched_setaffinity(0, available)


def scale(an4: str, work: Path) -> Iterator[tuple[str, str]]:
    spoken = open_corpus(config_of(an4.split())).test_sets[0].utterances
    for times in (1, 10):
        rows = [
            {"id": f"{copy}-{u.id}", "audio": u.audio.path, "text": u.text, "speaker": f"{copy}-{u.speaker}"}
            for copy in range(times)
            for u in spoken
        ]
        pd.DataFrame(rows).to_csv(work / f"{times}.csv", index=False)
        own = f"{an4} corpus=manifest corpus.root={times}.csv train_corpus=an4 {without_cells(an4, work)}"
        yield f"{times} × AN4's test set", f"run {own} noises=[f16] snrs=[10] enhancers=[lsa_pro]"


def long(an4: str, work: Path) -> Iterator[tuple[str, str]]:
    spoken = open_corpus(config_of(an4.split())).test_sets[0].utterances
    speech = np.concatenate([each.audio.load(16000) for each in spoken]).astype(np.float16)
    with soundfile.SoundFile(work / "long.wav", "w", 16000, 1) as file:
        while file.frames < 1800 * 16000:
            file.write(speech[: 1800 * 16000 - file.frames].astype(np.float32))
    pd.DataFrame([{"id": "long", "audio": "long.wav", "text": "yes"}]).to_csv(work / "long.csv", index=False)
    copies = range(round(6000 * 16000 / len(speech)))
    rows = [
        {"id": f"{n}-{u.id}", "audio": u.audio.path, "text": u.text, "speaker": "s"}
        for n in copies
        for u in spoken
    ]
    pd.DataFrame(rows).to_csv(work / "speaker.csv", index=False)
    own = f"run {an4} corpus=manifest noises=[f16] snrs=[10] enhancers=[lsa_pro] {without_cells(an4, work)}"
    yield "an utterance of 30 min", f"{own} corpus.root=long.csv recognizers=[]"
    yield "a speaker of 100 min", f"{own} corpus.root=speaker.csv train_corpus=an4"


def stored(an4: str, work: Path) -> Iterator[tuple[str, str]]:
    grid = f"run {an4} noises=[white,f16,factory1,pink,babble] snrs=[20,15,10,5,0] decoder=fast speakers=[f*]"
    cache = without_cells(an4, work)
    timed(f"{grid} {cache} enhancers=[noisy,wiener,lsa,lsa_pro] out=grid", work)
    yield "25 more cells, without a page", f"{grid} {cache} enhancers=[lsa_p1] report=false"
    # With those stored, their time cannot blur what the rest takes.
    yield "the same, once stored", f"{grid} {cache} enhancers=[lsa_p1] report=false"
    yield "adding those to 100", "add grid enhancers=[lsa_p1]"


def many(an4: str, work: Path) -> Iterator[tuple[str, str]]:
    audio = open_corpus(config_of(an4.split())).test_sets[0].utterances[0].audio
    soundfile.write(work / "short.wav", audio.load(8000)[4000:8800], 8000)
    rows = pd.DataFrame({"id": [f"u{n}" for n in range(100_000)], "audio": "short.wav", "text": "yes"})
    rows.to_csv(work / "many.csv", index=False)
    own = "corpus=manifest corpus.root=many.csv noises=[f16] snrs=[10] enhancers=[noisy]"
    cache = without_cells(an4, work)
    yield "100,000 utterances", f"run {an4} {own} {cache} recognizers=[]"
    files = Path(cache.removeprefix("cache=")).glob("cells/*/*")
    print(f"Their cache takes {sum(path.stat().st_blocks for path in files) * 512 / 1e6:.0f} MB.")


def main() -> None:
    parts = {each.__name__: each for each in (commands, cores, scale, long, stored, many)}
    keys = [word for word in sys.argv[2:] if "=" in word]
    chosen = [word for word in sys.argv[2:] if word not in keys]
    if len(sys.argv) < 2 or not set(chosen) <= parts.keys():
        sys.exit(__doc__)
    an4 = " ".join([f"data={Path(sys.argv[1]).absolute()} corpus=an4 noise=noisex92", *keys])
    with tempfile.TemporaryDirectory() as folder:
        timed(f"train {an4}", Path(folder))
        for part in chosen or parts:
            for name, line in parts[part](an4, Path(folder)):
                print("{:30}{:8.2f} s{:7.0f} MB".format(name, *timed(line, Path(folder))), flush=True)


if __name__ == "__main__":
    main()
